#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/jobs/running/check.h"
#include "core/report.h"

namespace tilescope::jobs {

struct SavedBuild {
  Report report;
  std::optional<ir::Kernel> kernel;
};

/// What the candidates of one ranking share: the inputs, the expected values, and the interpretations that the
/// tolerances come from. The anchor is the build whose launch sets all that, usually the launch as written.
class Problem {
 public:
  /// Fills the inputs.
  Problem(SavedBuild anchor, const JobRequest& request);
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;

  SavedBuild& anchor() { return anchor_; }
  Evidence& evidence() { return evidence_; }
  bool has_user_reference() const;
  /// What the expected values are, in words.
  std::string reference;

  /// Computes the user's reference, if there is one, while `meanwhile` runs on this thread.
  void compute_reference(const std::function<void()>& meanwhile);
  /// Makes the anchor's results the expected values. Throws if `findings`, which are about those, hold an error.
  void expect_anchor(const TensorSet& results, const std::vector<Diagnostic>& findings);

  /// Interprets a build for about that long at each precision. From now on the tolerances are those of its source.
  void interpret(const SavedBuild& build, double seconds, const JobObserver& observer);
  void forget_interpretations();
  /// What the interpreter's own checks found.
  std::vector<Diagnostic> interpreter_findings() const;

  /// Judges the GPU's results if there are any, else the interpreter's.
  Assessment assess(const JobObserver& observer);

 private:
  bool may_be_near_ties(const Assessment& assessment) const;

  SavedBuild anchor_;
  std::string python_;
  bool is_full_;
  Evidence evidence_;
  SavedBuild interpreted_;
};

/// Fills the report of a trial from what was found.
void conclude_trial(const Assessment& assessment, std::vector<Diagnostic> findings, Report& report);

}  // namespace tilescope::jobs
