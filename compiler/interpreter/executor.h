#pragma once

#include "compiler/interpreter/access_findings.h"
#include "compiler/interpreter/dot.h"
#include "compiler/interpreter/findings.h"
#include "compiler/interpreter/interpreter.h"
#include "compiler/interpreter/plan.h"
#include "compiler/interpreter/sign_check.h"

namespace tilescope::interpreter {

/// Runs programs one after another, on one thread. All that it shares with others is in `memory` and `timeline`.
class Executor {
 public:
  Executor(const ir::Kernel& kernel, std::span<const Word> arguments, const Grid& grid, const Options& options,
           Memory& memory, Timeline& timeline);

  /// Returns false, with a finding, if a loop had to be cut short or an assertion failed. `position` ranks its
  /// findings.
  bool run_program(const ProgramId& id, int64_t position);
  /// While other executors are at work, a race stops the program too, with no finding.
  void set_shared(bool shared) { port_.set_shared(shared_ = shared); }

  const Plan& plan() const { return plan_; }
  Port& port() { return port_; }
  const MarkFlow& flow() const { return flow_; }
  Findings& findings() { return findings_; }

 private:
  void run(const Routine& routine);
  void run(const Step& step);
  void run_source(const Step& step) const;
  /// Tells whether an integer wrapped.
  bool compute(const Step& step);
  void show_entry(const ir::Op& op, const Routine& region) const;
  Addresses run_memory(const Step& step);
  void run_gather(const Step& step);
  void run_print(const Step& step);
  void run_assert(const Step& step);
  void run_if(const Step& step);
  void run_for(const Step& step);
  void run_while(const Step& step);
  void check_signs(const Step& step);
  void check_hint(const Step& step);
  void check_time(const Step& loop, Clock::time_point start, uint64_t iterations);
  [[noreturn]] void stop(const Step& step, std::string_view code, const std::string& message);
  void report_race(const Step& step, const Race& race);
  void report_overflow(const Step& step, const Overflow& overflow);
  /// An undefined value that steers leaves no mark in what is then not done, so it is reported at once.
  void check_steering(const Step& step, Mark mark, std::string_view what);
  [[noreturn]] void stop_endless(const Step& loop);
  std::string program_name() const { return name_of_program(program_, grid_); }

  const ir::Kernel& kernel_;
  const Options& options_;
  Plan plan_;
  Grid grid_;
  Memory& memory_;
  Port port_;
  MarkFlow flow_;
  Findings findings_;
  SignCheck signs_;
  bool shared_ = false;
  bool is_first_ = false;  ///< Of several programs.
  std::vector<int64_t> iterations_;
  DotUnit dot_unit_;
  ProgramId program_{};
  uint64_t memory_changes_ = 0;
  std::map<const ir::Op*, int> lines_printed_;
};

}  // namespace tilescope::interpreter
