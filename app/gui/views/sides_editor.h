#pragma once

#include <QWidget>
#include <functional>
#include <optional>
#include <vector>

#include "app/gui/models/comparer.h"
#include "app/gui/models/toolchains.h"

class QLineEdit;
class QMenu;
class QScrollArea;
class QVBoxLayout;

namespace tilescope::gui {

/// A row for each side of the diff: its file, toolchain, target and settings.
class SidesEditor : public QWidget {
 public:
  SidesEditor(Session& session, Comparer& comparer, Toolchains& toolchains);

  /// Asks for a file, and compares the open one with it.
  void compare_with_file();

  std::function<std::optional<std::string>()> ask_file;

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  class Row;

  void show_sides();
  void fill_compare_menu(QMenu* menu);
  void change_side(size_t index, const std::function<void(Side&)>& change);
  void vary();

  Session& session_;
  Comparer& comparer_;
  Toolchains& toolchains_;
  QScrollArea* scroller_;
  QVBoxLayout* list_;
  std::vector<Row*> rows_;
  QLineEdit* variation_;
};

}  // namespace tilescope::gui
