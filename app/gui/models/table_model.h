#pragma once

#include <QAbstractTableModel>

#include "core/profile/tables.h"

namespace tilescope::gui {

/// A table of a profile, for Qt's views. In either order, cells with no number sort after those with one.
class TableModel : public QAbstractTableModel {
 public:
  using QAbstractTableModel::QAbstractTableModel;

  /// Keeps the sorting.
  void set_table(Table table);
  /// In its own order, whatever the sorting.
  const Table& table() const { return table_; }
  /// Where a row on show is in `table`.
  size_t source_row(int row) const { return order_[row]; }
  /// Whether it has numbers, which are set flush right. The first column names its row, and never is.
  bool is_numeric(int column) const { return numeric_[column]; }

  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& parent = {}) const override;
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
  /// The column -1 is for the table's own order.
  void sort(int column, Qt::SortOrder order) override;

 private:
  void put_in_order();
  QVariant alignment_of(int column) const;

  Table table_;
  std::vector<size_t> order_;
  std::vector<bool> numeric_;
  int sort_column_ = -1;
  Qt::SortOrder sort_order_ = Qt::AscendingOrder;
};

}  // namespace tilescope::gui
