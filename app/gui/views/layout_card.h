#pragma once

#include <QWidget>

#include "app/gui/views/layout_grid.h"
#include "core/layout_map.h"

class QComboBox;
class QLabel;

namespace tilescope::gui {

/// One layout of a value: what it is, a sentence on it, its grid, and who holds the element that is pointed at.
class LayoutCard : public QWidget {
 public:
  LayoutCard();

  /// With `offers_others`, its title is a list of all the value's placements.
  void show_placement(const LayoutMap& map, const std::vector<Placement>& placements, int index, bool offers_others);
  /// An element of a tile of that shape; any other shape lights nothing.
  void light(std::optional<uint32_t> element, const std::vector<int64_t>& shape);

  LayoutGrid& grid() const { return *grid_; }
  const TileLayout& tile_layout() const { return layout_; }

  Signal<int> placement_chosen;

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  void draw();
  void show_summary();

  TileLayout layout_;
  std::string sentences_;
  QString whereabouts_;
  Colouring in_registers_ = Colouring::Warp;
  Colouring in_shared_memory_ = Colouring::Bank;
  std::optional<uint32_t> element_;

  QLabel* title_;
  QComboBox* placements_;
  QComboBox* colourings_;
  QLabel* summary_;
  QLabel* details_;
  LayoutGrid* grid_;
  QLabel* holders_;
};

/// One that is no wider than it is given room for, whatever its items.
QComboBox* narrow_combo_box(const QString& name, const QString& purpose);

}  // namespace tilescope::gui
