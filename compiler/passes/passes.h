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

/// Marks each dot `via` mma or fma, and casts its operands to dtypes that the target multiplies that way.
/// A dot of precision tf32x3, bf16x3 or bf16x6 becomes several.
void select_dot_instructions(ir::Kernel& kernel, const Target& target);

/// Marks each access to global memory with the `axis` along which its addresses are `contiguous`, and the widest
/// `vector` that its alignment and mask allow, and each op that makes runs of equal elements with their `constant`
/// lengths. Removes the hints, which have then done their work.
void choose_vector_widths(ir::Kernel& kernel, const Target& target);

/// Turns a loop's loads that feed a dot into asynchronous copies through a ring in shared memory, issued
/// `stages - 1` iterations early. A loop's own `stages` attribute wins; both are first lowered by `fewer`.
void pipeline_loads(ir::Kernel& kernel, int stages, int fewer);

/// Gives every value a layout, repeating cheap ops for each layout they are wanted in and converting the rest.
void assign_layouts(LoweredKernel& lowered);

/// Moves conversions below the loads that follow them. A conversion waits for its data and no load passes its barrier,
/// so each would otherwise add a whole trip to memory.
void sink_conversions(ir::Kernel& kernel);

/// Swizzles the rings, and marks each op that needs shared memory with `shared_bytes` and a `shared_offset`.
void allocate_shared_memory(LoweredKernel& lowered);

/// Puts a barrier wherever one thread could overtake another's access to the same shared or global memory.
void insert_barriers(LoweredKernel& lowered);

}  // namespace tilescope::passes
