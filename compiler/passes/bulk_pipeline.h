#pragma once

#include "compiler/passes/lookahead.h"
#include "compiler/passes/windows.h"

namespace tilescope::passes {

struct BulkAccess {
  OpIterator op;
  Window window;
  ir::Value map{};
};

/// What `delay_second_dot` did.
struct DelayedDot {
  size_t load;  ///< Among the loop's bulk loads.
  OpIterator dot;
  OpIterator first_use;  ///< Of its result, or of the registers of its `a`.
  OpIterator last_load;  ///< This and the next are after the loop.
  OpIterator last_dot;
};

ir::Value emit_panel_ring(ir::Builder& build, const Window& window, int slots);

/// Has the TMA fetch a loop's loads `slots - 1` turns early.
///
/// In each turn every warp waits until its slot is full, and releases the slot of the turn before, which one thread
/// then refills. No barrier holds the warps together, so one warpgroup can multiply while another does the rest.
class BulkPipeline {
 public:
  /// `slice` includes the offsets of the `loads`, whose maps are made. Each turn fetches just before `refill`.
  BulkPipeline(ir::Kernel& kernel, const LoopSite& site, LoopSlice slice, std::vector<BulkAccess> loads, int slots,
               OpIterator refill);

  /// Fills the pipeline before the loop, and ends it afterwards.
  void run_alone(const std::optional<DelayedDot>& delayed);
  /// Keeps it going through all turns of `outer`, which holds the loop directly: the first tiles of the next turn are
  /// on their way while this one is finished. `outer_slice` includes the inputs of the loop's slice.
  void run_across(const LoopSite& outer, const LoopSlice& outer_slice);

 private:
  /// A slot, and whether the ring has been gone round an odd number of times.
  struct Cursor {
    ir::Value slot;
    ir::Value phase;
  };

  Cursor open(ir::Builder build);
  void close(ir::Builder build);
  Cursor advance(ir::Builder& build, const Cursor& cursor) const;
  Cursor carry(ir::Op& loop, const Cursor& initial) const;
  void fetch(ir::Builder& build, const Substitution& early, const Turn& turn, std::vector<ir::Value> claim) const;
  void read_ring(ir::Block& block, OpIterator load, size_t index, ir::Value slot) const;
  Turn fill(ir::Builder& build, Turn ahead, const Substitution& outside, Cursor cursor, bool is_fresh) const;
  Cursor rewrite_body(const Turn& initial, const Cursor& start);

  ir::Kernel& kernel_;
  LoopSite site_;
  LoopSlice slice_;
  std::vector<BulkAccess> loads_;
  int slots_;
  OpIterator refill_;
  std::optional<DelayedDot> delayed_;
  std::vector<ir::Value> rings_;
  ir::Value signals_{};
};

}  // namespace tilescope::passes
