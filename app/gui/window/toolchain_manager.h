#pragma once

#include <QDialog>

#include "app/gui/models/toolchains.h"

class QComboBox;
class QLabel;
class QLineEdit;
class QProgressBar;
class QPushButton;
class QTreeWidget;

namespace tilescope::gui {

/// Lists, installs, adds and removes toolchains. It is not modal, and an installation goes on when it is closed.
class ToolchainManager : public QDialog {
 public:
  ToolchainManager(QWidget* parent, Toolchains& toolchains);

  /// Ready to install `kind`, unless that is "".
  void open_for(const std::string& kind);

 private:
  QLayout* make_actions();
  QLayout* make_progress_row();
  const ToolchainEntry* current_entry() const;
  std::string kind() const;
  void show_entries();
  void show_releases();
  void show_state();
  void install();
  void add();
  void remove();

  Toolchains& toolchains_;
  QTreeWidget* list_;
  QLabel* details_;
  QPushButton* remove_;
  QComboBox* kind_;
  QComboBox* version_;
  QLabel* index_state_;
  QPushButton* install_;
  QLineEdit* path_;
  QLineEdit* name_;
  QPushButton* add_;
  QProgressBar* progress_;
  QLabel* status_;
  QPushButton* cancel_;
};

}  // namespace tilescope::gui
