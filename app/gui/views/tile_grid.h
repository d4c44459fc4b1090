#pragma once

#include <QTableView>

#include "core/inspection.h"

namespace tilescope::gui {

/// Every element of a tile, tinted by its value or its state. Axes before the last make the rows.
class TileGrid : public QTableView {
 public:
  TileGrid();

  /// `place` must have a tile. Keeps the scroll position if the shape is the same.
  void show_tile(const PlaceValues& place);

 private:
  class Model;
  Model* model_;
};

/// The start of a tile, as an HTML table for a tooltip.
QString tile_corner_html(const PlaceValues& place);

}  // namespace tilescope::gui
