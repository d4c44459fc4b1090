#include "app/gui/views/plane_view.h"

#include <QApplication>
#include <QMouseEvent>
#include <QPainter>
#include <QTimer>
#include <algorithm>
#include <cmath>

#include "app/gui/views/theme.h"

namespace tilescope::gui {
namespace {

constexpr double kLargestScale = 48;
/// The short side of a long, thin tensor is stretched to this share of the room.
constexpr double kLeastFill = 0.6;
/// A click means the worst element this near, as one that is smaller than a pixel cannot be hit.
constexpr double kClickPixels = 2;

double fitting_scale(const AxisView& axis, int64_t elements) {
  return std::min(kLargestScale, axis.pixels / static_cast<double>(std::max<int64_t>(1, elements)));
}

void place(AxisView& axis, int64_t elements, double scale, double anchor, double pixel) {
  axis.scale = std::max(scale, kLeastFill * fitting_scale(axis, elements));
  const double last = std::max(0.0, static_cast<double>(elements) - axis.pixels / axis.scale);
  axis.first = std::clamp(anchor - pixel / axis.scale, 0.0, last);
}

/// The multiples of a power of two that are in view, at least `apart` pixels from each other.
std::vector<int64_t> ticks(const AxisView& axis, int64_t elements, int apart) {
  int64_t step = 1;
  while (static_cast<double>(step) * axis.scale < apart) step *= 2;
  std::vector<int64_t> all;
  for (int64_t at = (static_cast<int64_t>(std::ceil(axis.first)) + step - 1) / step * step;
       at < elements && axis.pixel_of(at) < axis.pixels; at += step) {
    all.push_back(at);
  }
  return all;
}

}  // namespace

QString region_text(const Plane& plane, const Region& region) {
  const int64_t last = (region.row + region.rows - 1) * plane.columns + region.column + region.columns - 1;
  const std::vector<int64_t> from = plane.coordinates_of(region.row * plane.columns + region.column);
  const std::vector<int64_t> to = plane.coordinates_of(std::min(last, plane.elements - 1));
  QStringList axes;
  bool spans_outer_axis = false;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    // Rows that cross into another slice take in any coordinate of the inner axes.
    const bool is_row_axis =
        std::any_of(plane.shape.begin() + axis + 1, plane.shape.end(), [](int64_t extent) { return extent > 1; });
    axes << (spans_outer_axis && is_row_axis ? ":"
             : from[axis] == to[axis]        ? QString::number(from[axis])
                                             : QString("%1..%2").arg(from[axis]).arg(to[axis]));
    spans_outer_axis |= from[axis] != to[axis];
  }
  return axes.isEmpty() ? "" : "[" + axes.join(", ") + "]";
}

PlaneView::PlaneView(std::function<QColor(uint8_t)> color, uint8_t loud) : color_(std::move(color)), loud_(loud) {
  setMouseTracking(true);
  setFocusPolicy(Qt::StrongFocus);
  setCursor(Qt::CrossCursor);
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
  follow_theme(this, [this] { update(); });
}

void PlaneView::show_tensor(const std::vector<int64_t>& shape, CellMap overview) {
  if (shape != plane_.shape) zoom_ = 0;
  plane_ = Plane(shape);
  overview_ = std::move(overview);
  detail_.reset();
  mark_.reset();
  pan({});
}

void PlaneView::set_detail(std::optional<CellMap> detail) {
  detail_ = std::move(detail);
  update();
}

void PlaneView::set_mark(std::optional<int64_t> index) {
  mark_ = index;
  update();
}

Region PlaneView::visible() const {
  const auto top = static_cast<int64_t>(down_.first);
  const auto left = static_cast<int64_t>(across_.first);
  const Region seen{top, left, static_cast<int64_t>(std::ceil(down_.element_at(down_.pixels))) - top,
                    static_cast<int64_t>(std::ceil(across_.element_at(across_.pixels))) - left};
  return seen.within(plane_.whole());
}

const CellMap& PlaneView::map_at(int64_t row, int64_t column) const {
  return detail_ && detail_->region.contains(row, column) ? *detail_ : overview_;
}

QPoint PlaneView::point_of(int64_t row, int64_t column) const {
  return area().topLeft() + QPoint(static_cast<int>(across_.pixel_of(column) + across_.scale / 2),
                                   static_cast<int>(down_.pixel_of(row) + down_.scale / 2));
}

QString PlaneView::row_label(int64_t row) const {
  if (plane_.wrapped) return QString::number(row * plane_.columns);
  std::vector<int64_t> coordinates = plane_.coordinates_of(row * plane_.columns);
  while (!coordinates.empty() && plane_.shape[coordinates.size() - 1] == 1) coordinates.pop_back();
  QStringList axes;
  for (size_t axis = 0; axis + 1 < coordinates.size(); ++axis) axes << QString::number(coordinates[axis]);
  return axes.join(',');
}

QRect PlaneView::area() const {
  const int left = fontMetrics().horizontalAdvance(row_label(std::max<int64_t>(0, plane_.rows - 1))) + 10;
  const int top = fontMetrics().height() + 4;
  return {left, top, std::max(1, width() - left - 4), std::max(1, height() - top - 4)};
}

void PlaneView::arrange(QPointF anchor, QPointF pixel) {
  across_.pixels = area().width();
  down_.pixels = area().height();
  const double fitting = std::min(fitting_scale(across_, plane_.columns), fitting_scale(down_, plane_.rows));
  zoom_ = zoom_ <= fitting ? 0 : std::min(zoom_, kLargestScale);
  place(across_, plane_.columns, std::max(zoom_, fitting), anchor.x(), pixel.x());
  place(down_, plane_.rows, std::max(zoom_, fitting), anchor.y(), pixel.y());
  update();
  moved();
}

void PlaneView::zoom_at(QPointF pixel, double factor) {
  zoom_ = std::min(across_.scale, down_.scale) * factor;
  arrange({across_.element_at(pixel.x()), down_.element_at(pixel.y())}, pixel);
}

void PlaneView::pan(QPointF pixels) { arrange({across_.first, down_.first}, pixels); }

void PlaneView::fit() { zoom_at({}, 0); }

void PlaneView::zoom(double factor) {
  const QPoint marked = mark_ ? point_of(*mark_ / plane_.columns, *mark_ % plane_.columns) : QPoint(-1, -1);
  if (!area().contains(marked)) return zoom_at(QPointF(across_.pixels, down_.pixels) / 2, factor);
  zoom_ = std::min(across_.scale, down_.scale) * factor;
  arrange(QPointF(*mark_ % plane_.columns + 0.5, static_cast<double>(*mark_ / plane_.columns) + 0.5),  // NOLINT
          marked - area().topLeft());
}

void PlaneView::show_region(const Region& region) {
  constexpr double kFill = 0.7;
  if (region.empty()) return fit();
  zoom_ = kFill * std::min(fitting_scale(across_, region.columns), fitting_scale(down_, region.rows));
  arrange(QPointF(region.column + region.columns / 2.0, region.row + region.rows / 2.0),
          QPointF(across_.pixels, down_.pixels) / 2);
}

void PlaneView::reveal(int64_t index) {
  const int64_t row = index / plane_.columns;
  const int64_t column = index % plane_.columns;
  if (!visible().contains(row, column)) arrange(QPointF(column, row), QPointF(across_.pixels, down_.pixels) / 2);
}

std::optional<Region> PlaneView::cell_at(QPoint point) const {
  if (!area().contains(point)) return std::nullopt;
  const auto row = static_cast<int64_t>(down_.element_at(point.y() - area().top() + 0.5));
  const auto column = static_cast<int64_t>(across_.element_at(point.x() - area().left() + 0.5));
  if (!plane_.whole().contains(row, column) || row * plane_.columns + column >= plane_.elements) return std::nullopt;
  return map_at(row, column).cell_around(row, column);
}

void PlaneView::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), theme().paper);
  if (plane_.elements == 0) return;
  MapRaster raster(across_, down_, loud_);
  bool all_borders = detail_ && detail_->region.contains(visible()) ? true : raster.draw(overview_);
  if (detail_) all_borders = raster.draw(*detail_);
  if (std::exchange(hides_borders_, !all_borders) == all_borders) {
    QTimer::singleShot(0, this, [this] { borders_changed(); });
  }
  QImage image(raster.pixels().data(), across_.pixels, down_.pixels, across_.pixels, QImage::Format_Indexed8);
  QList<QRgb> colors;
  for (uint8_t level = 0; level < MapRaster::kBorder; ++level) colors << color_(level).rgb();
  image.setColorTable(colors << theme().tile_border.rgb());
  painter.drawImage(area().topLeft(), image);

  paint_axes(painter);
  if (!mark_) return;
  const QSizeF size(std::max(11.0, across_.scale + 2), std::max(11.0, down_.scale + 2));
  const QPointF middle = point_of(*mark_ / plane_.columns, *mark_ % plane_.columns);
  const QRectF ring(middle - QPointF(size.width(), size.height()) / 2, size);
  painter.setClipRect(area().adjusted(-4, -4, 4, 4));
  for (const QPen& pen : {QPen(theme().paper, 4), QPen(theme().text, 2)}) {
    painter.setPen(pen);
    painter.drawRect(ring);
  }
}

void PlaneView::paint_axes(QPainter& painter) const {
  const QRect box = area();
  const int line = fontMetrics().height();
  painter.setPen(theme().border);
  painter.drawRect(box.left() - 1, box.top() - 1,
                   static_cast<int>(std::min<double>(across_.pixels, across_.pixel_of(plane_.columns))) + 1,
                   static_cast<int>(std::min<double>(down_.pixels, down_.pixel_of(plane_.rows))) + 1);
  painter.setPen(theme().faint_text);
  const QString prefix = plane_.wrapped ? "+" : "";
  const int widest = fontMetrics().horizontalAdvance(prefix + QString::number(plane_.columns));
  for (const int64_t column : ticks(across_, plane_.columns, widest + 14)) {
    const int x = box.left() + static_cast<int>(across_.pixel_of(column));
    painter.drawLine(x, box.top() - 5, x, box.top() - 1);
    if (x + widest < width()) painter.drawText(x + 3, box.top() - 5, prefix + QString::number(column));
  }
  for (const int64_t row : ticks(down_, plane_.rows, line + 8)) {
    const int y = box.top() + static_cast<int>(down_.pixel_of(row));
    painter.drawLine(box.left() - 5, y, box.left() - 1, y);
    if (y + line < height()) painter.drawText(QRect(0, y, box.left() - 6, line), Qt::AlignRight, row_label(row));
  }
}

void PlaneView::resizeEvent(QResizeEvent* /*event*/) { pan({}); }

void PlaneView::wheelEvent(QWheelEvent* event) {
  zoom_at(event->position() - area().topLeft(), std::pow(1.5, event->angleDelta().y() / 120.0));
  event->accept();
}

void PlaneView::mousePressEvent(QMouseEvent* event) {
  last_point_ = event->pos();
  dragging_ = false;
}

void PlaneView::mouseMoveEvent(QMouseEvent* event) {
  if (event->buttons() == Qt::NoButton) return hovered(cell_at(event->pos()));
  dragging_ |= (event->pos() - last_point_).manhattanLength() >= QApplication::startDragDistance();
  if (dragging_) pan(event->pos() - std::exchange(last_point_, event->pos()));
}

void PlaneView::mouseReleaseEvent(QMouseEvent* event) {
  const std::optional<Region> cell = cell_at(event->pos());
  if (std::exchange(dragging_, false) || event->button() != Qt::LeftButton || !cell) return;
  const auto reach = [](const AxisView& axis) { return static_cast<int64_t>(kClickPixels / axis.scale); };
  const Region near{cell->row - reach(down_), cell->column - reach(across_), cell->rows + 2 * reach(down_),
                    cell->columns + 2 * reach(across_)};
  clicked(near.within(plane_.whole()));
}

void PlaneView::keyPressEvent(QKeyEvent* event) {
  const double step = std::min(across_.pixels, down_.pixels) / 4.0;
  switch (event->key()) {
    case Qt::Key_Plus:
    case Qt::Key_Equal: return zoom(2);
    case Qt::Key_Minus: return zoom(0.5);
    case Qt::Key_Home: return fit();
    case Qt::Key_Left: return pan({step, 0});
    case Qt::Key_Right: return pan({-step, 0});
    case Qt::Key_Up: return pan({0, step});
    case Qt::Key_Down: return pan({0, -step});
    default: QWidget::keyPressEvent(event);
  }
}

void PlaneView::leaveEvent(QEvent* /*event*/) { hovered(std::nullopt); }

}  // namespace tilescope::gui
