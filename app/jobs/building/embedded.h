#pragma once

#include "app/jobs/building/context.h"
#include "compiler/toolchain/tools.h"
#include "core/target.h"

namespace tilescope::codegen {
struct LlvmPass;
}

namespace tilescope::jobs {

/// Needs no CUDA tool: fills the report's kernel, sources, launch, abi and "tile" stage.
ir::Kernel read_with_embedded(const BuildContext& context);

/// Every further stage that is wanted. With no `ptxas` it chooses one whose cubins the local driver loads.
void build_with_embedded(const BuildContext& context, const ir::Kernel& kernel, const Target& target,
                         const std::optional<toolchain::Tool>& ptxas);

void add_llvm_passes(const std::vector<codegen::LlvmPass>& record, std::vector<PassOutput>& passes);

}  // namespace tilescope::jobs
