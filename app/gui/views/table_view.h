#pragma once

#include <QTreeView>

#include "app/gui/models/signal.h"
#include "app/gui/models/table_model.h"

namespace tilescope::gui {

/// A sortable table that is as tall as its rows, and whose widest columns give way to fit. With no rows it shows why.
class TableView : public QTreeView {
 public:
  /// Beyond `most_rows` it scrolls; with 0 it takes whatever height there is.
  TableView(const std::string& name, int most_rows);

  void set_table(Table table);
  const Table& table() const { return model_->table(); }
  void select(size_t row);

  Signal<size_t> row_chosen;  ///< As in `table`, whatever the sorting.

 protected:
  void resizeEvent(QResizeEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  bool viewportEvent(QEvent* event) override;

 private:
  void fit();

  TableModel* model_;
  int most_rows_;
  std::vector<int> wanted_widths_;
};

}  // namespace tilescope::gui
