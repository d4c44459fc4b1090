#include "app/gui/models/table_model.h"

#include <algorithm>
#include <numeric>

namespace tilescope::gui {

void TableModel::set_table(Table table) {
  beginResetModel();
  table_ = std::move(table);
  numeric_.assign(table_.header.size(), false);
  for (TableRow& row : table_.rows) {
    row.cells.resize(table_.header.size());
    for (size_t column = 1; column < row.cells.size(); ++column) {
      if (row.cells[column].number) numeric_[column] = true;
    }
  }
  put_in_order();
  endResetModel();
}

void TableModel::sort(int column, Qt::SortOrder order) {
  beginResetModel();
  sort_column_ = column;
  sort_order_ = order;
  put_in_order();
  endResetModel();
}

void TableModel::put_in_order() {
  order_.resize(table_.rows.size());
  std::iota(order_.begin(), order_.end(), 0);
  if (sort_column_ < 0 || sort_column_ >= columnCount()) return;
  std::ranges::sort(order_, [this](size_t first, size_t second) {
    const Cell& a = table_.rows[first].cells[sort_column_];
    const Cell& b = table_.rows[second].cells[sort_column_];
    if (a.number.has_value() != b.number.has_value()) return a.number.has_value();
    const std::weak_ordering order = a.number ? std::weak_order(*a.number, *b.number) : a.text <=> b.text;
    if (std::is_eq(order)) return first < second;
    return std::is_lt(order) == (sort_order_ == Qt::AscendingOrder);
  });
}

int TableModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(order_.size());
}

int TableModel::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(table_.header.size());
}

QVariant TableModel::alignment_of(int column) const {
  return (Qt::AlignVCenter | (is_numeric(column) ? Qt::AlignRight : Qt::AlignLeft)).toInt();
}

QVariant TableModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  if (role == Qt::TextAlignmentRole) return alignment_of(index.column());
  if (role != Qt::DisplayRole) return {};
  return QString::fromStdString(table_.rows[source_row(index.row())].cells[index.column()].text);
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal || section < 0 || section >= columnCount()) return {};
  if (role == Qt::TextAlignmentRole) return alignment_of(section);
  return role == Qt::DisplayRole ? QString::fromStdString(table_.header[section]) : QVariant();
}

}  // namespace tilescope::gui
