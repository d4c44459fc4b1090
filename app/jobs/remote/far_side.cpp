#include "app/jobs/remote/far_side.h"

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <thread>

#include "app/jobs/scan_kernel.h"
#include "core/paths.h"

namespace tilescope::jobs {
namespace {

/// Not every cluster confines a task to the cores that it was given.
size_t granted_cores() {
  for (const char* name : {"SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"}) {
    const size_t granted = std::strtoul(paths::environment(name).value_or("").c_str(), nullptr, 10);
    if (granted > 0) return std::min(granted, allowed_cores());
  }
  return allowed_cores();
}

std::string failure_line(const std::exception& error) {
  return link_line("failed", to_json(std::string(error.what())));
}

}  // namespace

/// Builds the kernels of a scan on all cores.
class ScanPool {
 public:
  explicit ScanPool(const std::function<void(const std::string&)>& send) : send_(send) {
    while (threads_.size() < granted_cores())
      threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }

  void add(ScanOrder order) {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(order));
    arrived_.notify_one();
  }

 private:
  void work(const std::stop_token& stop) {
    WarmWorker worker;
    for (std::unique_lock lock(mutex_); arrived_.wait(lock, stop, [&] { return !waiting_.empty(); }); lock.lock()) {
      const ScanOrder order = std::move(waiting_.front());
      waiting_.pop_front();
      lock.unlock();
      try {
        send_(link_line("scan", to_json(build(order, worker))));
      } catch (const std::exception& error) {
        send_(failure_line(error));
      }
    }
  }

  /// When a job is cancelled its processes die one by one, and the first to go must not fail a kernel.
  static ScanOutcome build(const ScanOrder& order, WarmWorker& worker) {
    ScanOutcome outcome = scan_kernel(order, worker);
    if (to_json(outcome).find("killed by signal") == std::string::npos) return outcome;
    std::this_thread::sleep_for(std::chrono::seconds(1));
    return scan_kernel(order, worker);
  }

  const std::function<void(const std::string&)>& send_;
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::deque<ScanOrder> waiting_;
  std::vector<std::jthread> threads_;
};

FarSide::FarSide(std::function<void(const std::string&)> send) : send_(std::move(send)) {}

FarSide::~FarSide() = default;

void FarSide::answer(const LinkLine& question) {
  try {
    if (question.verb != "scan") return send_(link_line(question.verb, answer_to(question)));
    if (scans_ == nullptr) scans_ = std::make_unique<ScanPool>(send_);
    scans_->add(from_json<ScanOrder>(question.body));
  } catch (const std::exception& error) {
    send_(failure_line(error));
  }
}

std::string FarSide::answer_to(const LinkLine& question) {
  const auto& [verb, body] = question;
  if (verb == "gpus") return to_json(profiler::list_devices());
  if (verb == "cores") return to_json(granted_cores());
  if (verb == "offer") return to_json(files_.offer(from_json<std::vector<FileEntry>>(body)));
  if (verb == "scratch") return to_json(files_.new_scratch());
  if (verb == "fetch") return to_json(files_.fetch(from_json<FilePiece>(body)));
  if (verb != "piece") throw InputError("usage", "the worker was asked for '" + verb + "', which it does not know");
  files_.receive(from_json<FilePiece>(body));
  return to_json(true);
}

}  // namespace tilescope::jobs
