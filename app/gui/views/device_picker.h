#pragma once

#include <QComboBox>

#include "app/gui/models/runner_list.h"

namespace tilescope::gui {

/// Where Run and Profile run: this machine's devices, then each runner's, then the commands for runners.
class DevicePicker : public QComboBox {
 public:
  DevicePicker(Runner& runner, RunnerList& runners);

  Signal<> add_wanted;

 private:
  enum class Action { Choose, Add, Cancel, Refresh, Forget };

  void add_entry(const std::string& title, Action action, const std::string& value = {});
  void add_runner(const KnownRunner& known);
  void show_devices();
  void act();

  Runner& runner_;
  RunnerList& runners_;
};

}  // namespace tilescope::gui
