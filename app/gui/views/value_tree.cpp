#include "app/gui/views/value_tree.h"

#include <QApplication>
#include <QHeaderView>
#include <QKeyEvent>
#include <QMenu>

#include "app/gui/views/theme.h"
#include "app/gui/views/value_delegate.h"

namespace tilescope::gui {
namespace {

using Kind = ValueRow::Kind;
using Origin = ValueRow::Origin;

const ValueRow& row_of(const QTreeWidgetItem* item) { return static_cast<const ValueItem*>(item)->row; }

bool is_field_to_edit(const QTreeWidgetItem* item) { return row_of(item).editable && row_of(item).kind == Kind::Field; }

QString origin_text(Origin origin) {
  switch (origin) {
    case Origin::Guessed: return "guessed";
    case Origin::Overridden: return "temporary";
    case Origin::Default: return "default";
    case Origin::InUse: return "in use";
    case Origin::Given: break;
  }
  return {};
}

QString tip_of(const ValueRow& row) {
  if (row.kind == Kind::Message) return {};
  if (row.kind == Kind::Section) return row.editable ? "Click to add NAME = VALUE." : "";
  if (row.kind == Kind::Configuration) return row.editable ? "Click to use these values." : "";
  const bool can_accept = row.editable && row.origin == Origin::Guessed;
  return to_qt(row.label + ": " + row.text + (row.text.empty() || row.hint.empty() ? "" : " ") + row.hint) +
         (can_accept ? "\nA guess. Type the real value, or press Enter in the field to accept it." : "");
}

}  // namespace

ValueTree::ValueTree(LaunchForm& form) : form_(form) {
  setObjectName("values");
  setAccessibleName("Launch values");
  setColumnCount(3);
  setHeaderHidden(true);
  setIndentation(12);
  viewport()->setAttribute(Qt::WA_Hover);
  setAllColumnsShowFocus(true);
  setEditTriggers(NoEditTriggers);
  setExpandsOnDoubleClick(false);
  setVerticalScrollMode(ScrollPerPixel);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  header()->setStretchLastSection(false);
  header()->setMinimumSectionSize(0);
  header()->setSectionResizeMode(ValueItem::Text, QHeaderView::Stretch);
  auto* delegate = new ValueDelegate(*this);
  setItemDelegate(delegate);
  delegate->entered.connect([this](const ValueRow& row, const std::string& text) { form_.enter(row, text); });
  connect(this, &QTreeWidget::itemClicked, this, [this](QTreeWidgetItem* item, int column) {
    column == ValueItem::Name && item->childCount() > 0 ? item->setExpanded(!item->isExpanded()) : activate(item);
  });
  connect(this, &QTreeWidget::itemExpanded, this, [this] { size_columns(); });
  // What was half typed for one file must not reach the next.
  form.reset.connect([this] { clear(); });
  follow_theme(this, [this] {
    restyles_ = true;
    show_rows();
  });
}

void ValueTree::show_rows() {
  show_children(*invisibleRootItem(), form_.rows());
  restyles_ = false;
  size_columns();
  if (const QModelIndex error = std::exchange(new_error_, {}); error.isValid()) {
    for (QModelIndex above = error.parent(); above.isValid(); above = above.parent()) expand(above);
    if (!edited_.isValid()) scrollTo(error);
  }
  if (edited_.isValid()) scrollTo(edited_);
}

void ValueTree::show_children(QTreeWidgetItem& parent, const std::vector<ValueRow>& rows) {
  int at = 0;
  for (const ValueRow& row : rows) {
    const auto is_same = [&](int i) {
      return row_of(parent.child(i)).kind == row.kind && row_of(parent.child(i)).label == row.label;
    };
    int found = at;
    while (found < parent.childCount() && !is_same(found)) ++found;
    const bool is_new = found == parent.childCount();
    if (is_new) {
      parent.insertChild(at, new ValueItem);
    } else {
      at = drop_children(parent, at, found);
    }
    auto& item = *static_cast<ValueItem*>(parent.child(at++));
    fill(item, row);
    show_children(item, row.children);
    if (!is_new) continue;
    item.setExpanded(row.kind == Kind::Section);
    item.setFirstColumnSpanned(row.kind == Kind::Message || row.kind == Kind::Configuration);
    if (row.kind == Kind::Message && row.diagnostic.severity == Severity::Error) new_error_ = indexFromItem(&item);
  }
  drop_children(parent, at, parent.childCount());
}

/// Spares the one with the editor, and returns the new place of `end`.
int ValueTree::drop_children(QTreeWidgetItem& parent, int first, int end) {
  for (int i = end - 1; i >= first; --i) {
    const QTreeWidgetItem* holder = itemFromIndex(edited_);
    while (holder != nullptr && holder != parent.child(i)) holder = holder->parent();
    if (holder != nullptr) continue;
    delete parent.child(i);
    --end;
  }
  return end;
}

void ValueTree::fill(ValueItem& item, ValueRow row) {
  row.children.clear();
  if (item.row == row && !restyles_) return;
  item.row = row;
  item.setFlags(item.flags().setFlag(Qt::ItemIsEditable, row.editable));
  item.setText(ValueItem::Name, to_qt(row.label));
  item.setText(ValueItem::Text, to_qt(row.text));
  item.setText(ValueItem::Origin, origin_text(row.origin));
  item.setData(ValueItem::Text, Qt::AccessibleDescriptionRole, to_qt(row.hint));

  QFont name_font = row.kind == Kind::Field ? code_font() : font();
  name_font.setBold(row.kind == Kind::Section);
  item.setFont(ValueItem::Name, name_font);
  item.setFont(ValueItem::Text, code_font());
  const bool stands_out = row.origin == Origin::Guessed || row.origin == Origin::Overridden;
  const Tone tone = row.origin == Origin::Guessed ? Tone::Warning : Tone::Info;
  const QBrush band = row.kind == Kind::Section     ? theme().chrome
                      : row.kind == Kind::Message   ? theme().wash(tone_of(row.diagnostic.severity))
                      : row.origin == Origin::InUse ? theme().wash(Tone::Info)
                                                    : QBrush();
  for (int column = 0; column < columnCount(); ++column) {
    item.setBackground(column, column == ValueItem::Origin && stands_out ? theme().wash(tone) : band);
    item.setToolTip(column, plain_tooltip(tip_of(row)));
  }
  item.setForeground(ValueItem::Origin, stands_out ? theme().ink(tone) : theme().faint_text);
}

void ValueTree::size_columns() {
  setColumnWidth(ValueItem::Name, std::min(sizeHintForColumn(ValueItem::Name), viewport()->width() * 2 / 5));
  bool has_origin = false;
  for (QTreeWidgetItemIterator item(this); *item != nullptr; ++item) {
    has_origin |= row_of(*item).kind == Kind::Field && row_of(*item).origin != Origin::Given;
  }
  setColumnWidth(ValueItem::Origin, has_origin ? sizeHintForColumn(ValueItem::Origin) : 0);
}

void ValueTree::resizeEvent(QResizeEvent* event) {
  QTreeWidget::resizeEvent(event);
  if (event->size().width() == event->oldSize().width()) return;
  size_columns();
  scheduleDelayedItemsLayout();  // Messages wrap anew.
}

void ValueTree::activate(QTreeWidgetItem* item) {
  const ValueRow row = row_of(item);
  if (row.kind == Kind::Message && !row.diagnostic.position.file.empty()) place_chosen(row.diagnostic.position);
  if (!row.editable) return;
  if (row.kind == Kind::Configuration) return form_.use_configuration(row.number);
  setCurrentItem(item, ValueItem::Text);
  edited_ = indexFromItem(item, ValueItem::Text);
  if (state() != EditingState) edit(edited_);
}

void ValueTree::finish_editing() {
  if (state() == EditingState) setFocus();
}

void ValueTree::closeEditor(QWidget* editor, QAbstractItemDelegate::EndEditHint hint) {
  const QPersistentModelIndex left = std::exchange(edited_, {});
  QTreeWidget::closeEditor(editor, QAbstractItemDelegate::NoHint);
  const bool forwards = hint == QAbstractItemDelegate::EditNextItem;
  // A click may be what closes it, and rows must not move between the press and the release.
  if (!forwards && hint != QAbstractItemDelegate::EditPreviousItem) return editing_ended();
  show_rows();
  for (QTreeWidgetItem* item = itemFromIndex(left); item != nullptr;) {
    item = forwards ? itemBelow(item) : itemAbove(item);
    if (item != nullptr && is_field_to_edit(item)) return activate(item);
  }
}

void ValueTree::keyPressEvent(QKeyEvent* event) {
  QTreeWidgetItem* item = currentItem();
  const bool is_plain = !event->modifiers().testAnyFlags(Qt::ControlModifier | Qt::AltModifier | Qt::MetaModifier);
  if (item == nullptr || state() == EditingState || !is_plain) return QTreeWidget::keyPressEvent(event);
  const bool takes_text = row_of(item).editable && row_of(item).kind != Kind::Configuration;
  if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter || event->key() == Qt::Key_Space) {
    activate(item);
  } else if (event->key() == Qt::Key_Delete && is_field_to_edit(item)) {
    form_.enter(ValueRow(row_of(item)), "");
  } else if (takes_text && !event->text().isEmpty() && event->text().front().isPrint()) {
    activate(item);
    if (QWidget* editor = indexWidget(edited_)) QApplication::sendEvent(editor, event);
  } else {
    QTreeWidget::keyPressEvent(event);
  }
}

void ValueTree::contextMenuEvent(QContextMenuEvent* event) {
  if (currentItem() == nullptr || row_of(currentItem()).kind != Kind::Field) return;
  const ValueRow row = row_of(currentItem());
  const SourcePosition place = form_.place_of(row.path);
  QMenu menu;
  menu.addAction("&Accept the Guess", [&] { form_.enter(row, row.text); })
      ->setEnabled(row.editable && row.origin == Origin::Guessed);
  menu.addAction(row.origin == Origin::Overridden ? "&Drop the Temporary Value" : "&Remove",
                 [&] { form_.enter(row, ""); })
      ->setEnabled(row.editable && (row.origin == Origin::Overridden || (form_.edits_file() && place.line > 0)));
  menu.addAction("&Show in the Launch File", [&] { place_chosen(place); })->setEnabled(place.line > 0);
  menu.exec(event->globalPos());
}

}  // namespace tilescope::gui
