#include "app/worker/server.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <cstdio>
#include <deque>
#include <mutex>
#include <thread>

#include "core/job_protocol.h"
#include "core/text.h"

namespace tilescope::worker {
namespace {

using Kind = WorkerMessage::Kind;

/// Runs no destructors: a job may be under way on another thread, and a GPU driver may never return from its own.
[[noreturn]] void quit() { _exit(0); }

/// The real stdin and stdout, out of the reach of libraries, kernels that print, and child processes.
class Channel {
 public:
  Channel() : input_(private_copy(STDIN_FILENO)), output_(private_copy(STDOUT_FILENO)) {
    const int null = open("/dev/null", O_RDWR);
    dup2(null, STDIN_FILENO);
    if (dup2(STDERR_FILENO, STDOUT_FILENO) < 0) dup2(null, STDOUT_FILENO);
    if (null > STDERR_FILENO) close(null);
  }

  void send(const WorkerMessage& message) {
    const std::string line = encode_message(message);
    const std::scoped_lock lock(sending_);
    for (std::string_view rest = line; !rest.empty();) {
      const ssize_t written = write(output_, rest.data(), rest.size());
      if (written < 0 && errno != EINTR) quit();
      if (written > 0) rest.remove_prefix(written);
    }
  }

  /// Appends what comes next. Returns false at the end of the input.
  bool receive(std::string& buffer) const {
    std::array<char, 65536> chunk;
    const ssize_t count = read(input_, chunk.data(), chunk.size());
    if (count > 0) buffer.append(chunk.data(), count);
    return count > 0 || (count < 0 && errno == EINTR);
  }

 private:
  static int private_copy(int descriptor) { return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); }

  int input_;
  int output_;
  std::mutex sending_;
};

class RequestQueue {
 public:
  void add(std::deque<JobRequest> requests) {
    const std::scoped_lock lock(mutex_);
    for (JobRequest& request : requests) {
      newest_ = std::max(newest_, request.generation);
      waiting_.push_back(std::move(request));
    }
    arrived_.notify_one();
  }

  /// Waits for a request, and tells whether a newer one has made it stale.
  std::pair<JobRequest, bool> take() {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [&] { return !waiting_.empty(); });
    JobRequest request = std::move(waiting_.front());
    waiting_.pop_front();
    const bool is_stale = request.generation < newest_ && !waiting_.empty();
    return {std::move(request), is_stale};
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<JobRequest> waiting_;
  uint64_t newest_ = 0;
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
  quit();
}

/// A fault poisons the CUDA context for the life of the process, and after a bug of ours nothing can be trusted.
bool must_exit(const Report& report) {
  return report.status == ExitStatus::Internal ||
         std::ranges::count(report.diagnostics, "gpu-fault", &Diagnostic::code) > 0;
}

void answer(const JobRequest& request, const JobFunction& execute, Channel& channel) {
  const uint64_t generation = request.generation;
  JobObserver observer;
  observer.progress = [&](const Progress& progress) {
    channel.send({.kind = Kind::Progress, .generation = generation, .progress = progress});
  };
  observer.stage = [&](const Listing& stage) {
    channel.send({.kind = Kind::Stage, .generation = generation, .stage = stage});
  };
  observer.draft = [&](const Report& report) {
    WorkerMessage draft{.kind = Kind::Draft, .generation = generation, .report = report};
    draft.report.stages.clear();
    channel.send(draft);
  };
  WorkerMessage message{.kind = Kind::Report, .generation = generation, .report = execute(request, observer)};
  message.last = must_exit(message.report);
  std::fflush(stdout);
  channel.send(message);
  if (message.last) quit();
}

}  // namespace

void serve(const JobFunction& execute) {
  Channel channel;
  RequestQueue queue;
  channel.send({.kind = Kind::Hello, .protocol = kProtocolVersion, .version = std::string(tilescope_version())});
  std::thread([&] { read_requests(channel, queue); }).detach();
  while (true) {
    const auto [request, is_stale] = queue.take();
    if (is_stale) {
      channel.send({.kind = Kind::Skipped, .generation = request.generation});
    } else {
      answer(request, execute, channel);
    }
  }
}

}  // namespace tilescope::worker
