#include "app/worker/server.h"

#include <algorithm>
#include <condition_variable>
#include <cstdio>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "app/jobs/remote/routing.h"
#include "app/worker/channel.h"
#include "compiler/toolchain/nvdisasm_pool.h"
#include "core/place.h"
#include "core/superseded.h"
#include "core/text.h"

namespace tilescope::worker {
namespace {

using Kind = WorkerMessage::Kind;

/// After this long without a job, a GPU of a cluster is given back.
constexpr std::chrono::minutes kIdleAllocation(5);

/// Encodes and writes a compile's listings on a thread of its own, so that the next stage need not wait for a slow
/// reader.
class Outbox {
 public:
  explicit Outbox(Channel& channel) : channel_(channel) {
    std::thread([this] { deliver(); }).detach();
  }

  void post(WorkerMessage message) {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(message));
    changed_.notify_all();
  }

  /// Returns when the message and all before it have been written, and so would outlast a crash.
  void send(const WorkerMessage& message) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return waiting_.empty(); });
    channel_.send(message);
  }

  bool is_idle() {
    const std::scoped_lock lock(mutex_);
    return waiting_.empty();
  }

 private:
  [[noreturn]] void deliver() {
    for (std::unique_lock lock(mutex_);;) {
      changed_.wait(lock, [&] { return !waiting_.empty(); });
      const WorkerMessage& next = waiting_.front();
      lock.unlock();
      if (!is_superseded()) channel_.send(next);
      lock.lock();
      waiting_.pop_front();
      changed_.notify_all();
    }
  }

  Channel& channel_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<WorkerMessage> waiting_;
};

class RequestQueue {
 public:
  void add(std::deque<JobRequest> requests) {
    const std::scoped_lock lock(mutex_);
    for (JobRequest& request : requests) {
      newest_ = std::max(newest_, request.generation);
      waiting_.push_back(std::move(request));
    }
    if (compiling_ && !requests.empty() && *compiling_ < requests.back().generation) set_superseded(true);
    arrived_.notify_one();
  }

  bool stays_empty_for(std::chrono::milliseconds time) {
    std::unique_lock lock(mutex_);
    return !arrived_.wait_for(lock, time, [&] { return !waiting_.empty(); });
  }

  /// Waits for a request, and tells whether a newer one has made it stale.
  std::pair<JobRequest, bool> take() {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [&] { return !waiting_.empty(); });
    JobRequest request = std::move(waiting_.front());
    waiting_.pop_front();
    const bool is_stale = request.generation < newest_ && !waiting_.empty();
    // Other jobs leave something behind for the next, such as the results of a run, or have a GPU at work.
    compiling_ = request.kind == JobKind::Compile ? std::optional(request.generation) : std::nullopt;
    set_superseded(false);
    return {std::move(request), is_stale};
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<JobRequest> waiting_;
  uint64_t newest_ = 0;
  std::optional<uint64_t> compiling_;  ///< The generation of the request taken last, if that was a compile.
};

/// On a thread of its own, so that the end of stdin is seen in the middle of a job.
[[noreturn]] void read_requests(Channel& channel, RequestQueue& queue) {
  for (std::string buffer; channel.receive(buffer);) {
    std::deque<JobRequest> requests;
    while (const std::optional<std::string> line = take_line(buffer)) {
      try {
        if (!trim(*line).empty()) requests.push_back(decode_request(*line));
      } catch (const Failure& failure) {
        WorkerMessage refusal{.kind = Kind::Report, .generation = kEveryGeneration};
        refusal.report.fail(failure);
        channel.send(refusal);
      }
    }
    queue.add(std::move(requests));
  }
  jobs::hang_up();
  quit();
}

void answer(const JobRequest& request, const JobFunction& execute, Outbox& outbox) {
  const uint64_t generation = request.generation;
  const bool is_compile = request.kind == JobKind::Compile;
  const auto pass_on = [&](WorkerMessage message, bool may_wait) {
    if (may_wait) return outbox.post(std::move(message));
    outbox.send(message);
  };
  JobObserver observer;
  observer.progress = [&](const Progress& progress) {
    pass_on({.kind = Kind::Progress, .generation = generation, .progress = progress}, !outbox.is_idle());
  };
  observer.stage = [&](const Listing& stage) {
    pass_on({.kind = Kind::Stage, .generation = generation, .stage = stage}, is_compile);
  };
  observer.draft = [&](const Report& report) {
    WorkerMessage draft{.kind = Kind::Draft, .generation = generation, .report = report};
    draft.report.stages.clear();
    outbox.send(draft);
  };
  WorkerMessage message{.kind = Kind::Report, .generation = generation};
  try {
    message.report = execute(request, observer);
    message.last = must_exit(request, message.report);
    if (!message.last) stop_if_superseded();
  } catch (const Superseded&) {
    message = {.kind = Kind::Skipped, .generation = generation};
  }
  std::fflush(stdout);
  outbox.send(message);
  if (message.last) quit();
}

/// How long to be idle before setting up for the next job, at the cost of half a second of a core; nothing for never.
/// A window numbers its requests, and is busy drawing after the first. A command does not, and mostly has only one.
std::optional<std::chrono::milliseconds> pause_before_restocking(const JobRequest& last, bool was_first) {
  using namespace std::chrono_literals;
  if (last.generation > 0) return was_first ? 300ms : 0ms;
  return was_first ? std::nullopt : std::optional(1000ms);
}

}  // namespace

bool must_exit(const JobRequest& request, const Report& report) {
  // After some errors of the driver's own, too, every later call fails until the process has ended.
  const bool has_faulted = std::ranges::any_of(
      report.diagnostics, [](const Diagnostic& found) { return found.code == "gpu-fault" || found.code == "driver"; });
  return report.status == ExitStatus::Internal || (has_faulted && !is_elsewhere(request.device));
}

void serve(const JobFunction& execute) {
  Channel channel;
  RequestQueue queue;
  channel.send({.kind = Kind::Hello, .protocol = kProtocolVersion, .version = std::string(tilescope_version())});
  std::thread([&] { read_requests(channel, queue); }).detach();
  Outbox outbox(channel);
  for (bool is_first = true;;) {
    const auto [request, is_stale] = queue.take();
    if (is_stale) {
      outbox.send({.kind = Kind::Skipped, .generation = request.generation});
      continue;
    }
    answer(request, execute, outbox);
    const auto pause = pause_before_restocking(request, std::exchange(is_first, false));
    if (pause && (pause->count() == 0 || queue.stays_empty_for(*pause))) toolchain::restock_nvdisasms();
    if (jobs::keeps_allocation() && queue.stays_empty_for(kIdleAllocation)) jobs::hang_up();
  }
}

}  // namespace tilescope::worker
