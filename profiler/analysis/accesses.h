#pragma once

#include <vector>

#include "core/profile/analysis.h"
#include "profiler/analysis/sass_program.h"
#include "profiler/analysis/warp_trace.h"

namespace tilescope::profiler {

/// AccessFacts, with what advice needs beyond them.
struct Access {
  AccessFacts facts;
  std::vector<int> steps;              ///< Of the SassProgram.
  double weight = 0;                   ///< The sum of theirs.
  uint64_t unaligned_by = 0;           ///< As in WarpValue.
  bool starts_unaligned = false;       ///< Global: the first lane's address was no multiple of 16 in some turn.
  std::optional<int64_t> lane_stride;  ///< Global: the commonest distance in bytes from one lane to the next.
  /// Global: the share of the sectors that its instructions touch between them that they use.
  std::optional<double> density;

  bool is_global() const { return facts.kind.find("global") != std::string::npos; }
};

/// In the order of the source. Local memory is left to Spill.
std::vector<Access> find_accesses(const Report& build, const SassProgram& program);

struct SectorCount {
  int touched = 0;
  int fewest = 0;
};

/// `bytes` is what each lane moves.
SectorCount count_sectors(const WarpAccess& access, int bytes);

/// How many times the fewest passes through the banks it takes.
double bank_conflicts(const WarpAccess& access, int bytes);

}  // namespace tilescope::profiler
