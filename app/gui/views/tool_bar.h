#pragma once

#include <QToolBar>

#include "app/gui/models/profiler.h"
#include "app/gui/models/toolchains.h"

class QComboBox;
class QLabel;
class QPushButton;

namespace tilescope::gui {

class ToolchainPicker;

/// What is built (kernel, target, toolchain) and where it runs.
class ToolBar : public QToolBar {
 public:
  /// `presets` are the actions that switch between the layouts.
  ToolBar(Session& session, Runner& runner, Profiler& profiler, Toolchains& toolchains, const QList<QAction*>& presets,
          QComboBox* devices);

  ToolchainPicker& toolchain() const { return *toolchain_; }

  Signal<> profile_wanted;

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  QComboBox* add_picker(const QString& label, const char* name, QComboBox* picker);
  void show_kernels();
  void show_targets();
  void show_toolchain();
  void show_run_button();
  void show_profile_button();

  Session& session_;
  Runner& runner_;
  Profiler& profiler_;
  QComboBox* kernel_;
  QComboBox* target_;
  ToolchainPicker* toolchain_;
  QAction* toolchain_caption_;
  QLabel* versions_;
  QPushButton* run_;
  QPushButton* profile_;
};

}  // namespace tilescope::gui
