#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "core/diagnostic.h"

namespace tilescope::jobs {

/// Numbered pieces of work for lanes, such as runners, that may come late or drop out.
class WorkQueue {
 public:
  explicit WorkQueue(size_t pieces);

  /// Calls `work` for each lane on a thread of its own. A lane that throws MachineError drops out, and what it had
  /// taken goes to the others; those errors are returned. Any other exception stops all, and is thrown again here.
  std::vector<Diagnostic> run(size_t lanes, const std::function<void(size_t lane)>& work);

  /// Waits while the rest is with other lanes, which may yet drop out. Gives nothing once all is finished.
  std::optional<size_t> take(size_t lane);
  std::optional<size_t> take_if_waiting(size_t lane);
  void finish(size_t piece);

  /// Tells a lane that is still connecting that it is not needed.
  std::stop_token all_done() const { return done_.get_token(); }

 private:
  std::optional<size_t> hand_to(size_t lane);
  void take_back_from(size_t lane);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<size_t> waiting_;
  std::vector<std::optional<size_t>> holders_;
  size_t unfinished_;
  std::stop_source done_;
};

}  // namespace tilescope::jobs
