#include "app/gui/views/device_picker.h"

#include <QAbstractItemView>

#include "app/gui/views/theme.h"
#include "core/place.h"

namespace tilescope::gui {
namespace {

constexpr int kActionRole = Qt::UserRole + 1;
constexpr int kWidestList = 640;

}  // namespace

DevicePicker::DevicePicker(Runner& runner, RunnerList& runners) : runner_(runner), runners_(runners) {
  connect(this, &QComboBox::activated, this, [this] { act(); });
  runner.devices_changed.connect([this] { show_devices(); });
  runners.changed.connect([this] { show_devices(); });
  show_devices();
}

void DevicePicker::add_entry(const std::string& title, Action action, const std::string& value) {
  addItem(to_qt(title), to_qt(value));
  setItemData(count() - 1, static_cast<int>(action), kActionRole);
}

void DevicePicker::add_runner(const KnownRunner& known) {
  insertSeparator(count());
  for (const DeviceEntry& gpu : known.gpus) {
    const std::string name = known.gpus.size() == 1 ? gpu.name : gpu.name + " (" + gpu.id + ")";
    add_entry(name + " via " + known.command, Action::Choose, places_text({{gpu.id, known.command}}));
  }
  add_entry("CPU via " + known.command, Action::Choose, places_text({{"cpu", known.command}}));
}

void DevicePicker::show_devices() {
  clear();
  for (const Device& device : runner_.devices()) add_entry(device.name, Action::Choose, device.id);
  if (count() == 0) add_entry("First GPU, else CPU", Action::Choose);
  for (const KnownRunner& known : runners_.runners()) add_runner(known);

  Place place = parse_places(runner_.device()).front();
  if (place.device == "cuda") place.device = "cuda:0";
  if (const std::string id = places_text({place}); !id.empty()) {
    const std::string name = place.device.empty() ? "First GPU, else CPU" : place.device;
    const std::string title = place.runner.empty() ? name : name + " via " + place.runner;
    if (findData(to_qt(id)) < 0) add_entry(title, Action::Choose, id);
    setCurrentIndex(findData(to_qt(id)));
  }

  insertSeparator(count());
  add_entry("Add a Runner…", Action::Add);
  if (!runners_.pending().empty()) add_entry("Stop Waiting for " + runners_.pending(), Action::Cancel);
  if (!place.runner.empty()) {
    add_entry("Look Again for This Runner's GPUs", Action::Refresh, place.runner);
    add_entry("Forget This Runner", Action::Forget, place.runner);
  }
  view()->setMinimumWidth(std::min(view()->sizeHintForColumn(0), kWidestList));
  const std::string& missing = runner_.missing_gpu();
  setToolTip(plain_tooltip(missing.empty() || !place.runner.empty() ? currentText() : "No GPU: " + to_qt(missing)));
}

void DevicePicker::act() {
  const auto action = static_cast<Action>(currentData(kActionRole).toInt());
  const std::string value = currentData().toString().toStdString();
  if (action == Action::Choose) return runners_.choose(value);
  show_devices();  // A command is no device to stay on.
  if (action == Action::Add) add_wanted();
  if (action == Action::Cancel) runners_.cancel();
  if (action == Action::Refresh) runners_.add(value);
  if (action == Action::Forget) runners_.forget(value);
}

}  // namespace tilescope::gui
