#pragma once

#include <memory>
#include <optional>
#include <string>

#include "app/gui/models/alignment.h"
#include "app/gui/models/draft_store.h"
#include "app/gui/models/runner.h"

class QTimer;

namespace tilescope::gui {

/// A copy of a build's PTX for the user to edit. Each edit is assembled and held against the unedited PTX, and can be
/// run on a GPU in the build's place. Edits are kept on disk for the opened file until they are discarded.
class Experiment {
 public:
  Experiment(Session& session, Runner& runner, const std::string& worker_program);
  ~Experiment();

  /// The open file's kept edits are fetched once it is active.
  void set_active(bool active);
  /// "" if an experiment can start from that build.
  std::string why_cannot_start(const Build& build) const;
  /// Both drop the edits.
  void start(const Build& build);
  void discard();

  /// Null while there is no experiment.
  const Report* origin() const { return origin_.get(); }
  bool opening() const { return fetching_ || starter_.busy(); }
  /// Of the text, as diagnostics and the SASS name it.
  std::string path() const { return DraftStore::text_path(file_); }
  const std::string& text() const { return text_; }
  void edit(std::string text);
  bool edited() const { return origin_ != nullptr && text_ != original_text_; }
  /// Whether it holds edits that the user has not saved elsewhere.
  bool unsaved() const { return edited() && text_ != saved_text_; }
  /// Writes the PTX, and beside it a launch file under a free name. Returns what to tell the user. Throws InputError.
  std::string save_as(const std::string& path);

  bool assembling() const { return assembling_; }
  /// Reports without their stages: on the unedited PTX, and on the newest text that was assembled.
  const std::optional<Report>& before() const { return before_; }
  const std::optional<Report>& after() const { return after_; }
  /// Their SASS, as of the last text that ptxas took.
  const std::shared_ptr<const Alignment>& alignment() const { return alignment_; }

  /// "" if the text can be run.
  std::string why_cannot_run() const;
  void run();
  void cancel();
  bool running() const { return run_state_ != RunState::Idle; }
  const std::string& phase() const { return phase_; }
  /// The newest run, which is always one of edited code on a GPU, or a refusal.
  const std::optional<Report>& result() const { return result_; }
  bool result_is_stale() const { return result_stale_; }
  /// Of the unedited PTX on the same device, once a run has had a time to compare with it.
  std::optional<double> time_before_us() const { return time_before_us_; }

  bool busy() const;

  Signal<> replaced;  ///< Another text, or none.
  Signal<> changed;

 private:
  enum class RunState { Idle, Assembling, Edited, Unedited };

  void fetch_if_due();
  void take(Draft draft, std::string original_text);
  void keep_edits();
  void assemble();
  void take_assembly(Report& report);
  void launch(RunState which);
  void take_run(Report& report);
  void refuse_run(const Failure& failure);

  Session& session_;
  Runner& runner_;
  bool active_ = false;
  std::string file_;  ///< The opened one that the experiment belongs to.
  bool fetching_ = false;
  uint64_t fetches_ = 0;
  bool unkept_ = false;

  std::shared_ptr<const Report> origin_;
  std::string original_text_;
  std::string text_;
  std::string saved_text_;

  std::unique_ptr<QTimer> debounce_;
  bool assembling_ = false;
  bool awaited_ = false;  ///< The assembler's job is about the present text, or the unedited one.
  std::optional<Report> before_;
  std::optional<Report> after_;
  std::shared_ptr<const std::vector<Listing>> stages_before_;
  std::shared_ptr<const std::vector<Listing>> stages_after_;
  std::shared_ptr<const Alignment> alignment_;

  RunState run_state_ = RunState::Idle;
  std::string phase_;
  JobRequest run_request_;
  std::optional<Report> result_;
  bool result_stale_ = false;
  std::optional<double> time_before_us_;

  WorkerClient assembler_;
  WorkerClient device_;
  DraftStore store_;
  Background starter_;
  Background aligner_;
  Background packer_;
};

}  // namespace tilescope::gui
