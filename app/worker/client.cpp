#include "app/worker/client.h"

#include <algorithm>
#include <array>
#include <csignal>

#include "core/job_watch.h"
#include "core/text.h"

namespace tilescope::worker {
namespace {

using State = ChildProcess::State;

/// More than this before the worker's greeting is not a login banner.
constexpr size_t kMostBannerBytes = size_t{256} * 1024;
constexpr size_t kMostHeldBytes = size_t{16} * 1024;
constexpr double kLastChanceSeconds = 0.1;
constexpr double kFarewellSeconds = 5;
constexpr size_t kRunnerLines = 8;

/// Whether the worker itself crashed. A shell or srun passes its signal on as 128 + N.
bool looks_like_crash(const ProcessExit& exit) {
  constexpr std::array kFaults{SIGSEGV, SIGABRT, SIGILL, SIGBUS, SIGFPE, SIGTRAP};
  return std::ranges::count(kFaults, exit.signal != 0 ? exit.signal : exit.code - 128) > 0;
}

class Conversation {
 public:
  Conversation(const JobRequest& request, const ClientOptions& options)
      : request_(request), options_(options), watch_(request) {}

  Report run() {
    Command command{.argv = options_.runner, .shares_terminal = has_runner()};
    command.argv.insert(command.argv.end(), options_.worker.begin(), options_.worker.end());
    try {
      ChildProcess child(command);
      child.send(encode_request(request_));
      return follow(child);
    } catch (const MachineError& error) {
      if (!has_runner()) return watch_.failure_report(error);
      return watch_.failure_report(MachineError("runner", std::string(error.what()) + "; check --runner"));
    }
  }

 private:
  bool has_runner() const { return !options_.runner.empty(); }

  Report follow(ChildProcess& child) {
    while (true) {
      const size_t seen = out_.size();
      const State state = listen(child);
      if (!greeted_) banner_bytes_ += out_.size() - seen;
      if (std::optional<Report> report = out_.find('\n', seen) != std::string::npos ? read_messages() : std::nullopt) {
        dismiss(child);
        return std::move(*report);
      }
      if (state == State::TimedOut) {
        release_errors();
        return watch_.overdue_report();
      }
      if (state == State::Ended) return explain_end(child.wait());
      if (!greeted_ && banner_bytes_ > kMostBannerBytes) return runner_failure("printed something else");
      if (err_.size() > kMostHeldBytes) release_errors();
    }
  }

  State listen(ChildProcess& child) {
    const size_t seen = out_.size();
    const State state = child.pump(out_, err_, watch_.deadline());
    if (state != State::TimedOut) return state;
    // If we were suspended, the deadline may have passed with the worker's answer waiting in the pipe.
    child.pump(out_, err_, deadline_in(kLastChanceSeconds));
    return out_.size() > seen ? State::Running : State::TimedOut;
  }

  std::optional<Report> read_messages() {
    while (const std::optional<std::string> line = take_line(out_)) {
      std::optional<WorkerMessage> message = decode_message(*line);
      if (!message) continue;
      greeted_ = true;
      if (message->kind == WorkerMessage::Kind::Progress) options_.progress(message->progress);
      if (std::optional<Report> report = watch_.observe(std::move(*message))) return report;
    }
    return std::nullopt;
  }

  /// The end of stderr is held back because, if the worker dies, it belongs in the report.
  void release_errors() {
    if (!err_.empty()) options_.print(err_);
    err_.clear();
  }

  /// Lets the worker and its runner end by themselves, so that a job step or a connection is closed properly.
  void dismiss(ChildProcess& child) {
    child.close_input();
    const Deadline deadline = deadline_in(kFarewellSeconds);
    while (child.pump(out_, err_, deadline) == State::Running) out_.clear();
    release_errors();
  }

  Report explain_end(const ProcessExit& exit) const {
    if (has_runner() && (!greeted_ || !looks_like_crash(exit))) return runner_failure(exit.describe());
    return watch_.crash_report(exit, err_);
  }

  Report runner_failure(const std::string& what) const {
    std::string message = "the runner `" + join(options_.runner, " ") + "` " + what;
    message += greeted_ ? " before the job was done; check the connection and any time or memory limit"
                        : " instead of starting the worker; check that it can run `" + join(options_.worker, " ") + "`";
    if (const std::string tail = last_lines(err_, kRunnerLines); !tail.empty()) message += "\n" + tail;
    return watch_.failure_report(MachineError("runner", message));
  }

  const JobRequest& request_;
  const ClientOptions& options_;
  JobWatch watch_;
  std::string out_;
  std::string err_;
  size_t banner_bytes_ = 0;
  bool greeted_ = false;
};

}  // namespace

Report execute_in_worker(const JobRequest& request, const ClientOptions& options) {
  return Conversation(request, options).run();
}

}  // namespace tilescope::worker
