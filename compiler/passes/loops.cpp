#include "compiler/passes/loops.h"

#include <algorithm>

namespace tilescope::passes {

using ir::Op;
using ir::Opcode;
using ir::Value;

size_t carried_index(const Op& loop, Value argument) {
  const std::vector<Value>& arguments = loop.regions[0].arguments;
  return std::find(arguments.begin() + 1, arguments.end(), argument) - arguments.begin() - 1;
}

Value add_carried(ir::Kernel& kernel, Op& loop, Value initial, std::string name) {
  const Value argument = kernel.add_value(kernel.type(initial), std::move(name));
  loop.operands.push_back(initial);
  loop.regions[0].arguments.push_back(argument);
  loop.regions[0].yielded().push_back(argument);
  loop.results.push_back(twin_of(kernel, argument));
  return argument;
}

void set_next(Op& loop, Value argument, Value next) { loop.regions[0].yielded()[carried_index(loop, argument)] = next; }

Value final_value(const Op& loop, Value argument) { return loop.results[carried_index(loop, argument)]; }

bool is_innermost_for(const Op& op) {
  if (op.opcode != Opcode::For) return false;
  bool innermost = true;
  ir::walk(op.regions[0], [&](const Op& inner) { innermost &= inner.opcode != Opcode::For; });
  return innermost;
}

std::vector<LoopSite> innermost_loops(ir::Kernel& kernel) {
  std::vector<LoopSite> sites;
  const auto search = [&](ir::Block& block) {
    for (auto op = block.ops.begin(); op != block.ops.end(); ++op) {
      if (is_innermost_for(*op)) sites.push_back({&block, op});
    }
  };
  search(kernel.body);
  ir::walk(kernel.body, [&](Op& op) { std::ranges::for_each(op.regions, search); });
  return sites;
}

}  // namespace tilescope::passes
