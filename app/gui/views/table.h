#pragma once

#include <QHeaderView>
#include <QTreeWidget>

namespace tilescope::gui {

/// A flat list with columns as wide as their contents.
inline QTreeWidget* make_table(const char* name, const QStringList& headings) {
  auto* table = new QTreeWidget;
  table->setObjectName(name);
  table->setHeaderLabels(headings);
  table->setRootIsDecorated(false);
  table->setUniformRowHeights(true);
  table->setAllColumnsShowFocus(true);
  table->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
  table->header()->setSectionsMovable(false);
  return table;
}

/// Lets one column take up, or give up, what the others leave.
inline void stretch_column(QTreeWidget* table, int column) {
  table->header()->setStretchLastSection(false);
  table->header()->setSectionResizeMode(column, QHeaderView::Stretch);
}

}  // namespace tilescope::gui
