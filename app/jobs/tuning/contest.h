#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/report.h"
#include "core/tuning/tuning.h"

// The rules of one ranking. They know nothing of threads, workers or GPUs.

namespace tilescope::jobs {

/// What a failed build, or a trial, says about the candidate.
void take_outcome(const Report& report, Candidate& candidate);

/// Who is built, tried and timed next.
class Contest {
 public:
  explicit Contest(Ranking start);

  /// Twins get their results here.
  Ranking ranking;

  std::optional<size_t> take_unbuilt();
  /// Candidates with the same `code` are tried once. With none, the candidate has its outcome already.
  void set_built(size_t index, std::string code);
  /// The first candidate that has code, once those before it are known to have none.
  std::optional<size_t> first_built() const;

  /// The launch as written goes first, so that the others have a time to beat.
  std::optional<size_t> take_untried();
  /// For when the device was lost, rather than the candidate at fault.
  void put_back(size_t index);
  void set_tried(size_t index);
  size_t count_done() const;
  bool all_done() const { return count_done() == states_.size(); }

  /// The shortest time so far.
  std::optional<double> best_us() const;
  /// Points each candidate at the first with its code. Call it when all are done.
  void mark_twins();

 private:
  enum class State { Unbuilt, Building, Built, Trying, Done };

  std::vector<State> states_;
  std::vector<std::string> codes_;
};

/// The last steps of TrialOptions, on those candidates.
using FinalStep = std::function<Report(TrialOptions::Step, const std::vector<size_t>&)>;

/// Times the few that could still win in turns, and checks the fastest thoroughly, then the next, until one holds.
/// The launch as written is timed with them, so that the gain over it is fair.
void hold_finals(Ranking& ranking, const FinalStep& step);

}  // namespace tilescope::jobs
