#pragma once

#include <QPersistentModelIndex>
#include <QTreeWidget>
#include <vector>

#include "app/gui/models/launch_form.h"

namespace tilescope::gui {

struct ValueItem;

/// The rows of a launch form. They are changed in place, so the one that is being typed in keeps its editor.
class ValueTree : public QTreeWidget {
 public:
  explicit ValueTree(LaunchForm& form);

  void show_rows();
  /// Ends any typing, and takes what was typed.
  void finish_editing();

  Signal<const SourcePosition&> place_chosen;
  Signal<> editing_ended;  ///< A row that was spared for its editor may now go.

 protected:
  void keyPressEvent(QKeyEvent* event) override;
  void contextMenuEvent(QContextMenuEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void closeEditor(QWidget* editor, QAbstractItemDelegate::EndEditHint hint) override;

 private:
  void show_children(QTreeWidgetItem& parent, const std::vector<ValueRow>& rows);
  int drop_children(QTreeWidgetItem& parent, int first, int end);
  void fill(ValueItem& item, ValueRow row);
  void size_columns();
  void activate(QTreeWidgetItem* item);

  LaunchForm& form_;
  QPersistentModelIndex edited_;
  QPersistentModelIndex new_error_;
  bool restyles_ = false;
};

}  // namespace tilescope::gui
