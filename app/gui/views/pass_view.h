#pragma once

#include <QSplitter>

#include "app/gui/models/pass_history.h"
#include "app/gui/models/selection.h"
#include "app/gui/models/toolchains.h"

class QLabel;
class QStackedWidget;
class QTreeWidget;

namespace tilescope::gui {

class AlignedView;
class ToolchainPicker;

/// Each pass that changed the IR, with the size of its change, and the chosen one as a diff with the one before.
class PassView : public QSplitter {
 public:
  PassView(Session& session, Selection& selection, PassHistory& history, Toolchains& toolchains);

  AlignedView& aligned() const { return *aligned_; }
  ToolchainPicker& toolchain_picker() const { return *picker_; }

 private:
  void show_passes();
  void show_state();
  QString why_empty() const;

  const Session& session_;
  PassHistory& history_;
  ToolchainPicker* picker_;
  QLabel* state_;
  QTreeWidget* list_;
  QStackedWidget* stack_;
  QLabel* empty_;
  AlignedView* aligned_;
};

}  // namespace tilescope::gui
