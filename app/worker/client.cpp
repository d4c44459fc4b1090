#include "app/worker/client.h"

#include "core/job_watch.h"
#include "core/place.h"

namespace tilescope::worker {
namespace {

using State = ChildProcess::State;

constexpr size_t kMostHeldBytes = size_t{16} * 1024;
constexpr double kLastChanceSeconds = 0.1;
constexpr double kFarewellSeconds = 5;

class Conversation {
 public:
  Conversation(const JobRequest& request, const ClientOptions& options)
      : request_(request), options_(options), watch_(request) {}

  Report run() {
    try {
      // A runner may have to ask for a password.
      ChildProcess child({.argv = options_.worker, .shares_terminal = is_elsewhere(request_.device)});
      child.send(encode_request(request_));
      return follow(child);
    } catch (const MachineError& error) {
      return watch_.failure_report(error);
    }
  }

 private:
  Report follow(ChildProcess& child) {
    while (true) {
      const size_t seen = out_.size();
      const State state = listen(child);
      if (std::optional<Report> report = out_.find('\n', seen) != std::string::npos ? read_messages() : std::nullopt) {
        dismiss(child);
        return std::move(*report);
      }
      if (state == State::TimedOut) {
        release_errors();
        return watch_.overdue_report();
      }
      if (state == State::Ended) return watch_.crash_report(child.wait(), err_);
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

  const JobRequest& request_;
  const ClientOptions& options_;
  JobWatch watch_;
  std::string out_;
  std::string err_;
};

}  // namespace

Report execute_in_worker(const JobRequest& request, const ClientOptions& options) {
  return Conversation(request, options).run();
}

}  // namespace tilescope::worker
