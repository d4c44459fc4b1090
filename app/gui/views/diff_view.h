#pragma once

#include <QWidget>
#include <string>
#include <vector>

#include "app/gui/models/comparer.h"
#include "app/gui/models/selection.h"
#include "app/gui/models/toolchains.h"

class QLabel;
class QPushButton;
class QStackedWidget;
class QTabBar;

namespace tilescope::gui {

class AlignedView;
class DiffMatrix;
class DiffSummary;
class SidesEditor;

/// The sides of a diff, and under them a page for the matrix, for the summary, and for each stage.
class DiffView : public QWidget {
 public:
  DiffView(Session& session, Selection& selection, Comparer& comparer, Toolchains& toolchains);

  SidesEditor& sides() const { return *sides_; }
  AlignedView& aligned() const { return *aligned_; }

  /// "matrix", "summary", a stage, or "" while there is nothing to show.
  std::string page() const;
  /// If there is no such page yet, it is shown when there is.
  void show_page(const std::string& page);
  void step_page(bool forward);
  /// From the summary, the first step opens the last stage.
  void step_change(bool forward);

  Signal<const SourcePosition&> place_chosen;

 private:
  QWidget* make_tab_row();
  void show_tabs();
  void show_current_page();
  void show_state();
  void show_problems();
  void go_to_change(const SourceChange& change);
  QString why_empty() const;

  const Session& session_;
  Selection& selection_;
  Comparer& comparer_;
  std::string wanted_page_;
  std::vector<std::string> pages_;      ///< One for each tab.
  std::vector<SourcePosition> places_;  ///< One for each problem.

  SidesEditor* sides_;
  QLabel* problems_;
  QTabBar* tabs_;
  QLabel* status_;
  QLabel* stale_;
  QPushButton* run_;
  QStackedWidget* stack_;
  QLabel* empty_;
  DiffMatrix* matrix_;
  DiffSummary* summary_;
  AlignedView* aligned_;
};

}  // namespace tilescope::gui
