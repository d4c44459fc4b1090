#pragma once

#include <QWidget>
#include <vector>

#include "app/gui/models/value_rows.h"

class QLabel;
class QLineEdit;
class QTreeWidget;

namespace tilescope::gui {

/// The values that the kernel is compiled with, guesses marked. Editing one overrides it, as `--set` does.
class ValuesPanel : public QWidget {
 public:
  explicit ValuesPanel(Session& session);

 private:
  void show_rows();
  /// An empty expression removes the override.
  void override_value(const std::string& name, const std::string& expression);
  void take_entry();

  Session& session_;
  std::vector<ValueRow> rows_;
  QTreeWidget* table_;
  QLineEdit* entry_;
  QWidget* reset_;
  QLabel* empty_;
};

}  // namespace tilescope::gui
