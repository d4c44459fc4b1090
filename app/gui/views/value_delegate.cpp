#include "app/gui/views/value_delegate.h"

#include <QComboBox>
#include <QKeyEvent>
#include <QLineEdit>
#include <QPainter>

#include "app/gui/views/theme.h"

namespace tilescope::gui {
namespace {

using Kind = ValueRow::Kind;

constexpr const char* kFirstText = "first-text";
constexpr int kWrapped = Qt::AlignVCenter | Qt::TextWordWrap;
constexpr QMargins kPadding{7, 3, 4, 3};

QLineEdit* line_of(QWidget* editor) {
  const auto* box = qobject_cast<QComboBox*>(editor);
  return box != nullptr ? box->lineEdit() : static_cast<QLineEdit*>(editor);
}

/// Those that take the whole width, and as many lines as they need.
bool is_paragraph(const ValueRow& row) { return row.kind == Kind::Message || row.kind == Kind::Configuration; }

QString paragraph_of(const ValueRow& row) {
  if (row.kind == Kind::Message) return to_qt(row.label);
  return to_qt(row.label + ":  " + row.text + (row.origin == ValueRow::Origin::InUse ? "  (in\u00a0use)" : ""));
}

}  // namespace

ValueDelegate::ValueDelegate(QTreeWidget& tree) : QStyledItemDelegate(&tree), tree_(tree) {}

const ValueRow& ValueDelegate::row_at(const QModelIndex& index) const {
  return static_cast<const ValueItem*>(tree_.itemFromIndex(index))->row;
}

void ValueDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const {
  const ValueRow& row = row_at(index);
  if (!is_paragraph(row) && index.column() != ValueItem::Text)
    return QStyledItemDelegate::paint(painter, option, index);
  QStyleOptionViewItem plain = option;
  initStyleOption(&plain, index);
  plain.text.clear();
  tree_.style()->drawControl(QStyle::CE_ItemViewItem, &plain, painter, &tree_);

  const bool is_selected = option.state.testFlag(QStyle::State_Selected);
  const bool has_frame = row.kind == Kind::Field && row.editable;
  const QColor ink = is_selected && !has_frame ? option.palette.highlightedText().color() : theme().text;
  QRect area = option.rect - kPadding;
  painter->save();
  if (has_frame) {
    painter->setRenderHint(QPainter::Antialiasing);
    painter->setPen(option.state.testFlag(QStyle::State_MouseOver) ? theme().accent : theme().border);
    painter->setBrush(theme().paper);
    painter->drawRoundedRect(QRectF(option.rect).adjusted(1.5, 1.5, -2.5, -0.5), 3, 3);
  }
  painter->setFont(plain.font);
  painter->setPen(row.kind == Kind::Message && !is_selected ? theme().ink(tone_of(row.diagnostic.severity)) : ink);
  if (is_paragraph(row)) {
    painter->drawText(area, kWrapped, paragraph_of(row));
  } else {
    area.adjust(0, -kPadding.top(), 0, kPadding.bottom());
    const QString text = painter->fontMetrics().elidedText(to_qt(row.text), Qt::ElideRight, area.width());
    painter->drawText(area, Qt::AlignVCenter | Qt::TextSingleLine, text);
    if (!text.isEmpty()) area.setLeft(area.left() + painter->fontMetrics().horizontalAdvance(text + ' '));
    painter->setFont(tree_.font());
    painter->setPen(is_selected && !has_frame ? ink : theme().faint_text);
    const QString hint = painter->fontMetrics().elidedText(to_qt(row.hint), Qt::ElideRight, area.width());
    // The first letters of a hint are only clutter.
    if (hint.size() > 6 || hint == to_qt(row.hint))
      painter->drawText(area, Qt::AlignVCenter | Qt::TextSingleLine, hint);
  }
  painter->restore();
}

QSize ValueDelegate::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const {
  const ValueRow& row = row_at(index);
  if (!is_paragraph(row)) return QStyledItemDelegate::sizeHint(option, index) + QSize(0, 2);
  int width = tree_.viewport()->width() - kPadding.left() - kPadding.right();
  for (QModelIndex above = index.parent(); above.isValid(); above = above.parent()) width -= tree_.indentation();
  QStyleOptionViewItem own = option;
  initStyleOption(&own, index.siblingAtColumn(ValueItem::Name));
  const QRect area(0, 0, std::max(width - tree_.indentation(), 40), 0);
  return {0, (own.fontMetrics.boundingRect(area, kWrapped, paragraph_of(row)) + kPadding).height()};
}

QWidget* ValueDelegate::createEditor(QWidget* parent, const QStyleOptionViewItem& /*option*/,
                                     const QModelIndex& index) const {
  const ValueRow& row = row_at(index);
  QWidget* editor = nullptr;
  if (row.suggestions.empty()) {
    editor = new QLineEdit(parent);
  } else {
    auto* box = new QComboBox(parent);
    box->setEditable(true);
    box->setInsertPolicy(QComboBox::NoInsert);
    box->setCompleter(nullptr);  // It would make "inout" of "in".
    box->setMaxVisibleItems(static_cast<int>(row.suggestions.size()));
    for (const std::string& suggestion : row.suggestions) box->addItem(to_qt(suggestion));
    box->setCurrentIndex(box->findText(to_qt(row.text)));
    // A pick from the open list is final; a step with the arrow keys is not.
    auto* self = const_cast<ValueDelegate*>(this);
    connect(box, &QComboBox::highlighted, box, [box] { box->setProperty("listed", box->view()->isVisible()); });
    connect(box, &QComboBox::activated, box, [self, box] {
      if (box->property("listed").toBool()) self->confirm(box);
    });
    editor = box;
  }
  editor->setFont(code_font());
  editor->setAccessibleName(to_qt(row.label));
  editor->setProperty(kFirstText, to_qt(row.text));
  QLineEdit* line = line_of(editor);
  line->setText(to_qt(row.text));
  line->setPlaceholderText(row.kind == Kind::Section ? "NAME = VALUE" : to_qt(row.text.empty() ? row.hint : ""));
  line->selectAll();
  return editor;
}

void ValueDelegate::setEditorData(QWidget* /*editor*/, const QModelIndex& /*index*/) const {}

void ValueDelegate::setModelData(QWidget* editor, QAbstractItemModel* /*model*/, const QModelIndex& index) const {
  const ValueRow row = row_at(index);
  const QString text = line_of(editor)->text();
  const bool accepts_guess = confirming_ && row.origin == ValueRow::Origin::Guessed;
  if (text == editor->property(kFirstText).toString() && !accepts_guess) return;
  editor->setProperty(kFirstText, text);
  entered(row, text.toStdString());
}

void ValueDelegate::updateEditorGeometry(QWidget* editor, const QStyleOptionViewItem& option,
                                         const QModelIndex& /*index*/) const {
  QRect area = option.rect;
  area.setRight(tree_.viewport()->width() - 1);
  editor->setGeometry(area);
}

void ValueDelegate::confirm(QWidget* editor) {
  confirming_ = true;
  Q_EMIT commitData(editor);
  confirming_ = false;
  Q_EMIT closeEditor(editor);
}

bool ValueDelegate::eventFilter(QObject* watched, QEvent* event) {
  // It opens a field's list, and must not reach the window's commands.
  if (event->type() == QEvent::ShortcutOverride &&
      static_cast<QKeyEvent*>(event)->keyCombination() == (Qt::ALT | Qt::Key_Down)) {
    event->accept();
    return true;
  }
  const int key = event->type() == QEvent::KeyPress ? static_cast<QKeyEvent*>(event)->key() : 0;
  if (key != Qt::Key_Return && key != Qt::Key_Enter) return QStyledItemDelegate::eventFilter(watched, event);
  confirm(static_cast<QWidget*>(watched));
  return true;
}

}  // namespace tilescope::gui
