#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/gui/models/session.h"
#include "app/gui/models/signal.h"
#include "app/gui/models/worker_client.h"

namespace tilescope::gui {

struct Device {
  std::string id;  ///< As `--device` takes it.
  std::string name;
};

/// As in JobRequest.
struct RunOptions {
  bool full = false;
  bool sanitize = false;  ///< Ignored on the CPU.
  uint64_t seed = 0;
};

/// Runs a session's main build in a worker of its own, so that compiles go on meanwhile and survive a fault.
class Runner {
 public:
  Runner(Session& session, const std::string& worker_program);

  /// The GPUs, then the CPU. Empty until they have been looked for.
  const std::vector<Device>& devices() const { return devices_; }
  /// Why there is no GPU among them, and the cure.
  const std::string& missing_gpu() const { return missing_gpu_; }
  /// "" for the first GPU, else the CPU.
  const std::string& device() const { return device_; }
  void choose_device(std::string id);
  bool uses_gpu() const;
  const RunOptions& options() const { return options_; }
  void set_options(const RunOptions& options);

  /// Compiles the documents as they are, to learn what the launch would execute, and then runs them.
  void start();
  void cancel();

  bool running() const { return state_ != State::Idle; }
  const std::string& phase() const { return phase_; }
  /// How much of the phase is done, where that is known.
  std::optional<double> fraction() const { return fraction_; }
  /// The newest run's report, or that of a reopened run. Empty before the first, and from a start until its end.
  const std::optional<Report>& report() const { return report_; }
  bool stale() const { return report_ && (revision_ != session_.revision() || build_ != &session_.main_build()); }
  /// The name of the toolchain whose code runs, or ran.
  const std::string& toolchain() const { return toolchain_; }
  bool cancelled() const { return cancelled_; }
  /// Those of each build in use, then those of the run unless it is stale. A message starts with its toolchains.
  std::vector<Diagnostic> problems() const;

  /// The documents as they were run.
  const Texts& texts() const { return texts_; }
  bool shows_saved_run() const { return shows_saved_run_; }

  /// Whether the worker that made the report still holds its run.
  bool can_answer() const;
  /// One at a time, and only if it can answer. A new run drops the question.
  void ask(const InspectQuery& query);
  void stop_answering();

  const WorkerClient& worker() const { return worker_; }

  /// Makes `request` run on the chosen device, with the chosen options.
  void add_run_options(JobRequest& request) const;
  /// As in JobRequest.
  std::string python;
  double timeout_seconds = JobRequest().timeout_seconds;

  Signal<> devices_changed;
  Signal<> options_changed;
  Signal<const Progress&> answer_progressed;
  Signal<const Report&> answered;
  Signal<> started;
  Signal<> changed;   ///< Started, progressed, ended or went stale.
  Signal<> finished;  ///< With a report.
  Signal<const std::string&> noticed;

 private:
  enum class State { Idle, Compiling, Asking, Running };

  void take_compile();
  void note_build();
  void show_saved_run();
  void take_devices(const Report& doctor);
  void submit(const Launch& launch);
  void finish(Report report);

  Session& session_;
  WorkerClient worker_;
  WorkerClient doctor_;
  std::vector<Device> devices_;
  std::string missing_gpu_;
  std::string device_;

  State state_ = State::Idle;
  std::string phase_;
  std::optional<double> fraction_;
  RunOptions options_;
  Texts texts_;
  bool shows_saved_run_ = false;
  bool answering_ = false;
  int64_t holder_ = 0;  ///< The process that holds the report's run.
  uint64_t revision_ = 0;
  const Build* build_ = nullptr;
  std::string toolchain_;
  bool cancelled_ = false;
  bool just_opened_ = false;
  std::optional<Report> report_;
};

}  // namespace tilescope::gui
