#include <algorithm>
#include <utility>

#include "compiler/passes/lookahead.h"
#include "compiler/passes/passes.h"

namespace tilescope::passes {
namespace {

using ir::Builder;
using ir::Op;
using ir::Opcode;
using ir::Value;

/// The ops that make a tile of pointers from one pointer, in order; none if it comes from several.
std::vector<const Op*> spreading_of(const Dataflow& dataflow, Value pointers) {
  std::vector<const Op*> chain;
  for (const Op* op = dataflow.definition(pointers); op != nullptr; op = dataflow.definition(op->operands[0])) {
    chain.insert(chain.begin(), op);
    if (op->opcode == Opcode::Splat) return chain;
    const bool reshapes = op->opcode == Opcode::Broadcast || op->opcode == Opcode::Reshape;
    if (op->opcode != Opcode::AddPtr && !reshapes) break;
  }
  return {};
}

void spread(Builder build, const std::vector<const Op*>& chain, Value base, Value pointers) {
  Substitution from_base;
  from_base.set(chain.front()->operands[0], base);
  Op* last = nullptr;
  for (const Op* op : chain) last = &build.insert(from_base.clone(build.kernel(), *op));
  last->results = {pointers};
}

void carry_base(ir::Kernel& kernel, const Dataflow& dataflow, const LoopSite& site, size_t channel) {
  Op& loop = *site.loop;
  ir::Block& body = loop.regions[0];
  const Value argument = body.arguments[channel + 1];
  const Op* advance = dataflow.definition(body.yielded()[channel]);
  if (advance == nullptr || advance->opcode != Opcode::AddPtr || advance->operands[0] != argument) return;
  const Op* step = dataflow.definition(advance->operands[1]);
  const std::vector<const Op*> chain = spreading_of(dataflow, loop.operands[kLoopBounds + channel]);
  if (chain.empty() || step == nullptr || (step->opcode != Opcode::Splat && step->opcode != Opcode::Constant)) return;

  const Value first = chain.front()->operands[0];
  const Value base = body.arguments[channel + 1] = kernel.add_value(kernel.type(first), kernel.name_of(argument));
  loop.operands[kLoopBounds + channel] = first;
  spread({kernel, body, body.ops.begin(), loop.loc}, chain, base, argument);

  Builder end(kernel, body, std::prev(body.ops.end()), advance->loc);
  const Value distance =
      step->opcode == Opcode::Splat
          ? step->operands[0]
          : end.emit(Opcode::Constant, {}, kernel.type(step->result()).with_shape({}), step->attributes);
  body.yielded()[channel] = end.emit(Opcode::AddPtr, {base, distance}, kernel.type(base));
  const Value result = std::exchange(loop.results[channel], twin_of(kernel, base));
  spread(site.after(kernel), chain, loop.results[channel], result);
}

}  // namespace

void carry_base_pointers(ir::Kernel& kernel) {
  const std::vector<LoopSite> sites = innermost_loops(kernel);
  if (sites.empty()) return;
  const Dataflow dataflow(kernel);
  for (const LoopSite& site : sites) {
    for (size_t channel = 0; channel < site.loop->results.size(); ++channel)
      carry_base(kernel, dataflow, site, channel);
  }
}

}  // namespace tilescope::passes
