#include "app/jobs/remote/work_queue.h"

#include <algorithm>
#include <thread>

namespace tilescope::jobs {

WorkQueue::WorkQueue(size_t pieces) : holders_(pieces), unfinished_(pieces) {
  for (size_t piece = 0; piece < pieces; ++piece) waiting_.push_back(piece);
}

std::vector<Diagnostic> WorkQueue::run(size_t lanes, const std::function<void(size_t)>& work) {
  std::vector<Diagnostic> losses;
  std::exception_ptr failure;
  const auto run_lane = [&](size_t lane) {
    try {
      work(lane);
    } catch (const MachineError& error) {
      const std::scoped_lock lock(mutex_);
      const bool is_news = !done_.stop_requested() && std::ranges::count(losses, error.diagnostic()) == 0;
      if (is_news) losses.push_back(error.diagnostic());
      take_back_from(lane);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      failure = std::current_exception();
      done_.request_stop();
    }
  };
  if (unfinished_ > 0) {
    std::vector<std::jthread> threads;
    for (size_t lane = 0; lane < lanes; ++lane) threads.emplace_back(run_lane, lane);
  }
  if (failure) std::rethrow_exception(failure);
  return losses;
}

std::optional<size_t> WorkQueue::take(size_t lane) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, all_done(), [&] { return !waiting_.empty(); });
  return hand_to(lane);
}

std::optional<size_t> WorkQueue::take_if_waiting(size_t lane) {
  const std::scoped_lock lock(mutex_);
  return hand_to(lane);
}

void WorkQueue::finish(size_t piece) {
  const std::scoped_lock lock(mutex_);
  holders_[piece].reset();
  if (--unfinished_ == 0) done_.request_stop();
}

std::optional<size_t> WorkQueue::hand_to(size_t lane) {
  if (waiting_.empty() || done_.stop_requested()) return std::nullopt;
  const size_t piece = waiting_.front();
  waiting_.pop_front();
  holders_[piece] = lane;
  return piece;
}

void WorkQueue::take_back_from(size_t lane) {
  for (size_t piece = 0; piece < holders_.size(); ++piece) {
    if (holders_[piece] != lane) continue;
    holders_[piece].reset();
    waiting_.push_back(piece);
  }
  changed_.notify_all();
}

}  // namespace tilescope::jobs
