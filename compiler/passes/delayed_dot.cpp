#include "compiler/passes/delayed_dot.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace tilescope::passes {
namespace {

using ir::Op;
using ir::Opcode;
using ir::Value;

bool takes_exponentials_of(const ir::Block& body, const Op& first, const Op& second) {
  std::unordered_set<Value> derived{first.result()};
  std::unordered_set<Value> raised;
  for (const Op& op : body.ops) {
    const auto uses = [&](const auto& values) {
      return std::ranges::any_of(op.operands, [&](Value operand) { return values.contains(operand); });
    };
    if (!uses(derived)) continue;
    derived.insert(op.results.begin(), op.results.end());
    if (op.opcode == Opcode::Exp || op.opcode == Opcode::Exp2 || uses(raised)) {
      raised.insert(op.results.begin(), op.results.end());
    }
  }
  return raised.contains(second.operands[0]);
}

/// The ops from a load to `dot` itself, if only shaping lies between and nothing else uses any of it.
std::vector<OpIterator> chain_to(const Dataflow& dataflow, ir::Block& body, OpIterator dot) {
  std::vector<OpIterator> chain{dot};
  for (Value value = dot->operands[1];;) {
    const auto op = std::ranges::find(body.ops, dataflow.definition(value), [](Op& it) { return &it; });
    if (op == body.ops.end() || dataflow.users(value).size() != 1) return {};
    chain.insert(chain.begin(), op);
    if (op->opcode != Opcode::Reshape && op->opcode != Opcode::Permute) return chain;
    value = op->operands[0];
  }
}

/// Makes the window lag by a turn, from a place outside the tensor.
void delay_offsets(ir::Kernel& kernel, const LoopSite& site, Window& window) {
  ir::Builder before = site.before(kernel);
  for (size_t axis = 0; axis < window.offsets.size(); ++axis) {
    const Value first = before.constant({DType::I32}, axis == window.row_axis ? Window::kOutside : 0);
    const Value lagging = add_carried(kernel, *site.loop, first, "behind");
    set_next(*site.loop, lagging, std::exchange(window.offsets[axis], lagging));
  }
}

}  // namespace

std::vector<OpIterator> dots_round_softmax(ir::Block& body) {
  std::vector<OpIterator> dots;
  for (auto op = body.ops.begin(); op != body.ops.end(); ++op) {
    if (op->opcode == Opcode::Dot) dots.push_back(op);
  }
  if (dots.size() != 2 || !takes_exponentials_of(body, *dots[0], *dots[1])) dots.clear();
  return dots;
}

std::optional<DelayedDot> delay_second_dot(ir::Kernel& kernel, const LoopSite& site, std::vector<BulkAccess>& loads) {
  Op& loop = *site.loop;
  ir::Block& body = loop.regions[0];
  const std::vector<OpIterator> dots = dots_round_softmax(body);
  if (dots.empty()) return std::nullopt;

  const Dataflow dataflow(kernel);
  Op& second = *dots[1];
  const size_t channel = std::ranges::find(body.yielded(), second.result()) - body.yielded().begin();
  const std::vector<OpIterator> chain = chain_to(dataflow, body, dots[1]);
  const auto load = chain.empty() ? loads.end() : std::ranges::find(loads, chain.front(), &BulkAccess::op);
  if (load == loads.end() || channel == loop.results.size() || dataflow.users(second.result()).size() != 1) {
    return std::nullopt;
  }
  const Value sums = body.arguments[channel + 1];
  bool is_used_early = false;
  const auto note_use = [&](const Op& op) { is_used_early |= std::ranges::count(op.operands, sums) > 0; };
  std::for_each(body.ops.begin(), std::next(dots[0]), [&](const Op& op) {
    note_use(op);
    for (const ir::Block& region : op.regions) ir::walk(region, note_use);
  });
  if (is_used_early) return std::nullopt;

  // The loop now carries the dot's operands, and the dot gives the values that the loop gave.
  const Value a = second.operands[0];
  const Value waiting = add_carried(kernel, loop, site.before(kernel).constant(kernel.type(a), 0), kernel.name_of(a));
  set_next(loop, waiting, a);
  body.yielded()[channel] = second.operands[2];
  second.operands[0] = waiting;
  second.operands[2] = body.arguments[channel + 1] = twin_of(kernel, sums);
  second.results = {sums};
  for (auto op = chain.rbegin(); op != chain.rend(); ++op) body.ops.splice(std::next(dots[0]), body.ops, *op);
  delay_offsets(kernel, site, load->window);

  const Value final_sums = std::exchange(loop.results[channel], twin_of(kernel, sums));
  Substitution at_the_end;
  at_the_end.set(waiting, final_value(loop, waiting));
  at_the_end.set(second.operands[2], loop.results[channel]);
  const auto end = std::next(site.loop);
  for (const OpIterator op : chain) site.block->ops.insert(end, at_the_end.clone(kernel, *op));
  std::prev(end)->results = {final_sums};
  const auto first_use = std::find_if(std::next(dots[1]), std::prev(body.ops.end()), [&](const Op& op) {
    return std::ranges::count(op.operands, sums) > 0 || std::ranges::count(op.results, a) > 0;
  });
  return DelayedDot{static_cast<size_t>(load - loads.begin()), dots[1], first_use, std::next(site.loop),
                    std::prev(end)};
}

}  // namespace tilescope::passes
