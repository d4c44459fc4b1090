#pragma once

#include <vector>

#include "core/diff/sass_instruction.h"
#include "core/report.h"

// A kernel's SASS with its control flow and loops. It points into the report that it was read from.

namespace tilescope::profiler {

struct SassStep {
  diff::SassInstruction instruction;
  diff::InstructionClass kind = diff::InstructionClass::Unknown;
  const ListingLine* line = nullptr;
  uint32_t address = 0;
  std::vector<int> successors;  ///< A call's is the step that it returns to.
  std::optional<int> callee;
  int depth = 0;  ///< How many loops it is in.

  /// ptxas pads with NOP, and orders some copies with loads that never run.
  bool does_nothing() const;
  /// A stand-in for how often it runs, as trip counts are not known: each loop counts for eight turns.
  double weight() const;
};

struct SassLoop {
  int header = 0;
  int latch = 0;           ///< The last step that goes back to the header.
  std::vector<int> steps;  ///< Rising, with those of inner loops.
  int depth = 0;           ///< 0 for an outermost one.
};

struct SassProgram {
  std::vector<SassStep> steps;  ///< By rising address.
  std::vector<SassLoop> loops;  ///< By their headers. Without those that only wait for a barrier.

  /// The steps that can follow from `first`, itself included, without entering calls; rising.
  std::vector<int> reached_from(int first) const;
};

/// Empty if the build has no SASS. Functions in other sections than the kernel's are left out.
SassProgram read_sass_program(const Report& build);

}  // namespace tilescope::profiler
