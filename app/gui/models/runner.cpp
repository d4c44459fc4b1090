#include "app/gui/models/runner.h"

#include <algorithm>
#include <utility>

#include "app/gui/models/trust.h"
#include "core/file.h"

namespace tilescope::gui {

Runner::Runner(Session& session, const std::string& worker_program)
    : session_(session), worker_(worker_program, "device"), doctor_(worker_program, "doctor") {
  session.opened.connect([this] {
    cancel();
    just_opened_ = true;
    cancelled_ = false;
    report_.reset();
    changed();
  });
  session.compile_started.connect([this] { changed(); });
  session.compile_shown.connect([this] { take_compile(); });
  worker_.progressed.connect([this](const Progress& progress) {
    phase_ = progress.phase;
    changed();
  });
  worker_.finished.connect([this](Report& report) { finish(std::move(report)); });
  worker_.noticed.connect([this](const std::string& text) { noticed(text); });
  doctor_.finished.connect([this](const Report& report) { take_devices(report); });
  doctor_.submit({.kind = JobKind::Doctor});
}

void Runner::choose_device(std::string id) {
  device_ = std::move(id);
  devices_changed();
}

void Runner::start() {
  if (running() || session_.file().empty()) return;
  state_ = State::Compiling;
  phase_ = "compiling";
  cancelled_ = false;
  report_.reset();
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
  std::vector<Diagnostic> all = session_.report().diagnostics;
  if (!report_ || stale()) return all;
  for (const Diagnostic& diagnostic : report_->diagnostics) {
    if (std::ranges::count(all, diagnostic) == 0) all.push_back(diagnostic);
  }
  return all;
}

void Runner::take_compile() {
  const Report& compiled = session_.report();
  if (std::exchange(just_opened_, false) && state_ == State::Idle && session_.is_saved_report()) show_saved_run();
  if (state_ != State::Compiling) return;
  revision_ = session_.revision();
  // A kernel that only the back end refuses can still run on the CPU.
  if (!compiled.launch) return finish(compiled);
  submit(Launch(*compiled.launch));
}

// A worker gives back only the build of a saved report, not what running it found.
void Runner::show_saved_run() {
  Report saved;
  try {
    saved = report_from_json(read_file(session_.file()), session_.file());
  } catch (const InputError&) {
    return;  // The compile has said what is wrong with the file.
  }
  if (!saved.run) return;
  saved.run->summary = "As saved in the report: " + saved.run->summary;
  revision_ = session_.revision();
  finish(std::move(saved));
}

void Runner::submit(const Launch& launch) {
  // Made before the question, so that what runs is what was asked about.
  JobRequest request = session_.request(JobKind::Run);
  request.device = device_.empty() && !devices_.empty() ? devices_.front().id : device_;
  request.python = python;
  request.timeout_seconds = timeout_seconds;

  if (const std::optional<std::string> folder = folder_needing_trust(launch)) {
    state_ = State::Asking;
    const bool allowed = may_execute && may_execute(*folder, launch);
    if (state_ != State::Asking) return;
    if (!allowed) {
      Report refusal{.kind = JobKind::Run};
      refusal.fail(InputError("untrusted",
                              "the reference would run Python from " + *folder +
                                  ", which is not trusted; run again and allow it, or start with --trust",
                              launch.reference.position));
      return finish(std::move(refusal));
    }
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
