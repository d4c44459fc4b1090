#pragma once

#include <QToolBar>

#include "app/gui/models/runner.h"

class QComboBox;
class QLabel;
class QPushButton;

namespace tilescope::gui {

/// What is built (kernel, target, toolchain) and where it runs.
class ToolBar : public QToolBar {
 public:
  ToolBar(Session& session, Runner& runner);

 private:
  QComboBox* add_picker(const QString& label, const char* name);
  void show_kernels();
  void show_targets();
  void show_toolchain();
  void show_devices();
  void show_run_button();

  Session& session_;
  Runner& runner_;
  QComboBox* kernel_;
  QComboBox* target_;
  QLabel* toolchain_;
  QLabel* versions_;
  QComboBox* device_;
  QPushButton* run_;
};

}  // namespace tilescope::gui
