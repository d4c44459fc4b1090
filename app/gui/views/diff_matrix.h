#pragma once

#include <QWidget>
#include <vector>

#include "app/gui/models/comparer.h"

class QLabel;
class QTreeWidget;

namespace tilescope::gui {

/// A row for each of three or more sides. At each stage, those with the same code have one letter and colour.
class DiffMatrix : public QWidget {
 public:
  explicit DiffMatrix(Comparer& comparer);

  /// The user has picked two rows.
  Signal<int, int> pair_chosen;

 private:
  void show_sides();
  void take_selection();

  const Comparer& comparer_;
  QLabel* groups_;
  QTreeWidget* table_;
};

}  // namespace tilescope::gui
