#pragma once

#include <QWidget>

#include "app/gui/models/comparer.h"

class QLabel;
class QTreeWidget;

namespace tilescope::gui {

/// What a diff opens with: the verdict, the runs, each stage, the source lines that changed most, and the counts.
class DiffSummary : public QWidget {
 public:
  explicit DiffSummary(Comparer& comparer);

  Signal<const std::string&> stage_chosen;
  Signal<const SourceChange&> line_chosen;

 private:
  void show_pair();
  void show_verdict(const PairDiff& pair);
  void show_counts(const PairDiff& pair);
  void show_run();

  const Comparer& comparer_;
  QLabel* verdict_;
  QLabel* headline_;
  QLabel* run_;
  QTreeWidget* stages_;
  QTreeWidget* lines_;
  QTreeWidget* counts_;
};

}  // namespace tilescope::gui
