#pragma once

#include "compiler/ir/kernel.h"
#include "compiler/passes/lower.h"

namespace tilescope::passes {

// Each pass is one file of its name. `lower` runs them in order.

/// Rewrites block loads and stores as masked accesses through tiles of pointers.
void expand_block_accesses(ir::Kernel& kernel);

/// Folds constants and identities, merges equal ops, and lets a dot accumulate into what is added to it.
void simplify(ir::Kernel& kernel);

/// Removes what no store, atomic, barrier or other effect depends on, loop-carried values included.
void remove_dead_code(ir::Kernel& kernel);

/// Moves pure ops out of the loops that do not change their operands.
void hoist_invariants(ir::Kernel& kernel);

struct BulkOptions {
  int warps = 0;
  int stages = 0;
  int fewer_stages = 0;      ///< As for `pipeline_loads`.
  bool across_tiles = true;  ///< Whether a persistent loop may spend shared memory on overlapping its turns.
};

/// Gives the TMA the loads of long loops that feed a dot, and the block stores of persistent loops, where it can do
/// them. Expects a tidy kernel with its invariants hoisted. Returns whether any load was given to it.
bool use_bulk_copies(ir::Kernel& kernel, const BulkOptions& options);

/// Marks each dot `via` wgmma, mma or fma, and casts its operands to dtypes that the target multiplies that way.
/// A dot of precision tf32x3, bf16x3 or bf16x6 becomes several. `wgmma_warps` is 0 where wgmma is not to be used.
void select_dot_instructions(ir::Kernel& kernel, const InstructionSet& instructions, int wgmma_warps);

/// Marks each access to global memory with the `axis` along which its addresses are `contiguous`, and the widest
/// `vector` that its alignment and mask allow, and each op that makes runs of equal elements with their `constant`
/// lengths. Removes the hints, which have then done their work.
void choose_vector_widths(ir::Kernel& kernel, const InstructionSet& instructions);

/// Where an innermost loop moves a tile of pointers as a whole, carries one pointer and adds the offsets anew.
void carry_base_pointers(ir::Kernel& kernel);

/// Turns a loop's loads that feed a dot into asynchronous copies through a ring in shared memory, issued
/// `stages - 1` iterations early. A loop's own `stages` attribute wins; both are first lowered by `fewer`.
void pipeline_loads(ir::Kernel& kernel, int stages, int fewer);

/// Replaces the operands that wgmma reads from shared memory by views: of the pipeline's ring if it can read that,
/// else of a copy made for it. The large operands of multiply-adds are read from such a copy too.
void place_dot_operands(ir::Kernel& kernel, int warps);

/// Gives every value a layout, repeating cheap ops for each layout they are wanted in and converting the rest.
void assign_layouts(LoweredKernel& lowered);

/// Moves conversions below the loads that follow them. A conversion waits for its data and no load passes its barrier,
/// so each would otherwise add a whole trip to memory.
void sink_conversions(ir::Kernel& kernel);

/// Lets the loads that are left in an innermost loop run a turn ahead, into registers, as far as those are few.
void prefetch_small_loads(LoweredKernel& lowered, const CompileOptions& options);

/// Waits for each wgmma dot as late as it may, which can be in the next turn of its loop.
void wait_for_dots(LoweredKernel& lowered);

/// In loops that store, gives the `cache` nc to loads from tensors that the launch never writes, so that ptxas can move
/// them up past the stores. Elsewhere it would only move them down.
void mark_read_only_loads(ir::Kernel& kernel);

/// Swizzles the rings, and marks each op that needs shared memory with `shared_bytes` and a `shared_offset`.
void allocate_shared_memory(LoweredKernel& lowered);

/// Puts a barrier wherever one thread could overtake another's access to the same shared or global memory.
void insert_barriers(LoweredKernel& lowered);

}  // namespace tilescope::passes
