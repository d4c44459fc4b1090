#pragma once

#include <QWidget>

#include "app/gui/models/experiment.h"
#include "app/gui/models/selection.h"

class QLabel;
class QPushButton;
class QSplitter;
class QTabBar;

namespace tilescope::gui {

class AlignedView;
class SourceEditor;

/// The PTX of an experiment in an editor, beside its SASS and that of the unedited PTX.
class ExperimentView : public QWidget {
 public:
  ExperimentView(Session& session, Selection& selection, Experiment& experiment);

  Experiment& experiment() const { return experiment_; }
  /// Both are null until there has been an experiment.
  SourceEditor* editor() const { return editor_; }
  AlignedView* aligned() const { return aligned_; }

  Signal<> start_wanted;
  Signal<> save_wanted;
  Signal<> discard_wanted;
  Signal<> views_made;

  QSize minimumSizeHint() const override { return {240, 120}; }

 protected:
  void resizeEvent(QResizeEvent* event) override;
  void showEvent(QShowEvent* event) override;

 private:
  QWidget* make_header();
  QWidget* make_invitation();
  void make_views();
  void arrange();
  void show_text();
  void show_state();
  void show_assembly();
  void show_run();

  Session& session_;
  Selection& selection_;
  Experiment& experiment_;

  QWidget* header_ = nullptr;
  QLabel* origin_ = nullptr;
  QPushButton* run_ = nullptr;
  QLabel* assembly_;
  QWidget* run_row_;
  QLabel* verdict_;
  QLabel* run_text_;
  QWidget* invitation_ = nullptr;
  QLabel* hindrance_ = nullptr;
  QPushButton* start_ = nullptr;
  QTabBar* pages_;  ///< Where there is room for only one of the two.
  QSplitter* splitter_;
  SourceEditor* editor_ = nullptr;
  AlignedView* aligned_ = nullptr;
  std::optional<std::vector<Diagnostic>> shown_diagnostics_;
};

}  // namespace tilescope::gui
