#include "app/gui/models/profiler.h"

#include <utility>

#include "core/place.h"

namespace tilescope::gui {
namespace {

/// No such file is read: its text travels in the request.
constexpr const char* kBaselinePath = "/tilescope-window/baseline.json";

}  // namespace

Profiler::Profiler(Session& session, Runner& runner, ProfileHistory& history, const std::string& worker_program)
    : session_(session),
      runner_(runner),
      history_(history),
      worker_(worker_program, "profile", WorkerClient::Start::Slow) {
  session.opened.connect([this] {
    follows_edits_ = false;
    status_ = ExitStatus::Success;
    error_.reset();
    drop_worker();
  });
  session.compile_finished.connect([this] { follow_edit(); });
  runner.devices_changed.connect([this] { take_device(); });
  runner.started.connect([this] {
    // Each worker has an allocation of its own, and a cluster may grant only one.
    if (holds_allocation(runner_.device())) worker_.stop();
    if (state_ != State::Running) return;
    worker_.stop();
    begin();
  });
  runner.changed.connect([this] {
    if (state_ == State::Waiting && !runner_.running()) submit();
  });
  worker_.progressed.connect([this](const Progress& progress) {
    progress_ = progress;
    changed();
  });
  worker_.finished.connect([this](Report& report) { finish(std::move(report)); });
  worker_.noticed.connect([this](const std::string& text) { session_.noticed(text); });
}

void Profiler::set_options(ProfileOptions options) {
  options_ = std::move(options);
  changed();
}

void Profiler::set_follows_edits(bool follows) {
  follows_edits_ = follows;
  changed();
  follow_edit();
}

void Profiler::start() {
  if (running() || session_.file().empty()) return;
  if (session_.saved_report() != nullptr && !session_.saved_report()->variants.empty()) {
    return session_.noticed("A saved diff cannot be profiled. Open the kernel, or a saved report of one build.");
  }
  // After a refusal, `submit` says why nothing is profiled.
  session_.may_execute(session_.main_build().toolchain(), KernelSource(session_.source()));
  if (!running()) begin();
}

void Profiler::begin() {
  status_ = ExitStatus::Success;
  error_.reset();
  if (!runner_.running()) return submit();
  // The two would slow each other on the GPU.
  state_ = State::Waiting;
  progress_ = {.phase = "waiting for the run"};
  changed();
}

void Profiler::submit() {
  JobRequest request = session_.request(JobKind::Profile);
  revision_ = session_.revision();
  build_ = &session_.main_build();
  if (const std::optional<std::string> folder = session_.untrusted_folder(request.toolchain, session_.source())) {
    Report refusal{.kind = JobKind::Profile};
    refusal.fail(untrusted(request.toolchain, *folder));
    return finish(std::move(refusal));
  }
  if (holds_allocation(runner_.device())) runner_.stop_answering();
  runner_.add_run_options(request);
  request.full = request.sanitize = false;
  request.profile = {.mode = options_.mode, .metrics = options_.metrics};
  pending_ = {.texts = request.unsaved, .choices = choices_in_use(session_)};
  if (const RecordPointer& baseline = history_.baseline()) {
    request.profile.baseline = kBaselinePath;
    request.unsaved[kBaselinePath] = report_to_json(baseline->report);
    pending_.timed_against = baseline;
  }
  state_ = State::Running;
  progress_ = {.phase = "starting"};
  worker_.submit(std::move(request));
  changed();
}

void Profiler::finish(Report report) {
  state_ = State::Idle;
  status_ = report.status;
  if (const Diagnostic* error = first_error(report)) error_ = *error;
  if (report.profile != nullptr) {
    pending_.report = std::move(report);
    history_.add(std::exchange(pending_, {}));
  }
  changed();
  follow_edit();
}

// A job under way is left to end, since stopping it would cost the warm worker.
void Profiler::follow_edit() {
  if (!follows_edits_ || running() || session_.is_saved_report() || session_.compiling()) return;
  const bool is_new = revision_ != session_.revision() || build_ != &session_.main_build();
  if (is_new && !session_.file().empty() && session_.report().status == ExitStatus::Success) begin();
}

void Profiler::cancel() {
  if (state_ == State::Running) worker_.stop();
  state_ = State::Idle;
  changed();
}

void Profiler::take_device() {
  const std::string& chosen = runner_.device();
  const std::string device = chosen == "cuda" || chosen == "cuda:0" ? "" : chosen;
  if (std::exchange(device_, device) != device) drop_worker();
}

void Profiler::drop_worker() {
  worker_.stop();
  cancel();
}

}  // namespace tilescope::gui
