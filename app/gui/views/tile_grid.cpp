#include "app/gui/views/tile_grid.h"

#include <QHeaderView>
#include <algorithm>
#include <cmath>

#include "app/gui/models/tile_text.h"
#include "app/gui/views/theme.h"

namespace tilescope::gui {

class TileGrid::Model : public QAbstractTableModel {
 public:
  using QAbstractTableModel::QAbstractTableModel;

  void set(const PlaceValues& place) {
    const bool same_shape = place_.tile && place_.tile->shape == place.tile->shape;
    if (!same_shape) beginResetModel();
    place_ = place;
    plane_ = Plane(place.tile->shape);
    columns_ = static_cast<int>(plane_.wrapped ? kWrap : plane_.columns);
    const auto [least, most] = range_of(*place.tile);
    peak_ = std::max(std::abs(least), std::abs(most));
    same_shape ? dataChanged(index(0, 0), index(rowCount({}) - 1, columns_ - 1)) : endResetModel();
  }

  // Tiles' extents are powers of two, so every row is full.
  int rowCount(const QModelIndex& /*parent*/) const override { return static_cast<int>(plane_.elements / columns_); }
  int columnCount(const QModelIndex& /*parent*/) const override { return columns_; }

  QVariant data(const QModelIndex& cell, int role) const override {
    const TileValues& tile = *place_.tile;
    const size_t lane = static_cast<size_t>(cell.row()) * columns_ + cell.column();
    const double value = tile.number(lane);
    switch (role) {
      case Qt::DisplayRole:
        return tile.is_real() && std::isfinite(value) ? QString::number(value, 'g', 4) : to_qt(tile.text(lane));
      case Qt::ToolTipRole: return plain_tooltip(to_qt(lane_text(place_, lane)));
      case Qt::TextAlignmentRole: return static_cast<int>(Qt::AlignRight | Qt::AlignVCenter);
      case Qt::ForegroundRole:
        return !std::isfinite(value)                  ? theme().ink(Tone::Bad)
               : tile.state(lane) == LaneState::Plain ? theme().text
                                                      : theme().faint_text;
      case Qt::BackgroundRole:
        if (tile.state(lane) == LaneState::OutOfBounds) return theme().wash(Tone::Bad);
        if (tile.state(lane) == LaneState::MaskedOff) return theme().wash(Tone::Neutral);
        if (tile.state(lane) == LaneState::Undefined) return theme().group_wash(3);
        return theme().value_color(std::isfinite(value) && peak_ > 0 ? value / peak_ : 0);
      default: return {};
    }
  }

  QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
    if (role == Qt::TextAlignmentRole) return static_cast<int>(Qt::AlignRight | Qt::AlignVCenter);
    if (role != Qt::DisplayRole) return {};
    if (orientation == Qt::Horizontal) return (plane_.wrapped ? "+" : "") + QString::number(section);
    if (plane_.wrapped) return QString::number(section * columns_);
    std::vector<int64_t> coordinates = plane_.coordinates_of(int64_t{section} * columns_);
    while (!coordinates.empty() && plane_.shape[coordinates.size() - 1] == 1) coordinates.pop_back();
    QStringList axes;
    for (size_t axis = 0; axis + 1 < coordinates.size(); ++axis) axes << QString::number(coordinates[axis]);
    return axes.join(',');
  }

  /// In characters.
  int widest_value() const {
    const auto [least, most] = range_of(*place_.tile);
    if (place_.tile->is_real()) return static_cast<int>(std::size("-0.001234"));
    return least > most ? 5 : std::max(5, static_cast<int>(std::log10(peak_ + 1)) + 2);
  }

 private:
  static constexpr int kWrap = 8;

  PlaceValues place_;
  Plane plane_;
  int columns_ = 1;
  double peak_ = 0;
};

TileGrid::TileGrid() : model_(new Model(this)) {
  setObjectName("tile-grid");
  setModel(model_);
  setFont(code_font());
  setFrameShape(NoFrame);
  setWordWrap(false);
  setCornerButtonEnabled(false);
  for (QHeaderView* header : {horizontalHeader(), verticalHeader()}) {
    header->setSectionResizeMode(QHeaderView::Fixed);
    header->setMinimumSectionSize(1);
    header->setHighlightSections(false);
  }
  verticalHeader()->setDefaultSectionSize(QFontMetrics(code_font()).height() + 6);
}

void TileGrid::show_tile(const PlaceValues& place) {
  model_->set(place);
  horizontalHeader()->setDefaultSectionSize(QFontMetrics(code_font()).horizontalAdvance('0') * model_->widest_value() +
                                            10);
}

QString tile_corner_html(const PlaceValues& place) {
  constexpr int64_t kRows = 6;
  constexpr int64_t kColumns = 8;
  const TileValues& tile = *place.tile;
  const Plane plane(tile.shape);
  if (plane.elements == 1) return {};
  const int64_t columns = plane.wrapped ? kColumns : plane.columns;
  const int64_t rows = plane.elements / columns;
  QString html = "<table cellspacing='0' cellpadding='2'>";
  for (int64_t row = 0; row < std::min(rows, kRows); ++row) {
    html += "<tr>";
    for (int64_t column = 0; column < std::min(columns, kColumns); ++column) {
      const size_t lane = row * columns + column;
      const QString text = tile.is_real() ? QString::number(tile.number(lane), 'g', 4) : to_qt(tile.text(lane));
      html += "<td align='right'><tt>&nbsp;" + (tile.state(lane) == LaneState::Plain ? text : "<s>" + text + "</s>") +
              "</tt></td>";
    }
    html += columns > kColumns ? "<td>…</td></tr>" : "</tr>";
  }
  return html + (rows > kRows ? "<tr><td align='right'>⋮</td></tr></table>" : "</table>");
}

}  // namespace tilescope::gui
