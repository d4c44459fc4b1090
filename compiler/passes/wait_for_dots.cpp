#include <algorithm>
#include <deque>

#include "compiler/passes/lookahead.h"
#include "compiler/passes/passes.h"

namespace tilescope::passes {
namespace {

using ir::Attr;
using ir::Op;
using ir::Opcode;
using ir::Value;

/// A wgmma dot that has been started.
struct Flight {
  const Op* dot;
  std::optional<Value> sum;  ///< None once a later dot accumulates into it.
  bool is_carried = false;   ///< From the turn before.
  bool left_a_turn = false;  ///< That, or from the last turn of a loop that has ended.
};

using Flights = std::deque<Flight>;  // The oldest first, which is the order they end in.

bool is_warpgroup_dot(const Op& op) { return op.opcode == Opcode::Dot && op.text(Attr::Via) == "wgmma"; }

/// Whether its result may be in the registers of its operand.
bool renames(const Op* op) {
  return op != nullptr && (class_of(op->opcode) == ir::OpClass::Shaping || op->opcode == Opcode::Convert);
}

class DotWaiter {
 public:
  explicit DotWaiter(LoweredKernel& lowered) : lowered_(lowered), dataflow_(lowered.kernel) {}

  /// Gives the dots that a for leaves in flight, by its results. `loop` is null for any other block.
  Flights visit(ir::Block& block, const Op* loop) {
    for (size_t i = 0; loop != nullptr && i < loop->results.size(); ++i) {
      successors_[block.arguments[i + 1]] = block.yielded()[i];
    }
    const Flights carried = loop != nullptr ? choose_carried(block) : Flights{};
    Flights flights = seen_as(carried, block, std::span(block.arguments).subspan(loop != nullptr ? 1 : 0));
    for (Flight& flight : flights) flight.is_carried = true;
    Flights left = loop != nullptr ? seen_as(carried, block, loop->results) : Flights{};

    for (auto op = block.ops.begin(); op != block.ops.end(); ++op) {
      const size_t count = op->opcode == Opcode::Yield ? flights.size() - std::min(flights.size(), carried.size())
                                                       : due_before(*op, flights);
      if (count > 0) wait(block, op, flights, count);
      renamed_.apply(*op);
      for (ir::Block& region : op->regions) {
        const Flights after = visit(region, op->opcode == Opcode::For ? &*op : nullptr);
        flights.insert(flights.end(), after.begin(), after.end());
      }
      start(*op, flights);
    }
    return left;
  }

 private:
  static Flights seen_as(Flights flights, const ir::Block& body, std::span<const Value> values) {
    for (Flight& flight : flights) {
      flight.left_a_turn = true;
      if (flight.sum) flight.sum = values[std::ranges::find(body.yielded(), *flight.sum) - body.yielded().begin()];
    }
    return flights;
  }

  static void start(const Op& op, Flights& flights) {
    if (!is_warpgroup_dot(op)) return;
    for (Flight& flight : flights) {
      if (flight.sum == op.operands[2]) flight.sum.reset();
    }
    flights.push_back({&op, op.result()});
  }

  std::vector<Value> rings_of(const Op& dot) const {
    std::vector<Value> rings;
    for (size_t side : {0, 1}) {
      if (const std::optional<Value> ring = dataflow_.viewed_ring(dot.operands[side])) rings.push_back(*ring);
    }
    return rings;
  }

  Value before_renaming(Value value) const {
    while (renames(dataflow_.definition(value))) value = dataflow_.definition(value)->operands[0];
    return value;
  }

  /// Whether `op` fills the registers of `value`.
  bool computes(const Op& op, Value value) const {
    const Op* source = dataflow_.definition(value);
    while (source != &op && renames(source)) source = dataflow_.definition(source->operands[0]);
    return source == nullptr || (source == &op && op.opcode != Opcode::SharedView);
  }

  bool must_precede(const Flight& flight, const Op& op) const {
    switch (op.opcode) {
      case Opcode::If: return !op.has(Attr::Elected);
      case Opcode::For:
      case Opcode::While:
      case Opcode::Print:
      case Opcode::Assert:
      case Opcode::SharedRing:  // So that it can take the place of those that the dot reads.
      case Opcode::SignalsEnd: return true;
      case Opcode::AsyncCopy:
      case Opcode::SlotRelease: return flight.is_carried;
      default: break;
    }
    const Value a = flight.dot->operands[0];
    if (flight.is_carried && computes(op, a)) return true;
    // The next turn's `a` can then take the same registers.
    const auto next = successors_.find(before_renaming(a));
    if (next != successors_.end() && computes(op, next->second)) return true;
    return flight.sum && std::ranges::count(op.operands, *flight.sum) > 0 && !is_only_accumulated(*flight.sum);
  }

  bool is_only_accumulated(Value sum) const {
    const std::vector<Op*>& users = dataflow_.users(sum);
    return users.size() == 1 && is_warpgroup_dot(*users[0]) && users[0]->operands[2] == sum;
  }

  /// How many of the oldest flights must have ended before `op`.
  size_t due_before(const Op& op, const Flights& flights) const {
    size_t count = flights.size();
    while (count > 0 && !must_precede(flights[count - 1], op)) --count;
    // ptxas serialises all dots if a sum from the turn before is read after a wait that leaves any in flight.
    const auto is_read_later = [&](const Flight& flight) {
      return flight.is_carried && flight.sum && !is_only_accumulated(*flight.sum);
    };
    return std::any_of(flights.begin(), flights.begin() + count, is_read_later) ? flights.size() : count;
  }

  /// Sums in flight cannot be moved, so they must be made in the registers of the value that they replace.
  bool takes_its_place(const Flight& flight, const Flights& flights, const ir::Block& body) const {
    const Op* first = flight.dot;
    while (std::ranges::count(flights, dataflow_.definition(first->operands[2]), &Flight::dot) > 0) {
      first = dataflow_.definition(first->operands[2]);
    }
    const Value replaced = *seen_as({flight}, body, std::span(body.arguments).subspan(1))[0].sum;
    size_t uses = first->operands[2] == replaced ? 1 : 0;
    for (auto op = body.ops.begin(); &*op != first; ++op) {
      if (class_of(op->opcode) == ir::OpClass::Elementwise) uses += std::ranges::count(op->operands, replaced);
    }
    return uses > 0 && uses == dataflow_.users(replaced).size();
  }

  /// The dots that can run on into the next turn, so that the tensor cores have its first dot before they are idle.
  Flights choose_carried(const ir::Block& body) const {
    Flights flights;
    for (const Op& op : body.ops) {
      if (op.opcode == Opcode::Yield) break;
      // What an inner loop leaves in flight is not followed here.
      if (op.opcode == Opcode::For) return {};
      flights.erase(flights.begin(), flights.begin() + due_before(op, flights));
      start(op, flights);
    }
    const auto can_stay = [&](const Flight& flight) {
      const auto is_made_here = [&](Value ring) {
        return std::ranges::any_of(body.ops, [&](const Op& op) { return &op == dataflow_.definition(ring); });
      };
      const bool only_yielded = !flight.sum || (dataflow_.users(*flight.sum).size() == 1 &&
                                                std::ranges::count(body.yielded(), *flight.sum) == 1 &&
                                                takes_its_place(flight, flights, body));
      return only_yielded && std::ranges::none_of(rings_of(*flight.dot), is_made_here);
    };
    if (!std::ranges::all_of(flights, can_stay)) return {};

    Flights next = seen_as(flights, body, std::span(body.arguments).subspan(1));
    for (Flight& flight : next) flight.is_carried = true;
    for (const Op& op : body.ops) {
      if (due_before(op, next) > 0) return {};
      if (is_warpgroup_dot(op)) break;
    }
    return flights;
  }

  void wait(ir::Block& block, OpIterator before, Flights& flights, size_t count) {
    Op op{.opcode = Opcode::DotWait, .loc = flights[count - 1].dot->loc};
    op.set(Attr::Pending, static_cast<int64_t>(flights.size() - count));
    std::vector<Value> rings;
    for (; count > 0; --count, flights.pop_front()) {
      const Flight& flight = flights.front();
      if (flight.left_a_turn) op.set(Attr::Carried, int64_t{1});
      for (Value ring : rings_of(*flight.dot)) {
        if (std::ranges::count(rings, ring) == 0) rings.push_back(ring);
      }
      if (!flight.sum) continue;
      op.operands.push_back(*flight.sum);
      op.results.push_back(twin_of(lowered_.kernel, *flight.sum));
      lowered_.layouts[op.results.back()] = lowered_.layouts[*flight.sum];
      renamed_.set(*flight.sum, op.results.back());
    }
    op.operands.insert(op.operands.end(), rings.begin(), rings.end());
    block.ops.insert(before, std::move(op));
  }

  LoweredKernel& lowered_;
  Dataflow dataflow_;
  Substitution renamed_;
  std::unordered_map<Value, Value> successors_;  ///< What each argument of a for is in the next turn.
};

}  // namespace

void wait_for_dots(LoweredKernel& lowered) { DotWaiter(lowered).visit(lowered.kernel.body, nullptr); }

}  // namespace tilescope::passes
