#include "app/gui/views/completion_list.h"

#include <QBoxLayout>
#include <QLabel>
#include <QTreeWidget>

#include "app/gui/views/theme.h"

namespace tilescope::gui {

constexpr int kWidthInLetters = 64;

CompletionList::CompletionList(QWidget* parent) : QFrame(parent), rows_(new QTreeWidget), description_(plain_label()) {
  setObjectName("completions");
  setAttribute(Qt::WA_NoMousePropagation);
  setCursor(Qt::ArrowCursor);
  setStyleSheet(QString("#completions { background: %1; border: 1px solid %2; } QTreeView::item { padding: 1px 3px; }")
                    .arg(theme().chrome.name(), theme().faint_text.name()));
  rows_->setObjectName("completion-rows");
  rows_->setColumnCount(2);
  rows_->setFont(code_font());
  rows_->setHeaderHidden(true);
  rows_->setRootIsDecorated(false);
  rows_->setUniformRowHeights(true);
  rows_->setFrameShape(NoFrame);
  rows_->setFocusPolicy(Qt::NoFocus);
  rows_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  // A click seeks something to give the keyboard to, and the editor must keep it.
  setFocusPolicy(Qt::ClickFocus);
  setFocusProxy(parent->focusWidget());
  description_->setObjectName("completion-description");
  description_->setWordWrap(true);
  description_->setAlignment(Qt::AlignTop);
  description_->setMargin(4);
  description_->setFixedHeight(2 * description_->fontMetrics().lineSpacing() + 8);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(0);
  column->addWidget(rows_);
  column->addWidget(description_);

  connect(rows_, &QTreeWidget::currentItemChanged, this, [this](const QTreeWidgetItem* item) {
    if (item != nullptr) description_->setText(to_qt(chosen().description));
  });
  connect(rows_, &QTreeWidget::itemClicked, this, [this] { clicked(); });
}

void CompletionList::set_items(std::vector<const Completion*> items) {
  rows_->selectionModel()->clear();
  rows_->clear();
  items_ = std::move(items);
  QList<QTreeWidgetItem*> rows;
  size_t longest = 0;
  for (const Completion* item : items_) {
    rows << new QTreeWidgetItem({to_qt(item->text), to_qt(item->detail)});
    rows.back()->setForeground(1, theme().faint_text);
    longest = std::max(longest, item->text.size());
  }
  rows_->addTopLevelItems(rows);
  rows_->setCurrentItem(rows.front());
  const int letter = QFontMetrics(code_font()).horizontalAdvance('0');
  rows_->setColumnWidth(0, letter * (std::min(static_cast<int>(longest), kWidthInLetters * 2 / 3) + 3));
  rows_->setFixedHeight(rows_->sizeHintForRow(0) * std::min(kRows, static_cast<int>(rows.size())));
  description_->setHidden(std::ranges::all_of(items_, &std::string::empty, &Completion::description));
  setFixedSize(std::min(letter * kWidthInLetters, parentWidget()->width()),
               rows_->height() + (description_->isHidden() ? 0 : description_->height()) + 2);
}

const Completion& CompletionList::chosen() const { return *items_[std::max(0, rows_->currentIndex().row())]; }

void CompletionList::move_choice(int rows) {
  const int count = rows_->topLevelItemCount();
  const int row = rows_->currentIndex().row() + rows;
  rows_->setCurrentItem(
      rows_->topLevelItem(std::abs(rows) == 1 ? (row + count) % count : std::clamp(row, 0, count - 1)));
}

}  // namespace tilescope::gui
