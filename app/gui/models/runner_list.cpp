#include "app/gui/models/runner_list.h"

#include <algorithm>
#include <utility>

#include "app/gui/models/settings.h"
#include "core/place.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

constexpr const char* kRunnersKey = "runners/known";
constexpr const char* kChoiceKey = "runners/chosen";
/// A runner is stored as lines: its command, then the id, name and target of each GPU.
constexpr size_t kLinesPerGpu = 3;

}  // namespace

RunnerList::RunnerList(Session& session, Runner& runner, const std::string& worker_program)
    : session_(session), runner_(runner), doctor_(worker_program, "runner's doctor") {
  for (const std::string& stored : remembered(kRunnersKey)) {
    const std::vector<std::string_view> views = split_lines(stored);
    const std::vector<std::string> lines(views.begin(), views.end());
    if (lines.empty()) continue;
    KnownRunner& known = runners_.emplace_back(KnownRunner{lines.front()});
    for (size_t i = 1; i + kLinesPerGpu <= lines.size(); i += kLinesPerGpu) {
      known.gpus.push_back({lines[i], lines[i + 1], lines[i + 2]});
    }
  }
  doctor_.progressed.connect([this](const Progress& progress) { session_.noticed(progress.phase + "…"); });
  doctor_.finished.connect([this](const Report& report) { take_answer(report); });
  runner.devices_changed.connect([this] { follow_target(); });
  session.opened.connect([this] {
    followed_arch_.clear();
    follow_target();
  });
}

void RunnerList::add(const std::string& command, bool copy) {
  cancel();
  pending_ = trim(command);
  std::ranges::replace(pending_, '\n', ' ');
  if (pending_.empty()) return;
  doctor_.submit({.kind = JobKind::Doctor, .device = places_text({{"", pending_}}), .change = {copy ? "copy" : ""}});
  changed();
}

void RunnerList::cancel() {
  doctor_.stop();
  pending_.clear();
  changed();
}

void RunnerList::take_answer(const Report& doctor) {
  const KnownRunner found{pending_, doctor.devices};
  const Diagnostic* error = first_error(doctor);
  const std::optional<Diagnostic> failure = error != nullptr ? std::optional(*error) : std::nullopt;
  cancel();
  if (failure) return failed(found.command, *failure);
  const auto known = std::ranges::find(runners_, found.command, &KnownRunner::command);
  (known != runners_.end() ? *known : runners_.emplace_back()) = found;
  save();
  changed();
  choose(places_text({{found.gpus.empty() ? "cpu" : found.gpus.front().id, found.command}}));
  session_.noticed(found.gpus.empty() ? "There is no usable GPU behind " + found.command + ", only the interpreter."
                                      : "Run and Profile now use " + found.gpus.front().name + ".");
}

void RunnerList::forget(const std::string& command) {
  const bool was_chosen = parse_places(runner_.device()).front().runner == command;
  std::erase_if(runners_, [&](const KnownRunner& known) { return known.command == command; });
  save();
  if (was_chosen) choose("");
  changed();
}

void RunnerList::choose(const std::string& id) {
  remember(kChoiceKey, {id});
  runner_.choose_device(id);
}

void RunnerList::restore_choice() {
  const std::vector<std::string> chosen = remembered(kChoiceKey);
  if (runner_.device().empty() && !chosen.empty() && is_elsewhere(chosen.front()))
    runner_.choose_device(chosen.front());
}

void RunnerList::save() const {
  std::vector<std::string> stored;
  for (const KnownRunner& known : runners_) {
    std::vector<std::string> lines{known.command};
    for (const DeviceEntry& gpu : known.gpus) lines.insert(lines.end(), {gpu.id, gpu.name, gpu.arch});
    stored.push_back(join(lines, "\n"));
  }
  remember(kRunnersKey, stored);
}

void RunnerList::follow_target() {
  Choices choices = session_.choices();
  if (session_.is_saved_report() || (!choices.arch.empty() && choices.arch != followed_arch_)) return;
  const Place place = parse_places(runner_.device()).front();
  followed_arch_.clear();
  if (const auto known = std::ranges::find(runners_, place.runner, &KnownRunner::command); known != runners_.end()) {
    const auto gpu = std::ranges::find(known->gpus, place.device, &DeviceEntry::id);
    if (gpu != known->gpus.end()) followed_arch_ = gpu->arch;
  }
  choices.arch = followed_arch_;
  session_.choose(choices);
}

}  // namespace tilescope::gui
