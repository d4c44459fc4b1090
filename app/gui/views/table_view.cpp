#include "app/gui/views/table_view.h"

#include <QHeaderView>
#include <QHelpEvent>
#include <QPainter>
#include <QStyledItemDelegate>
#include <QToolTip>

#include "app/gui/views/theme.h"

namespace tilescope::gui {
namespace {

/// Keeps a number that is flush right from touching the text in the next column.
class SpacedDelegate : public QStyledItemDelegate {
 public:
  using QStyledItemDelegate::QStyledItemDelegate;

 protected:
  void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
    QStyledItemDelegate::initStyleOption(option, index);
    if (option->displayAlignment.testFlag(Qt::AlignRight)) option->text += QString(2, QChar::Nbsp);
  }
};

}  // namespace

TableView::TableView(const std::string& name, int most_rows) : model_(new TableModel(this)), most_rows_(most_rows) {
  setObjectName(to_qt("table-" + name));
  setModel(model_);
  setItemDelegate(new SpacedDelegate(this));
  setRootIsDecorated(false);
  setUniformRowHeights(true);
  setAllColumnsShowFocus(true);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);
  header()->setSectionsMovable(false);
  header()->setStretchLastSection(false);
  header()->setTextElideMode(Qt::ElideRight);
  header()->setResizeContentsPrecision(200);
  header()->setSortIndicator(-1, Qt::AscendingOrder);
  header()->setSortIndicatorClearable(true);
  setSortingEnabled(true);

  const auto choose = [this](const QModelIndex& index) {
    if (index.isValid()) row_chosen(model_->source_row(index.row()));
  };
  connect(this, &QTreeView::clicked, this, choose);
  connect(this, &QTreeView::activated, this, choose);
}

void TableView::set_table(Table table) {
  model_->set_table(std::move(table));
  setHeaderHidden(model_->rowCount() == 0);
  ensurePolished();
  wanted_widths_.clear();
  for (int column = 0; column < model_->columnCount(); ++column) {
    const int heading = fontMetrics().horizontalAdvance(to_qt(model_->table().header[column])) + 16;
    wanted_widths_.push_back(std::max(sizeHintForColumn(column), heading) + 4);
  }
  fit();
}

void TableView::select(size_t row) {
  for (int shown = 0; shown < model_->rowCount(); ++shown) {
    if (model_->source_row(shown) == row) setCurrentIndex(model_->index(shown, 0));
  }
}

void TableView::fit() {
  const auto total_with = [this](int cap) {
    int total = 0;
    for (const int wanted : wanted_widths_) total += std::min(wanted, cap);
    return total;
  };
  int cap = viewport()->width();
  while (cap > 40 && total_with(cap) > viewport()->width()) cap -= 2;
  for (int column = 0; column < std::ssize(wanted_widths_); ++column) {
    setColumnWidth(column, std::min(wanted_widths_[column], cap));
  }
  if (most_rows_ == 0) return;
  const int rows = std::min(model_->rowCount(), most_rows_);
  setFixedHeight(rows > 0 ? header()->sizeHint().height() + rows * sizeHintForRow(0) + 2
                          : fontMetrics().boundingRect(rect(), Qt::TextWordWrap, to_qt(table().note)).height() + 2);
}

void TableView::resizeEvent(QResizeEvent* event) {
  QTreeView::resizeEvent(event);
  if (event->size().width() != event->oldSize().width()) fit();
}

void TableView::paintEvent(QPaintEvent* event) {
  if (model_->rowCount() > 0) return QTreeView::paintEvent(event);
  QPainter painter(viewport());
  painter.setPen(theme().faint_text);
  painter.drawText(viewport()->rect(), Qt::TextWordWrap, to_qt(table().note));
}

bool TableView::viewportEvent(QEvent* event) {
  if (event->type() != QEvent::ToolTip) return QTreeView::viewportEvent(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  const QModelIndex index = indexAt(help->pos());
  const bool is_cut = index.isValid() && sizeHintForIndex(index).width() > columnWidth(index.column());
  QToolTip::showText(help->globalPos(), is_cut ? plain_tooltip(index.data().toString()) : QString(), viewport());
  return true;
}

}  // namespace tilescope::gui
