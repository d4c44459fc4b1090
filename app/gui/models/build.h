#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/gui/models/kernel_source.h"
#include "app/gui/models/worker_client.h"

class QTimer;

namespace tilescope::gui {

class Session;

/// The newest listing of one stage, which outlives a failed compile.
struct StageOutput {
  Listing listing;
  uint64_t revision = 0;
  Texts texts;  ///< The documents as they were then, which its line numbers refer to.
};

struct PassOutputs {
  std::vector<PassOutput> passes;
  uint64_t revision = 0;
  Texts texts;
};

/// What one toolchain makes of a session's file. It has a worker of its own, so a slow toolchain delays no other.
/// The session says when to compile, and announces the results.
class Build {
 public:
  Build(Session& session, const std::string& worker_program, std::string toolchain, bool with_passes);
  ~Build();

  /// As it was asked for; "" for a saved report's.
  const std::string& toolchain() const { return toolchain_; }
  /// For the screen: the same with exact versions, once they are known.
  std::string name() const;
  bool with_passes() const { return with_passes_; }

  /// From a change until the report on it.
  bool compiling() const { return compiling_; }
  const std::string& phase() const { return phase_; }
  /// Set while it does not compile because it would execute the code in that folder.
  const std::optional<std::string>& untrusted_folder() const { return untrusted_folder_; }

  /// The newest compile's report, less its stages and passes.
  const Report& report() const { return report_; }
  /// The same for the newest compile that got as far as a launch, and the newest that was assembled; these
  /// also lack the sources and the binary.
  const Report& launched_report() const { return launched_report_; }
  const Report& assembled_report() const { return assembled_report_; }
  /// Null if no compile has reached that stage.
  const StageOutput* stage(const std::string& name) const;
  /// The same, to keep or to hand to another thread.
  std::shared_ptr<const StageOutput> shared_stage(const std::string& name) const;
  /// The listings that it makes or has made, in order.
  std::vector<std::string> stage_names() const;
  /// Null until a compile has kept some.
  const std::shared_ptr<const PassOutputs>& passes() const { return passes_; }

  const WorkerClient& worker() const { return worker_; }

 private:
  friend class Session;

  bool is_current() const;
  void compile_after(int delay_ms);
  void submit();
  void take_stage(Listing listing);
  void take_report(Report& report);
  /// Whatever the worker is still doing is not waited for.
  void abandon();
  void drop_results();

  Session& session_;
  std::string toolchain_;
  bool with_passes_;

  WorkerClient worker_;
  std::unique_ptr<QTimer> debounce_;
  uint64_t revision_ = 0;  ///< Of the newest job.
  bool compiling_ = false;
  bool awaited_ = false;  ///< The worker's job is about the text on the screen.
  std::string phase_;
  std::optional<std::string> untrusted_folder_;
  std::vector<std::string> arrived_;  ///< The stages that the open job has delivered.
  Report report_;
  Report launched_report_;
  Report assembled_report_;
  std::map<std::string, std::shared_ptr<const StageOutput>> stages_;
  std::shared_ptr<const PassOutputs> passes_;
};

/// The first error of a report, or null.
const Diagnostic* first_error(const Report& report);

}  // namespace tilescope::gui
