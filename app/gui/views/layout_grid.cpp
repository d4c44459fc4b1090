#include "app/gui/views/layout_grid.h"

#include <QKeyEvent>
#include <QPainter>
#include <algorithm>
#include <cmath>
#include <utility>

#include "app/gui/views/theme.h"
#include "core/layout_text.h"

namespace tilescope::gui {
namespace {

constexpr int64_t kMostColours = 32;
/// More would take too long to draw.
constexpr int64_t kMostLabels = 6000;
constexpr int kLabelPixels = 11;
constexpr int kLongStep = 8;
constexpr size_t kMostLitBits = 14;
constexpr double kLeastLitPixels = 2;

Level level_of(Colouring colouring) {
  switch (colouring) {
    case Colouring::Warp: return Level::Warp;
    case Colouring::Lane: return Level::Lane;
    case Colouring::Register: return Level::Register;
    case Colouring::Block: return Level::Block;
    default: return Level::Offset;
  }
}

QColor mixed(const QColor& from, const QColor& to, double share) {
  const auto part = [share](float a, float b) { return static_cast<float>(std::lerp(a, b, share)); };
  return QColor::fromRgbF(part(from.redF(), to.redF()), part(from.greenF(), to.greenF()),
                          part(from.blueF(), to.blueF()));
}

}  // namespace

LayoutGrid::LayoutGrid() : PlaneView([this](uint8_t level) { return colour_of(level); }, MapRaster::kBorder) {
  setObjectName("layout-grid");
  setAccessibleName("Layout");
  const auto element_in = [this](const Region& cell) {
    return static_cast<uint32_t>((cell.row + cell.rows / 2) * plane().columns + cell.column + cell.columns / 2);
  };
  moved.connect([this] {
    const bool is_coarse = plane().rows > kDetailCells || plane().columns > kDetailCells;
    if (is_coarse && plane().shape == layout_.shape) set_detail(map_of(visible()));
  });
  hovered.connect(
      [this, element_in](const std::optional<Region>& cell) { pointed(cell ? element_in(*cell) : cursor_); });
  clicked.connect([this, element_in](const Region& cell) { put_cursor(element_in(cell)); });
}

void LayoutGrid::show_layout(const TileLayout& layout, Colouring colouring) {
  if (layout == layout_ && colouring == colouring_) return;
  const bool is_new_shape = layout.shape != layout_.shape;
  layout_ = layout;
  places_ = ElementPlaces(layout_);
  colouring_ = colouring;
  lit_.clear();
  show_tensor(layout_.shape, map_of(Plane(layout_.shape).whole()));
  if (is_new_shape) {
    cursor_.reset();
    corner_ = point_of(0, 0) - (point_of(1, 1) - point_of(0, 0)) / 2;
  }
  set_mark(cursor_);
}

int64_t LayoutGrid::colour_count() const {
  return colouring_ == Colouring::Bank ? kBanks : layout_.count(level_of(colouring_));
}

uint32_t LayoutGrid::number_of(uint64_t place) const {
  const uint32_t number = places_.part(place, level_of(colouring_));
  if (!layout_.shared || colouring_ == Colouring::Block || colouring_ == Colouring::Address) return number;
  return number * layout_.element_bytes / kBankBytes % kBanks;
}

/// From blue to orange, which stay apart in colour blindness.
QColor LayoutGrid::colour_of(uint8_t level) const {
  if (level == 0) return theme().paper;
  const int64_t count = std::min(colour_count(), kMostColours);
  const int number = level - 1;
  const double along = count > 1 ? std::min(1.0, number / static_cast<double>(count - 1)) : 0;
  const QColor hue = along < 0.5 ? theme().series : theme().baseline_series;
  const double strength = (theme().dark ? 0.68 : 0.8) * (0.12 + 0.88 * std::abs(2 * along - 1));
  return mixed(theme().paper, hue, strength);
}

CellMap LayoutGrid::map_of(const Region& region) const {
  CellMap map(region, kDetailCells, kDetailCells * kDetailCells);
  const int64_t columns = Plane(layout_.shape).columns;
  const int64_t numbers_per_colour = std::max<int64_t>(1, colour_count() / kMostColours);
  // Places are linear in the element, so a row's and a column's add up.
  std::vector<uint64_t> across;
  for (int64_t x = 0; x < map.width(); ++x)
    across.push_back(places_.place_of(map.region.column + x * map.cell_columns));
  // Lines go round what one warp holds, or one thread, or round 16 bytes of a buffer.
  const auto differs = [&](uint64_t change) {
    if (layout_.shared) return places_.part(change, Level::Offset) * layout_.element_bytes >= 16;
    const bool by_thread = colouring_ == Colouring::Lane || colouring_ == Colouring::Register;
    return (places_.part(change, Level::Warp) | places_.part(change, Level::Block) |
            (by_thread ? places_.part(change, Level::Lane) : 0)) != 0;
  };
  std::vector<uint8_t> left_borders(across.size());
  for (size_t x = 1; x < across.size(); ++x)
    left_borders[x] = differs(across[x] ^ across[x - 1]) ? CellMap::kLeftBorder : 0;
  uint64_t above = 0;
  for (int64_t y = 0; y < map.height(); ++y) {
    const uint64_t row = places_.place_of((map.region.row + y * map.cell_rows) * columns);
    const uint8_t top_border = differs(row ^ std::exchange(above, row)) && y > 0 ? CellMap::kTopBorder : 0;
    for (size_t x = 0; x < across.size(); ++x) {
      const auto level = static_cast<uint8_t>(1 + number_of(row ^ across[x]) / numbers_per_colour);
      map.cells[y * across.size() + x] = static_cast<char>(level | top_border | left_borders[x]);
    }
  }
  return map;
}

void LayoutGrid::light(std::optional<uint32_t> element) {
  std::vector<uint32_t> steps = layout_[layout_.shared ? Level::Round : Level::Register];
  for (const uint32_t column : layout_[Level::Offset]) {
    if (places_.bank_of(column) == 0) steps.push_back(column);
  }
  steps.resize(std::min(steps.size(), kMostLitBits));
  lit_ = element ? span_of(steps) : std::vector<uint32_t>();
  for (uint32_t& other : lit_) other ^= *element;
  std::ranges::sort(lit_);
  set_mark(element);
}

void LayoutGrid::put_cursor(std::optional<uint32_t> element) {
  cursor_ = element;
  if (cursor_) reveal(*cursor_);
  pointed(cursor_);
}

void LayoutGrid::keyPressEvent(QKeyEvent* event) {
  const int key = event->key();
  if (key == Qt::Key_Escape && cursor_) return put_cursor(std::nullopt);
  if (key < Qt::Key_Left || key > Qt::Key_Down || event->modifiers().testFlag(Qt::AltModifier)) {
    return PlaneView::keyPressEvent(event);
  }
  const int64_t columns = plane().columns;
  if (!cursor_) return put_cursor(visible().row * columns + visible().column);
  const int step = event->modifiers().testFlag(Qt::ShiftModifier) ? kLongStep : 1;
  const int64_t row = *cursor_ / columns + (key == Qt::Key_Down ? step : key == Qt::Key_Up ? -step : 0);
  const int64_t column = *cursor_ % columns + (key == Qt::Key_Right ? step : key == Qt::Key_Left ? -step : 0);
  put_cursor(std::clamp<int64_t>(row, 0, plane().rows - 1) * columns + std::clamp<int64_t>(column, 0, columns - 1));
}

/// A plus marks a warp or lane that is only the first of several to hold the element.
QString LayoutGrid::label_of(uint32_t element, bool in_full) const {
  const uint64_t place = places_.place_of(element);
  const auto number = [&](Level level) {
    const bool has_copies =
        std::ranges::any_of(places_.copies(), [&](uint64_t copy) { return places_.part(copy, level) != 0; });
    return QString::number(places_.part(place, level)) + (has_copies ? "+" : "");
  };
  if (!layout_.shared) {
    if (!in_full) return number(level_of(colouring_));
    return "w" + number(Level::Warp) + "\nL" + number(Level::Lane) + "\nr" + number(Level::Register);
  }
  const QString byte = QString::number(places_.part(place, Level::Offset) * layout_.element_bytes);
  if (in_full) return "b" + QString::number(places_.bank_of(element)) + "\n" + byte;
  return colouring_ == Colouring::Address ? byte : QString::number(number_of(place));
}

QString LayoutGrid::legend() const {
  const QString noun = colouring_ == Colouring::Bank      ? "bank"
                       : colouring_ == Colouring::Address ? "byte"
                                                          : to_qt(name_of(level_of(colouring_)));
  if (colour_count() == 1) return "All is in " + noun + " 0.";
  return QString("Blue is %1 0, orange %2.").arg(noun).arg(greatest_number());
}

int64_t LayoutGrid::greatest_number() const {
  return (colour_count() - 1) * (colouring_ == Colouring::Address ? layout_.element_bytes : 1);
}

QSize LayoutGrid::patch() const {
  const auto run = [&](int64_t stride, int64_t extent) {
    int length = 1;
    while (length < extent && number_of(places_.place_of(length * stride)) == 0) length *= 2;
    return length;
  };
  return {run(1, plane().columns), run(plane().columns, plane().rows)};
}

QSizeF LayoutGrid::cell_size() const {
  constexpr int kFar = 4096;  // So that rounding to pixels does not count.
  const QPointF step = QPointF(point_of(kFar, kFar) - point_of(0, 0)) / kFar;
  return {step.x(), step.y()};
}

QRectF LayoutGrid::box_of(uint32_t element, QSize cells) const {
  const QSizeF cell = cell_size();
  const QPointF middle = point_of(element / plane().columns, element % plane().columns);
  return {middle - QPointF(cell.width() - 1, cell.height() - 1) / 2,
          QSizeF(cell.width() * cells.width(), cell.height() * cells.height())};
}

void LayoutGrid::paintEvent(QPaintEvent* event) {
  PlaneView::paintEvent(event);
  if (plane().elements == 0) return;
  QPainter painter(this);
  painter.setClipRect(QRect(corner_, rect().bottomRight() - QPoint(4, 4)));
  const Region seen = visible();
  const auto lit_side = [](double side) { return side > 8 ? side - 1 : std::max(side, kLeastLitPixels); };
  const QSizeF lit_size(lit_side(cell_size().width()), lit_side(cell_size().height()));
  for (const uint32_t element : lit_) {
    if (!seen.contains(element / plane().columns, element % plane().columns)) continue;
    painter.fillRect(QRectF(box_of(element, {1, 1}).topLeft(), lit_size), theme().text);
  }
  paint_labels(painter);
}

/// As much as there is room for: all about each element, one number for each, or one for each patch of a colour.
void LayoutGrid::paint_labels(QPainter& painter) const {
  QFont small = font();
  small.setPixelSize(kLabelPixels);
  painter.setFont(small);
  const QFontMetrics metrics(small);
  const QSizeF cell = cell_size();
  const Region seen = visible();
  const int widest =
      metrics.horizontalAdvance(QString::number(greatest_number()) + (places_.copies().empty() ? "" : "+"));
  const auto fits = [&](QSize cells) {
    return cell.width() * cells.width() >= widest + 3 && cell.height() * cells.height() >= kLabelPixels + 2 &&
           (seen.rows / cells.height()) * (seen.columns / cells.width()) <= kMostLabels;
  };
  const bool in_full = cell.height() >= 3 * metrics.height() && cell.width() >= metrics.horizontalAdvance("00000") + 2;
  const bool by_element = in_full || fits({1, 1});
  const QSize cells = by_element ? QSize(1, 1) : patch();
  if (!by_element && !fits(cells)) return;
  for (int64_t row = seen.row - seen.row % cells.height(); row < seen.row + seen.rows; row += cells.height()) {
    for (int64_t column = seen.column - seen.column % cells.width(); column < seen.column + seen.columns;
         column += cells.width()) {
      const auto element = static_cast<uint32_t>(row * plane().columns + column);
      const QRectF box = box_of(element, cells);
      painter.setPen(by_element && std::ranges::binary_search(lit_, element) ? theme().paper : theme().text);
      painter.drawText(by_element ? box : box & painter.clipBoundingRect(), Qt::AlignCenter,
                       label_of(element, in_full));
    }
  }
}

}  // namespace tilescope::gui
