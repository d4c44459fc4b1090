#include <algorithm>
#include <set>

#include "compiler/ir/builder.h"
#include "compiler/ir/predicates.h"
#include "compiler/passes/aliasing.h"
#include "compiler/passes/passes.h"

namespace tilescope::passes {
namespace {

using ir::Attr;
using ir::Op;
using ir::Opcode;

/// The ops whose last access to memory no barrier has followed yet.
using Pending = std::set<const Op*>;

/// Such an op writes its scratch, passes a barrier of its own, and reads the scratch.
bool uses_scratch(const Op& op) { return op.has(Attr::SharedBytes) && !keeps_shared_memory(op); }

bool has_own_barrier(const Op& op) {
  return op.opcode == Opcode::Barrier || op.opcode == Opcode::Signals || op.opcode == Opcode::SignalsEnd ||
         uses_scratch(op);
}

/// A wgmma reads from its start until the wait for it.
bool reads_ring(const Op& op) {
  return op.opcode == Opcode::SharedLoad || op.opcode == Opcode::Dot || op.opcode == Opcode::DotWait ||
         op.opcode == Opcode::BulkStore;
}

/// It ends an access that began earlier.
bool is_wait(const Op& op) {
  return op.opcode == Opcode::AsyncWait || op.opcode == Opcode::DotWait || op.opcode == Opcode::BulkWait ||
         op.opcode == Opcode::SignalsEnd;
}

class BarrierInserter {
 public:
  explicit BarrierInserter(LoweredKernel& lowered)
      : lowered_(lowered), dataflow_(lowered.kernel), storages_(analyze_aliasing(lowered.kernel)) {}

  Pending visit(ir::Block& block, Pending pending) {
    Pending of_this_turn;
    for (auto op = block.ops.begin(); op != block.ops.end(); ++op) {
      if (class_of(op->opcode) == ir::OpClass::Control) {
        pending = visit_regions(*op, std::move(pending));
        continue;
      }
      const bool accesses = !buffers_of(*op).empty() || pointer_of(*op);
      const auto conflicts = [&](const Op* earlier) {
        return shared_hazard(*earlier, *op) || global_hazard(*earlier, *op, of_this_turn.contains(earlier));
      };
      if (accesses && std::ranges::any_of(pending, conflicts)) {
        ir::Builder(lowered_.kernel, block, op, op->loc).create(Opcode::Barrier, {});
        pending.clear();
      }
      if (has_own_barrier(*op)) pending.clear();
      if (!accesses) continue;
      pending.insert(&*op);
      of_this_turn.insert(&*op);
    }
    return pending;
  }

 private:
  Pending visit_regions(Op& op, Pending entry) {
    if (op.opcode == Opcode::If) {
      Pending after = visit(op.regions[0], entry);
      after.merge(visit(op.regions[1], entry));
      return after;
    }
    for (size_t known = entry.size() + 1; known != entry.size();) {
      known = entry.size();
      Pending pending = entry;
      for (ir::Block& region : op.regions) {
        pending = visit(region, std::move(pending));
        entry.insert(pending.begin(), pending.end());
      }
    }
    return entry;
  }

  /// The ops that own the shared memory which `op` touches. Bulk copies are ordered by their signals instead.
  std::vector<const Op*> buffers_of(const Op& op) const {
    const auto owner = [&](ir::Value value) { return dataflow_.definition(value); };
    std::vector<const Op*> rings;
    switch (op.opcode) {
      case Opcode::SharedRing: return {};
      case Opcode::AsyncCopy:
      case Opcode::SharedLoad:
      case Opcode::SharedStore:
      case Opcode::BulkStore:
      case Opcode::BulkWait:
      case Opcode::SignalsEnd: return {owner(op.operands[0])};
      case Opcode::AsyncWait:
      case Opcode::DotWait:
        for (size_t i = op.results.size(); i < op.operands.size(); ++i) rings.push_back(owner(op.operands[i]));
        return rings;
      case Opcode::Dot:
        for (ir::Value operand : op.operands) {
          if (const std::optional<ir::Value> ring = dataflow_.viewed_ring(operand)) rings.push_back(owner(*ring));
        }
        return rings;
      default: return op.has(Attr::SharedBytes) ? std::vector{&op} : rings;
    }
  }

  /// A copy may overwrite as soon as it is issued, and other threads see its data only after the wait and a barrier.
  bool shared_hazard(const Op& earlier, const Op& later) const {
    if (earlier.opcode == Opcode::AsyncCopy || is_wait(later)) return false;
    if (reads_ring(earlier) && reads_ring(later)) return false;
    // A bulk store reads its map too, which another warp makes.
    if (earlier.opcode == Opcode::BulkWait && later.opcode == Opcode::TensorMap) return true;
    // Between two waits, copies fill one slot of a ring while the others are read.
    const bool refills = later.opcode == Opcode::AsyncCopy && reads_ring(earlier) && !earlier.has(Attr::Carried);
    if (refills && std::ranges::count(buffers_of(earlier), buffers_of(later)[0]) > 0) return false;
    for (const Op* a : buffers_of(earlier)) {
      for (const Op* b : buffers_of(later)) {
        const auto end = [](const Op* op) { return op->integer(Attr::SharedOffset) + op->integer(Attr::SharedBytes); };
        if (a->integer(Attr::SharedOffset) < end(b) && b->integer(Attr::SharedOffset) < end(a)) return true;
      }
    }
    return false;
  }

  /// A program is written as if it ran alone and in order, though the threads that touch an address may differ.
  bool global_hazard(const Op& earlier, const Op& later, bool in_one_turn) const {
    const std::optional<ir::Value> first = pointer_of(earlier);
    const std::optional<ir::Value> second = pointer_of(later);
    if (!first || !second || uses_scratch(earlier)) return false;
    if (orders_the_program(later, "release") || orders_the_program(earlier, "acquire")) {
      // One thread performs a scalar atomic on behalf of all.
      if (!is_atomic(earlier) || !is_atomic(later) ||
          lowered_.kernel.type(*first).shape != lowered_.kernel.type(*second).shape)
        return true;
    }
    const auto writes = [](const Op& op) { return class_of(op.opcode) == ir::OpClass::Write; };
    if ((storages_[*first] & storages_[*second]) == 0 || (!writes(earlier) && !writes(later))) return false;
    const layout::Layout& held = lowered_.layouts[*first];
    // A pointer may move from turn to turn, and only consecutive addresses are known not to repeat within a tile.
    const bool in_place = *first == *second && in_one_turn &&
                          earlier.integer(Attr::Contiguous) == lowered_.kernel.type(*first).element_count();
    if (!writes(earlier)) return !in_place || layout::ignored_inputs(held.threads()) != 0;
    return !writes(later) || held != lowered_.layouts[*second] || !(in_place || go_unordered(earlier, later));
  }

  /// Writes in one layout that need no barrier or, as in Triton, go without: else every loop that stores would stall.
  bool go_unordered(const Op& earlier, const Op& later) const {
    if (&earlier == &later || lowered_.kernel.type(earlier.operands[0]).element_count() == 1) return true;
    if (is_atomic(earlier) || is_atomic(later)) return is_atomic(earlier) && is_atomic(later);
    return earlier.has(Attr::Axis) && later.has(Attr::Axis);
  }

  bool orders_the_program(const Op& op, std::string_view direction) const {
    const std::string_view semantics = op.text(Attr::Semantics);
    return is_atomic(op) && lowered_.kernel.type(op.result()).element_count() == 1 &&
           (semantics == direction || semantics == "acq_rel");
  }

  LoweredKernel& lowered_;
  Dataflow dataflow_;
  ValueTable<Storages> storages_;
};

}  // namespace

void insert_barriers(LoweredKernel& lowered) { BarrierInserter(lowered).visit(lowered.kernel.body, {}); }

}  // namespace tilescope::passes
