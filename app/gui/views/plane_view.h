#pragma once

#include <QList>
#include <QWidget>
#include <functional>
#include <optional>

#include "app/gui/models/map_raster.h"
#include "app/gui/models/signal.h"

namespace tilescope::gui {

/// A tensor as a picture that the wheel zooms and a drag moves: an overview of the whole, under a finer map of a part.
class PlaneView : public QWidget {
 public:
  /// `color` is asked again after a change of theme. Levels from `loud` on stay visible however small they are.
  PlaneView(std::function<QColor(uint8_t level)> color, uint8_t loud);

  /// Keeps the part that is in view if the shape is the same as before.
  void show_tensor(const std::vector<int64_t>& shape, CellMap overview);
  void set_detail(std::optional<CellMap> detail);
  void set_mark(std::optional<int64_t> index);

  const Plane& plane() const { return plane_; }
  Region visible() const;
  /// The finest that holds the element.
  const CellMap& map_at(int64_t row, int64_t column) const;
  QPoint point_of(int64_t row, int64_t column) const;
  /// As of the last painting.
  bool hides_borders() const { return hides_borders_; }

  void fit();
  void zoom(double factor);
  /// Zooms to the region, with a margin.
  void show_region(const Region& region);
  /// Pans, if it must.
  void reveal(int64_t index);

  Signal<> moved;                                ///< Another part is in view.
  Signal<> borders_changed;                      ///< See `hides_borders`.
  Signal<const Region&> clicked;                 ///< The elements under the pointer.
  Signal<const std::optional<Region>&> hovered;  ///< The cell under the pointer.

  QSize minimumSizeHint() const override { return {160, 100}; }

 protected:
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void leaveEvent(QEvent* event) override;

 private:
  QRect area() const;
  QString row_label(int64_t row) const;
  /// Sets the scales from `zoom_`, puts `anchor` (a column and a row) at `pixel` of the area, and keeps to the plane.
  void arrange(QPointF anchor, QPointF pixel);
  void zoom_at(QPointF pixel, double factor);
  void pan(QPointF pixels);
  std::optional<Region> cell_at(QPoint point) const;
  void paint_axes(QPainter& painter) const;

  std::function<QColor(uint8_t)> color_;
  uint8_t loud_;
  Plane plane_;
  CellMap overview_;
  std::optional<CellMap> detail_;
  std::optional<int64_t> mark_;
  bool hides_borders_ = false;

  double zoom_ = 0;  ///< Pixels for an element, where that is more than it takes to fit; else 0.
  AxisView across_;
  AxisView down_;
  QPoint last_point_;
  bool dragging_ = false;
};

/// "[7, 3]", or "[0..63, 128..191]" for the elements of a cell.
QString region_text(const Plane& plane, const Region& region);

}  // namespace tilescope::gui
