#include "app/jobs/comparing/workers.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <cstdio>
#include <list>
#include <memory>
#include <utility>

#include "core/job_watch.h"
#include "core/paths.h"

namespace tilescope::jobs {

struct Worker {
  std::string front_end;
  ChildProcess process{{.argv = {paths::executable(), "worker"}}};
  std::string out;
  std::string err;

  void release_errors() {
    std::fwrite(err.data(), 1, err.size(), stderr);
    err.clear();
  }
};

namespace {

using State = ChildProcess::State;

/// Each may hold a Python with a compiler loaded: some hundred megabytes.
constexpr size_t kMostWorkers = 8;
constexpr double kTurnSeconds = 0.004;
constexpr double kLastChanceSeconds = 0.1;
constexpr size_t kMostHeldBytes = size_t{16} * 1024;

/// The most recently used last.
std::vector<std::unique_ptr<Worker>>& idle_workers() {
  static std::vector<std::unique_ptr<Worker>> workers;
  return workers;
}

std::unique_ptr<Worker> take_worker(const JobRequest& request) {
  const std::string front_end = request.toolchain.substr(0, request.toolchain.find("+ptxas"));
  std::vector<std::unique_ptr<Worker>>& idle = idle_workers();
  for (size_t i = idle.size(); i-- > 0 && request.kind == JobKind::Compile;) {
    if (idle[i]->front_end != front_end) continue;
    std::unique_ptr<Worker> worker = std::move(idle[i]);
    idle.erase(idle.begin() + i);
    // Only a living worker makes us wait.
    if (worker->process.pump(worker->out, worker->err, deadline_in(0)) == State::TimedOut) return worker;
  }
  auto worker = std::make_unique<Worker>();
  worker->front_end = front_end;
  return worker;
}

void keep_worker(std::unique_ptr<Worker> worker) {
  std::vector<std::unique_ptr<Worker>>& idle = idle_workers();
  if (idle.size() == kMostWorkers) idle.erase(idle.begin());
  idle.push_back(std::move(worker));
}

/// One job under way.
class Errand {
 public:
  Errand(size_t index, const JobRequest& request, std::unique_ptr<Worker> worker)
      : index_(index), keeps_worker_(request.kind == JobKind::Compile), watch_(request), worker_(std::move(worker)) {
    worker_->process.send(encode_request(request));
  }

  size_t index() const { return index_; }
  /// After the report: the worker, if it is fit for another job.
  std::unique_ptr<Worker> take_back_worker() { return is_reusable_ ? std::move(worker_) : nullptr; }
  Report abandon(const Failure& failure) const { return watch_.failure_report(failure); }
  /// What the worker has begun since the last call, if anything.
  std::optional<Progress> take_progress() { return std::exchange(progress_, std::nullopt); }

  /// Listens for a moment. Returns the report once there is one.
  std::optional<Report> listen() {
    // If we were suspended, the deadline may have passed with the answer waiting in the pipe.
    const bool was_overdue = is_overdue();
    const Deadline turn = deadline_in(was_overdue ? kLastChanceSeconds : kTurnSeconds);
    State state = State::Running;
    const size_t unread = worker_->out.size();
    while (state == State::Running) {
      const size_t seen = worker_->out.size();
      state = worker_->process.pump(worker_->out, worker_->err, turn);
      if (worker_->out.find('\n', seen) == std::string::npos) continue;
      if (std::optional<Report> report = read_messages()) return report;
    }
    if (state == State::Ended) return watch_.crash_report(worker_->process.wait(), worker_->err);
    // The end of stderr is held back because, if the worker dies, it belongs in the report.
    if (worker_->err.size() > kMostHeldBytes) worker_->release_errors();
    if (was_overdue && is_overdue() && worker_->out.size() == unread) return watch_.overdue_report();
    return std::nullopt;
  }

 private:
  bool is_overdue() const { return watch_.deadline() && *watch_.deadline() < std::chrono::steady_clock::now(); }

  std::optional<Report> read_messages() {
    while (const std::optional<std::string> line = take_line(worker_->out)) {
      std::optional<WorkerMessage> message = decode_message(*line);
      if (!message) continue;
      if (message->kind == WorkerMessage::Kind::Progress) progress_ = message->progress;
      const bool exits = message->last;
      if (std::optional<Report> report = watch_.observe(std::move(*message))) {
        worker_->release_errors();
        is_reusable_ = keeps_worker_ && !exits;
        return report;
      }
    }
    return std::nullopt;
  }

  size_t index_;
  bool keeps_worker_;
  bool is_reusable_ = false;
  JobWatch watch_;
  std::unique_ptr<Worker> worker_;
  std::optional<Progress> progress_;
};

}  // namespace

size_t allowed_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? std::max(CPU_COUNT(&allowed), 1) : 1;
}

WarmWorker::WarmWorker() = default;
WarmWorker::~WarmWorker() = default;

Report WarmWorker::compile(const JobRequest& request, double seconds) {
  const Deadline deadline = seconds > 0 ? deadline_in(seconds) : std::nullopt;
  Errand errand(0, request, worker_ ? std::move(worker_) : std::make_unique<Worker>());
  while (!deadline || std::chrono::steady_clock::now() < *deadline) {
    if (std::optional<Report> report = errand.listen()) {
      worker_ = errand.take_back_worker();
      return std::move(*report);
    }
  }
  const std::string phase = errand.take_progress().value_or(Progress{"starting"}).phase;
  return errand.abandon(InputError(
      "limit", fmt::format("gave up after {:g} s, while {}; allow more with --timeout SECONDS", seconds, phase),
      {request.file}));
}

std::vector<Report> execute_apart(const std::vector<SideJob>& jobs, const JobObserver& observer) {
  std::vector<Report> reports(jobs.size());
  std::list<Errand> errands;
  const size_t at_once = std::min(allowed_cores(), kMostWorkers);
  for (size_t started = 0; started < jobs.size() || !errands.empty();) {
    for (; started < jobs.size() && errands.size() < at_once; ++started) {
      try {
        errands.emplace_back(started, jobs[started].request, take_worker(jobs[started].request));
      } catch (const MachineError& error) {
        reports[started].fail(error);
      }
    }
    for (auto errand = errands.begin(); errand != errands.end();) {
      std::optional<Report> report = errand->listen();
      // The deadline of a kernel is not passed on: it is ours to keep, by killing only that side's worker.
      if (const std::optional<Progress> progress = errand->take_progress()) {
        const std::string& label = jobs[errand->index()].label;
        const double done = static_cast<double>(started - errands.size()) / static_cast<double>(jobs.size());
        observer.progress({.phase = (label.empty() ? "" : label + ": ") + progress->phase,
                           .fraction = jobs.size() > 2 ? done : progress->fraction});
      }
      if (std::unique_ptr<Worker> worker = errand->take_back_worker()) keep_worker(std::move(worker));
      if (report) reports[errand->index()] = std::move(*report);
      errand = report ? errands.erase(errand) : std::next(errand);
    }
  }
  return reports;
}

}  // namespace tilescope::jobs
