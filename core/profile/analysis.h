#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/diagnostic.h"
#include "core/diff/code_summary.h"

// What a build tells of its speed with no GPU (docs/profiling.md). What is not known is absent, never zero.

namespace tilescope {

class JsonArchive;

/// How many blocks one resource lets an SM hold.
struct OccupancyLimit {
  std::string resource;  ///< "registers", "shared memory", "warps" or "blocks".
  int blocks = 0;
};

struct Occupancy {
  int threads = 0;  ///< Of a block.
  int blocks = 0;   ///< On one SM.
  int warps = 0;
  int most_warps = 0;
  std::vector<OccupancyLimit> limits;
  std::string limiter;         ///< The resources that allow no more, joined by " and ".
  std::string one_more_block;  ///< "at most 168 registers, from 232"; "" if nothing would do.
  int64_t grid_blocks = 0;
  std::optional<int> multiprocessors;  ///< Known only with a GPU.

  /// How many times the grid fills the GPU.
  std::optional<double> waves() const {
    if (!multiprocessors || blocks == 0) return std::nullopt;
    return static_cast<double>(grid_blocks) / blocks / *multiprocessors;
  }
};

struct SharedBuffer {
  SourcePosition position;
  std::string purpose;  ///< "3 stages of f16[128, 64]".
  int64_t bytes = 0;
  std::optional<int64_t> offset;  ///< Buffers that never live together may overlap.
};

/// One SASS instruction.
struct InstructionFacts {
  uint32_t address = 0;
  int live_registers = 0;
  /// Its scheduling bits, decoded: "stall 4, yield, sets barrier 2 on write, waits for 0 and 1"; "" if not known.
  std::string control;
};

/// The local-memory instructions of one source line.
struct Spill {
  SourcePosition position;
  int stores = 0;
  int loads = 0;
  int64_t bytes = 0;  ///< Stored by one thread, each instruction counted once.
  bool in_loop = false;
};

/// A loop of the SASS. Its counts include those of the loops in it.
struct LoopMix {
  SourcePosition position;
  uint32_t first_address = 0;
  uint32_t last_address = 0;
  int depth = 0;  ///< 0 for an outermost one.
  int instructions = 0;
  std::vector<InstructionCount> mix;
};

/// The memory instructions of one kind and width that one place in the source gave.
struct AccessFacts {
  SourcePosition position;
  std::string kind;    ///< As in AccessCount.
  std::string tensor;  ///< "" if it is not known, or for shared memory.
  int bits = 0;        ///< For each thread. 0 for a bulk copy.
  int instructions = 0;
  bool in_loop = false;
  /// Global: the 32-byte sectors that one warp's instruction touches, and the fewest that its bytes would need.
  std::optional<double> sectors;
  std::optional<double> ideal_sectors;
  std::optional<double> bank_conflicts;  ///< Shared: how many times slower than the best; 1 for no conflict.
};

struct Analysis {
  std::optional<Occupancy> occupancy;
  std::vector<SharedBuffer> shared;
  std::vector<InstructionFacts> instructions;  ///< By rising address.
  std::vector<Spill> spills;
  std::vector<LoopMix> loops;
  std::vector<AccessFacts> accesses;
};

/// A cause of slowness, in the author's terms.
struct Advice {
  std::string code;  ///< "narrow-access", "uncoalesced", "spills", ...
  SourcePosition position;
  std::string problem;   ///< "this load moves 2 bytes at a time".
  std::string evidence;  ///< The figures that show it.
  std::string change;    ///< What to try.
};

/// A part of a profile that could not be had.
struct Missing {
  std::string part;  ///< "time", "counters", "samples", "peaks", "operations", "shared buffers", a metric's name, ...
  std::string why;   ///< With the cure.
};

void transfer(JsonArchive& json, InstructionCount& entry);
void transfer(JsonArchive& json, Analysis& analysis);
void transfer(JsonArchive& json, Advice& advice);
void transfer(JsonArchive& json, Missing& missing);

}  // namespace tilescope
