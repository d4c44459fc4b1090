#pragma once

#include <optional>
#include <string>

#include "app/gui/models/runner.h"
#include "core/tuning/tuning.h"

namespace tilescope::gui {

/// Searches the configurations of a session's launch, on the runner's device, and holds which result is on show.
class Tuner {
 public:
  Tuner(Session& session, Runner& runner, const std::string& worker_program);

  /// Waits for the compile under way, and may ask for trust.
  void start(TuneOptions options);
  /// Keeps what has been found. Another start goes on from there.
  void cancel();

  bool running() const { return state_ != State::Idle; }
  const Progress& progress() const { return progress_; }
  /// As far as the search has come.
  const Report& report() const { return report_; }
  /// Whether the documents or the choices have changed since it began.
  bool stale() const { return ranking() != nullptr && revision_ != session_.revision(); }

  /// These three are null while there is none.
  const Tuning* tuning() const { return report_.tuning.get(); }
  const Ranking* ranking() const;
  const Candidate* candidate() const;
  size_t ranking_index() const { return ranking_; }
  /// The one that was chosen, else the best.
  std::optional<size_t> candidate_index() const;
  void choose_ranking(size_t index);
  void choose_candidate(size_t index);

  Signal<> changed;          ///< Started, progressed, ended or went stale.
  Signal<> results_changed;  ///< Or another ranking is on show.
  Signal<> candidate_chosen;

 private:
  enum class State { Idle, Compiling, Running };

  void submit();
  void take(Report report);
  void finish(Report report);

  Session& session_;
  Runner& runner_;
  WorkerClient worker_;
  TuneOptions options_;
  State state_ = State::Idle;
  Progress progress_;
  Report report_;
  uint64_t revision_ = 0;
  size_t ranking_ = 0;
  std::optional<size_t> chosen_;
};

}  // namespace tilescope::gui
