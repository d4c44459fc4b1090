#pragma once

#include <QWidget>

#include "app/gui/models/background.h"
#include "app/gui/models/selection.h"
#include "app/gui/views/graph_canvas.h"

class QComboBox;
class QLabel;

namespace tilescope::gui {

/// The control-flow graph of a stage of the main build, linked to the pick. It works only while it is active.
class GraphView : public QWidget {
 public:
  GraphView(Session& session, Selection& selection, ProfileHistory& profiles);

  void set_active(bool active);
  /// "sass", "ptx" or "llvm". It is remembered.
  void choose_stage(const std::string& stage);
  GraphCanvas& canvas() const { return *canvas_; }
  bool busy() const { return layout_.busy(); }

  /// The user wants the picked line in a pane of that stage.
  Signal<const std::string&> listing_wanted;

 private:
  QWidget* make_header();
  std::string stage() const;
  void refresh();
  void show_selection();
  void show_state();

  Session& session_;
  Selection& selection_;
  const ProfileHistory& profiles_;
  bool active_ = false;
  bool picking_ = false;
  std::weak_ptr<const StageOutput> wanted_;
  RecordPointer wanted_profile_;
  Background layout_;

  QComboBox* stages_;
  QLabel* summary_;
  QLabel* badge_;
  QLabel* empty_;
  GraphCanvas* canvas_;
};

}  // namespace tilescope::gui
