#pragma once

#include "compiler/ir/kernel.h"
#include "compiler/layout/layout.h"
#include "compiler/passes/dataflow.h"
#include "compiler/passes/instruction_set.h"
#include "core/launch.h"
#include "core/listing.h"
#include "core/target.h"

namespace tilescope::passes {

/// Tile IR with every decision about the hardware made, ready to be written out thread by thread.
struct LoweredKernel {
  ir::Kernel kernel;
  int warps = 0;
  InstructionSet instructions;
  ValueTable<layout::Layout> layouts;
  int64_t shared_bytes = 0;
  int64_t scratch_bytes = 0;  ///< Of global memory, for each block's tensor maps.
  std::vector<Diagnostic> warnings;
};

constexpr int kTensorMapBytes = 128;

/// Runs all passes, and adds the IR after each that changed it to `record`, if there is one. Throws InputError if the
/// kernel cannot fit the target. `ptx_version` is the newest that the assembler reads.
LoweredKernel lower(const ir::Kernel& kernel, const Target& target, const CompileOptions& options, int ptx_version,
                    std::vector<PassOutput>* record = nullptr);

/// The "layout" stage: the IR, with a numbered layout on each tile and a table of those layouts.
Listing print(const LoweredKernel& lowered);

}  // namespace tilescope::passes
