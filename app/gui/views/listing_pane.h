#pragma once

#include <QDockWidget>
#include <string>

#include "app/gui/models/selection.h"
#include "app/gui/views/code_view.h"

class QLabel;

namespace tilescope::gui {

class ListingView;

/// One stage of the compile, with a title that says how fresh it is, or a note on why it is empty.
class ListingPane : public QDockWidget {
 public:
  ListingPane(std::string stage, const QString& title, Session& session, Selection& selection);

  const std::string& stage() const { return stage_; }
  CodeView& view() const;
  /// Whether it shows older output because the newest compile did not get this far.
  bool stale() const { return stale_; }

  /// The user wants the source of the picked line, and has pressed Enter.
  Signal<> source_wanted;

 private:
  QWidget* make_title_bar(const QString& title);
  void show_listing();
  void show_selection();
  void show_state();
  QString summary(const StageOutput& output) const;
  QString why_empty() const;

  std::string stage_;
  const Session& session_;
  const Selection& selection_;
  ListingView* view_;
  QLabel* empty_;
  QLabel* summary_;
  QLabel* stale_badge_;
  bool stale_ = false;
};

}  // namespace tilescope::gui
