#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/gui/models/alignment.h"
#include "app/gui/models/background.h"
#include "app/gui/models/runner.h"
#include "core/diff/comparison_text.h"

class QTimer;

namespace tilescope::gui {

/// Two sides of a diff, compared in full.
struct PairDiff {
  std::array<int, 2> sides;  ///< Indexes of variants.
  std::array<std::string, 2> labels;
  std::vector<SummaryRow> summary;
  std::vector<SourceChange> source_changes;
  std::vector<std::shared_ptr<const Alignment>> stages;
  bool same_final_code = false;
};

/// The diff of two or more builds of a session's file. While it is active it follows the edits, in a worker of its own.
class Comparer {
 public:
  Comparer(Session& session, const Runner& runner, const std::string& worker_program);
  ~Comparer();

  /// As the user has set them: an empty field follows the session, and there are no labels.
  const std::vector<Side>& sides() const { return sides_; }
  /// Asks for trust where that is needed, and remembers the sides that would suit any file of the language.
  void choose_sides(std::vector<Side> sides);
  /// Asks nothing and remembers nothing.
  void set_sides(std::vector<Side> sides);
  /// The open file is a saved diff, whose sides are what they are.
  bool is_saved() const;
  KernelSource source_of(const Side& side) const;
  /// The toolchain that would build a side; "" for a saved report.
  std::string toolchain_of(const Side& side) const;

  void set_active(bool active);
  bool busy() const { return compiling_ || aligner_.busy(); }
  const std::string& phase() const { return phase_; }
  /// The first side that would execute code that is not trusted. While there is one, nothing is compared.
  const Side* untrusted_side() const;

  /// The newest job's, or the saved one; null before the first.
  const std::shared_ptr<const Report>& report() const { return report_; }
  /// The chosen pair as it last compiled, or null. It is stale if the newest job did not build both.
  const std::shared_ptr<const PairDiff>& pair() const { return pair_; }
  bool stale() const { return stale_; }
  void choose_pair(int left, int right);

  /// Runs all the sides on the same inputs, once they have compiled.
  void run();
  void cancel_run();
  /// The next change starts it again.
  void cancel_compile();
  bool running() const { return run_state_ != RunState::Idle; }
  /// The newest run of these sides, or null.
  const std::shared_ptr<const Report>& run_report() const { return run_report_; }
  bool run_stale() const { return run_revision_ != session_.revision(); }

  Signal<> sides_changed;
  Signal<> state_changed;
  Signal<> report_changed;
  Signal<> pair_changed;
  Signal<> run_changed;

 private:
  enum class RunState { Idle, Compiling, Asking, Running };

  void restore_sides();
  void forget_results();
  void compile_after(int delay_ms);
  JobRequest request() const;
  void submit();
  void take_report(std::shared_ptr<const Report> report);
  void align_pair();
  void submit_run();
  void finish_run(Report report);

  Session& session_;
  const Runner& runner_;
  WorkerClient worker_;
  WorkerClient device_worker_;
  std::unique_ptr<QTimer> debounce_;
  Background aligner_;

  std::vector<Side> sides_;
  std::vector<Side> built_sides_;  ///< As the newest job had them.
  bool active_ = false;
  bool behind_ = true;
  bool compiling_ = false;
  std::string phase_;
  std::shared_ptr<const Report> report_;
  std::optional<std::array<int, 2>> chosen_pair_;
  std::shared_ptr<const PairDiff> pair_;
  bool stale_ = false;

  RunState run_state_ = RunState::Idle;
  std::shared_ptr<const Report> run_report_;
  uint64_t run_revision_ = 0;
};

/// The settings of a side, as "A=1; B=2", and back. Throws InputError for a part that is not NAME=EXPR.
std::string settings_text(const std::vector<std::string>& sets);
std::vector<std::string> parse_settings(const std::string& text);

/// A copy of `model` for each value of "NAME=A,B,...". Commas inside brackets divide nothing. Throws InputError.
std::vector<Side> varied_sides(const Side& model, const std::string& variation);

}  // namespace tilescope::gui
