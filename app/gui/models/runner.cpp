#include "app/gui/models/runner.h"

#include <algorithm>
#include <utility>

#include "core/file.h"
#include "core/place.h"
#include "core/text.h"

namespace tilescope::gui {

Runner::Runner(Session& session, const std::string& worker_program)
    : session_(session), worker_(worker_program, "device"), doctor_(worker_program, "doctor") {
  session.opened.connect([this] {
    cancel();
    if (holder_ != 0) stop_answering();  // Which frees the tensors of the other file's run.
    just_opened_ = true;
    cancelled_ = false;
    report_.reset();
    changed();
  });
  session.compile_started.connect([this] { changed(); });
  session.toolchain_changed.connect([this] { changed(); });
  session.compile_shown.connect([this] { take_compile(); });
  worker_.progressed.connect([this](const Progress& progress) {
    if (answering_) return answer_progressed(progress);
    phase_ = progress.phase;
    fraction_ = progress.fraction;
    changed();
  });
  worker_.finished.connect([this](Report& report) {
    if (std::exchange(answering_, false)) return answered(report);
    holder_ = worker_.process_id();
    finish(std::move(report));
  });
  worker_.noticed.connect([this](const std::string& text) { noticed(text); });
  doctor_.finished.connect([this](const Report& report) { take_devices(report); });
  doctor_.submit({.kind = JobKind::Doctor});
}

void Runner::choose_device(std::string id) {
  device_ = std::move(id);
  devices_changed();
}

bool Runner::uses_gpu() const {
  return (device_.empty() && !devices_.empty() ? devices_.front().id : parse_places(device_).front().device) != "cpu";
}

void Runner::set_options(const RunOptions& options) {
  options_ = options;
  options_changed();
}

bool Runner::can_answer() const { return !running() && holder_ != 0 && holder_ == worker_.process_id(); }

void Runner::ask(const InspectQuery& query) {
  answering_ = true;
  worker_.submit({.kind = JobKind::Inspect, .file = session_.file(), .inspect = query});
}

void Runner::stop_answering() {
  answering_ = false;
  holder_ = 0;
  worker_.stop();
}

void Runner::add_run_options(JobRequest& request) const {
  request.full = options_.full;
  request.sanitize = options_.sanitize && uses_gpu();
  request.seed = options_.seed;
  request.device = device_.empty() && !devices_.empty() ? devices_.front().id : device_;
  request.python = python;
  request.timeout_seconds = timeout_seconds;
}

void Runner::start() {
  if (running() || session_.file().empty()) return;
  if (session_.saved_report() != nullptr && !session_.saved_report()->variants.empty()) {
    return noticed("A saved diff is shown as it was. To run its sides, use `tilescope diff FILE --run`.");
  }
  // After a refusal, the compile fails and says why.
  session_.may_execute(session_.main_build().toolchain(), KernelSource(session_.source()));
  state_ = State::Compiling;
  phase_ = "compiling";
  fraction_.reset();
  if (answering_) stop_answering();
  holder_ = 0;
  shows_saved_run_ = false;
  cancelled_ = false;
  report_.reset();
  note_build();
  session_.compile_now();
  started();
}

void Runner::cancel() {
  if (!running()) return;
  if (state_ == State::Running) worker_.stop();
  state_ = State::Idle;
  cancelled_ = true;
  changed();
}

std::vector<Diagnostic> Runner::problems() const {
  std::vector<Diagnostic> all;
  std::vector<std::vector<std::string>> toolchains;
  const auto add = [&](const Report& report, const std::string& toolchain) {
    for (const Diagnostic& diagnostic : report.diagnostics) {
      const size_t index = std::ranges::find(all, diagnostic) - all.begin();
      if (index == all.size()) {
        all.push_back(diagnostic);
        toolchains.emplace_back();
      }
      if (std::ranges::count(toolchains[index], toolchain) == 0) toolchains[index].push_back(toolchain);
    }
  };
  // What a build that is still under way said last is about another text.
  for (const Build* build : session_.builds_in_use()) {
    if (!build->compiling()) add(build->report(), build->name());
  }
  if (report_ && !stale()) add(*report_, toolchain_);
  for (size_t i = 0; i < all.size(); ++i) all[i].message.insert(0, "[" + join(toolchains[i], ", ") + "] ");
  return all;
}

void Runner::take_compile() {
  const Report& compiled = session_.report();
  if (std::exchange(just_opened_, false) && state_ == State::Idle) show_saved_run();
  if (state_ != State::Compiling) return;
  note_build();
  // A kernel that only the back end refuses can still run on the CPU.
  if (!compiled.launch) return finish(compiled);
  submit(Launch(*compiled.launch));
}

void Runner::note_build() {
  revision_ = session_.revision();
  build_ = &session_.main_build();
  toolchain_ = build_->name();
  texts_ = session_.texts();
}

void Runner::show_saved_run() {
  if (session_.saved_report() == nullptr || !session_.saved_report()->run) return;
  Report saved = *session_.saved_report();
  saved.run->summary = "As saved in the report: " + saved.run->summary;
  note_build();
  shows_saved_run_ = true;
  set_options({options_.full, options_.sanitize, saved.run->seed});
  finish(std::move(saved));
}

void Runner::submit(const Launch& launch) {
  // Made before the question, so that what runs is what was asked about.
  JobRequest request = session_.request(JobKind::Run);
  add_run_options(request);
  std::optional<std::string> folder = session_.untrusted_folder(request.toolchain, session_.source());
  if (!folder) {
    state_ = State::Asking;
    if (!session_.may_execute(launch)) folder = session_.untrusted_folder(launch).value_or(folder_of(launch.source));
    if (state_ != State::Asking) return;
  }
  if (folder) {
    Report refusal{.kind = JobKind::Run};
    refusal.fail(untrusted("the run", *folder, launch.reference.position));
    return finish(std::move(refusal));
  }
  if (const Document* reference = session_.document(launch.reference.python_file);
      reference != nullptr && reference->modified()) {
    noticed("The reference runs as it is on disk, without the unsaved edits to " + file_name_of(reference->path()) +
            ".");
  }
  state_ = State::Running;
  phase_ = "starting";
  worker_.submit(std::move(request));
  changed();
}

void Runner::finish(Report report) {
  state_ = State::Idle;
  report.stages.clear();
  report_ = std::move(report);
  changed();
  finished();
}

void Runner::take_devices(const Report& doctor) {
  for (const DeviceEntry& gpu : doctor.devices) {
    devices_.push_back({gpu.id, gpu.id == "cuda:0" ? gpu.name : gpu.name + " (" + gpu.id + ")"});
  }
  for (const HealthCheck& check : doctor.checks) {
    if (!check.ok && missing_gpu_.empty() && (check.name == "gpu" || check.name == "driver")) {
      missing_gpu_ = check.detail + (check.cure.empty() ? "" : "; " + check.cure);
    }
  }
  devices_.push_back({"cpu", "CPU (interpreter)"});
  doctor_.stop();
  devices_changed();
}

}  // namespace tilescope::gui
