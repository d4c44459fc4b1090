#include "compiler/passes/lookahead.h"
#include "compiler/passes/passes.h"

namespace tilescope::passes {

void mark_read_only_loads(ir::Kernel& kernel) {
  const std::vector<LoopSite> loops = innermost_loops(kernel);
  if (loops.empty()) return;
  const ValueTable<Storages> storages = analyze_aliasing(kernel);
  const Dataflow dataflow(kernel);
  const Storages written = unsafe_to_prefetch(kernel.body, dataflow, storages);
  const auto mark = [&](ir::Op& op) {
    if (op.opcode != ir::Opcode::Load || op.has(ir::Attr::Cache) || op.has(ir::Attr::Eviction)) return;
    if ((storages[op.operands[0]] & written) == 0) op.set(ir::Attr::Cache, "nc");
  };
  for (const LoopSite& site : loops) {
    if (unsafe_to_prefetch(site.loop->regions[0], dataflow, storages) != 0) ir::walk(site.loop->regions[0], mark);
  }
}

}  // namespace tilescope::passes
