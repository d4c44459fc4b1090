#include "core/job_watch.h"

#include <fmt/core.h>

#include <csignal>

namespace tilescope {
namespace {

/// No phase of a compile comes near this, except on a kernel far too large to be useful.
constexpr int kCompilePhaseSeconds = 300;
constexpr size_t kErrorLines = 12;

/// The kernel's own line if a stage has told it, else just the file.
SourcePosition kernel_position(const Report& partial, const JobRequest& request) {
  const Listing* tile = partial.stage("tile");
  const bool is_known = tile != nullptr && !tile->lines.empty() && tile->lines.front().source.line != 0;
  return is_known ? tile->lines.front().source : SourcePosition{request.file};
}

}  // namespace

JobWatch::JobWatch(JobRequest request) : request_(std::move(request)) { partial_.kind = request_.kind; }

std::optional<Report> JobWatch::observe(WorkerMessage message) {
  using Kind = WorkerMessage::Kind;
  if (message.kind == Kind::Hello && message.protocol != kProtocolVersion) {
    return failure_report(MachineError(
        "worker-version", fmt::format("the worker is Tilescope {} (protocol {}) and this is {} (protocol {}); use the "
                                      "same version on both sides",
                                      message.version, message.protocol, tilescope_version(), kProtocolVersion)));
  }
  if (message.kind == Kind::Hello) return std::nullopt;
  if (message.generation != request_.generation && message.generation != kEveryGeneration) return std::nullopt;

  deadline_.reset();
  if (message.kind == Kind::Report) {
    message.report.kind = request_.kind;
    return std::move(message.report);
  }
  if (message.kind == Kind::Skipped) return std::nullopt;
  if (message.kind == Kind::Stage) {
    partial_.stages.push_back(std::move(message.stage));
    progress_.kernel_deadline_seconds.reset();
  } else if (message.kind == Kind::Draft) {
    message.report.stages = std::move(partial_.stages);
    partial_ = std::move(message.report);
  } else {
    progress_ = std::move(message.progress);
  }
  if (progress_.kernel_deadline_seconds) {
    if (request_.timeout_seconds > 0) deadline_ = deadline_in(*progress_.kernel_deadline_seconds);
  } else if (request_.kind == JobKind::Compile) {
    deadline_ = deadline_in(kCompilePhaseSeconds);
  }
  return std::nullopt;
}

Report JobWatch::overdue_report() const {
  const SourcePosition position = kernel_position(partial_, request_);
  if (!progress_.kernel_deadline_seconds) {
    return failure_report(InputError("limit",
                                     fmt::format("gave up after {} s of {}; use smaller tiles, or unroll less",
                                                 kCompilePhaseSeconds, progress_.phase),
                                     position));
  }
  const std::string message = fmt::format(
      "the kernel did not finish within {:g} s and was stopped; look for a loop that never ends (a run with --device "
      "cpu can point to it), or allow more with --timeout SECONDS",
      request_.timeout_seconds);
  Report report = failure_report({ExitStatus::CheckFailed, {Severity::Error, "timeout", message, position}});
  report.run = RunResult{.verdict = Verdict::Fail,
                         .summary = "the kernel did not finish",
                         .device = request_.device.empty() || request_.device == "cuda" ? "cuda:0" : request_.device,
                         .seed = request_.seed};
  return report;
}

Report JobWatch::crash_report(const ProcessExit& exit, std::string_view errors) const {
  std::string message = "the worker " + exit.describe();
  if (!progress_.phase.empty()) message += " while " + progress_.phase;
  if (exit.signal == SIGKILL) message += ", as happens when the machine runs out of memory";
  InternalError error(message);
  if (const std::string tail = last_lines(errors, kErrorLines); !tail.empty()) {
    error.diagnostic().message += ". Its last words:\n" + tail;
  }
  error.diagnostic().position = kernel_position(partial_, request_);
  return failure_report(error);
}

Report JobWatch::failure_report(const Failure& failure) const {
  Report report = partial_;
  report.fail(failure);
  return report;
}

}  // namespace tilescope
