#pragma once

#include <optional>
#include <vector>

#include "app/gui/views/plane_view.h"
#include "core/tile_layout.h"

namespace tilescope::gui {

enum class Colouring { Warp, Lane, Register, Block, Bank, Address };

/// A tile, with each element coloured and labelled by its place in the hardware. The arrow keys move a cursor.
class LayoutGrid : public PlaneView {
 public:
  LayoutGrid();

  /// It must be well formed. The zoom and the cursor stay if its shape is that of the last.
  void show_layout(const TileLayout& layout, Colouring colouring);
  /// Lights what shares a thread with that element, or in shared memory a bank.
  void light(std::optional<uint32_t> element);
  const std::vector<uint32_t>& lit() const { return lit_; }
  /// "Blue is warp 0, orange 7."
  QString legend() const;

  /// The element under the pointer, else that under the cursor.
  Signal<std::optional<uint32_t>> pointed;

  QSize minimumSizeHint() const override { return {120, 56}; }

 protected:
  void paintEvent(QPaintEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  int64_t colour_count() const;
  /// The warp, lane or the like that decides the colour.
  uint32_t number_of(uint64_t place) const;
  QColor colour_of(uint8_t level) const;
  CellMap map_of(const Region& region) const;
  void put_cursor(std::optional<uint32_t> element);
  QString label_of(uint32_t element, bool in_full) const;
  int64_t greatest_number() const;
  /// The columns and rows of the aligned blocks that have one number throughout.
  QSize patch() const;
  QSizeF cell_size() const;
  QRectF box_of(uint32_t element, QSize cells) const;
  void paint_labels(QPainter& painter) const;

  TileLayout layout_;
  ElementPlaces places_{layout_};
  Colouring colouring_ = Colouring::Warp;
  QPoint corner_;  ///< Of the area that the elements are drawn in.
  std::optional<uint32_t> cursor_;
  std::vector<uint32_t> lit_;  ///< In order.
};

}  // namespace tilescope::gui
