#pragma once

#include <QStyledItemDelegate>
#include <QTreeWidget>

#include "app/gui/models/value_rows.h"

namespace tilescope::gui {

/// An item of the launch form.
struct ValueItem : QTreeWidgetItem {
  enum Column { Name, Text, Origin };

  ValueRow row;  ///< Without its children.
};

/// Draws the rows of the launch form, and makes the editors of its fields.
class ValueDelegate : public QStyledItemDelegate {
 public:
  /// The tree holds only ValueItems.
  explicit ValueDelegate(QTreeWidget& tree);

  /// The user has changed a field, or confirmed a guess with Enter.
  Signal<const ValueRow&, const std::string&> entered;

  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
  QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;
  QWidget* createEditor(QWidget* parent, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
  /// Does nothing: a compile that ends must not replace what is being typed.
  void setEditorData(QWidget* editor, const QModelIndex& index) const override;
  void setModelData(QWidget* editor, QAbstractItemModel* model, const QModelIndex& index) const override;
  void updateEditorGeometry(QWidget* editor, const QStyleOptionViewItem& option,
                            const QModelIndex& index) const override;

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  const ValueRow& row_at(const QModelIndex& index) const;
  void confirm(QWidget* editor);

  QTreeWidget& tree_;
  bool confirming_ = false;
};

}  // namespace tilescope::gui
