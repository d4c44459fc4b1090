#pragma once

#include "compiler/interpreter/dot.h"
#include "compiler/interpreter/findings.h"
#include "compiler/interpreter/interpreter.h"
#include "compiler/interpreter/plan.h"

namespace tilescope::interpreter {

/// Runs programs one after another. All that they share is in `memory` and `findings`.
class Executor {
 public:
  Executor(const ir::Kernel& kernel, std::span<const Word> arguments, const Grid& grid, const Options& options,
           Memory& memory, Findings& findings);

  /// Returns false, with a finding, if a loop had to be cut short or an assertion failed.
  bool run_program(const ProgramId& id);

 private:
  void run(const Routine& routine);
  void run(const Step& step);
  void run_source(const Step& step) const;
  void run_memory(const Step& step);
  void run_gather(const Step& step);
  void run_print(const Step& step);
  void run_assert(const Step& step);
  void run_if(const Step& step);
  void run_for(const Step& step);
  void run_while(const Step& step);
  void check_time(const Step& loop, Clock::time_point start, uint64_t iterations);
  [[noreturn]] void stop(const Step& step, std::string_view code, const std::string& message);
  void report_race(const Step& step, const Race& race);
  std::string program_name() const { return name_of(program_); }
  std::string name_of(const ProgramId& id) const;

  const ir::Kernel& kernel_;
  Plan plan_;
  Grid grid_;
  Options options_;
  Memory& memory_;
  Findings& findings_;
  DotUnit dot_unit_;
  ProgramId program_{};
  uint64_t memory_changes_ = 0;
  std::map<const ir::Op*, int> lines_printed_;
};

}  // namespace tilescope::interpreter
