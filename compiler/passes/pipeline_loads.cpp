#include <algorithm>
#include <set>

#include "compiler/ir/builder.h"
#include "compiler/layout/shared_access.h"
#include "compiler/passes/aliasing.h"
#include "compiler/passes/passes.h"

namespace tilescope::passes {
namespace {

using ir::Attr;
using ir::Builder;
using ir::Op;
using ir::Opcode;
using ir::Value;
using OpIterator = std::list<Op>::iterator;

/// The part of a loop's body that computes addresses and masks, and so can run iterations ahead of the rest.
struct AddressSlice {
  std::set<const Op*> ops;
  std::set<size_t> carried;
};

/// The slice's state for the iteration that is fetched next.
struct Lookahead {
  Value index;
  Value exists;  ///< Whether the loop gets that far.
  std::vector<Value> carried;
};

class LoopPipeliner {
 public:
  LoopPipeliner(ir::Kernel& kernel, const Dataflow& dataflow, ir::Block& outside, OpIterator loop, int stages)
      : kernel_(kernel),
        dataflow_(dataflow),
        outside_(outside),
        loop_(loop),
        body_(loop->regions[0]),
        stages_(stages) {}

  void run(const ValueTable<Storages>& storages) {
    step_ = dataflow_.integer_constant(loop_->operands[2]).value_or(0);
    if (stages_ < 2 || step_ == 0) return;
    choose_loads(storages);
    if (loads_.empty()) return;
    rewrite_body(emit_prologue());
    // The last copies fetch nothing but still write zeros, and must land before the memory is used again.
    Builder(kernel_, outside_, std::next(loop_), loop_->loc)
        .create(Opcode::AsyncWait, rings_, {}, {{Attr::Pending, int64_t{0}}});
  }

 private:
  void choose_loads(const ValueTable<Storages>& storages) {
    Storages written = 0;
    ir::walk(body_, [&](const Op& op) {
      if (op.opcode == Opcode::Store) written |= storages[op.operands[0]];
      // What another program publishes while this one waits must not be fetched early.
      const bool is_atomic = op.opcode == Opcode::Atomic || op.opcode == Opcode::AtomicCas;
      if (is_atomic) written |= dataflow_.users(op.result()).empty() ? storages[op.operands[0]] : kAllStorages;
      if (op.has(Attr::Volatile) || op.opcode == Opcode::Barrier || op.opcode == Opcode::ImpureAsm)
        written = kAllStorages;
    });
    for (Op& op : body_.ops) in_body_.insert(&op);
    for (Op& op : body_.ops) {
      if (op.opcode != Opcode::Load || (storages[op.operands[0]] & written) != 0 || !can_copy(op)) continue;
      AddressSlice wider = slice_;
      if (!add_to_slice({op.operands[0], mask_of(op).value_or(op.operands[0])}, wider)) continue;
      slice_ = std::move(wider);
      loads_.push_back(&op);
    }
  }

  bool can_copy(const Op& load) const {
    const ir::Type& type = kernel_.type(load.result());
    const bool fills_with_zero = load.operands.size() < 3 || dataflow_.is_zero(load.operands[2]);
    const bool wide_enough = load.integer(Attr::Vector, 1) * type.element_bytes() >= layout::kWordBytes;
    return type.rank() >= 2 && type.dtype != DType::Bool && load.has(Attr::Axis) && fills_with_zero && wide_enough &&
           dataflow_.feeds_dot(load.result(), 2);
  }

  /// False if the values depend on anything but cheap arithmetic, such as an earlier load.
  bool add_to_slice(std::vector<Value> pending, AddressSlice& slice) const {
    while (!pending.empty()) {
      const Value value = pending.back();
      pending.pop_back();
      const auto argument = std::find(body_.arguments.begin() + 1, body_.arguments.end(), value);
      if (argument != body_.arguments.end()) {
        const size_t index = argument - body_.arguments.begin() - 1;
        if (slice.carried.insert(index).second) pending.push_back(body_.yielded()[index]);
      }
      const Op* op = dataflow_.definition(value);
      if (!in_body_.contains(op) || !slice.ops.insert(op).second) continue;
      if (!is_pure(op->opcode) || class_of(op->opcode) == ir::OpClass::Collective) return false;
      pending.insert(pending.end(), op->operands.begin(), op->operands.end());
    }
    return true;
  }

  Lookahead emit_prologue() {
    Builder build(kernel_, outside_, loop_, loop_->loc);
    for (const Op* load : loads_) {
      build.loc = load->loc;
      rings_.push_back(
          build.emit(Opcode::SharedRing, {}, kernel_.type(load->result()), {{Attr::Slots, int64_t{stages_}}}));
      kernel_.set_name(rings_.back(), "ring");
    }
    build.loc = loop_->loc;
    const Value start = loop_->operands[0];
    Lookahead ahead{start, build.binary(step_ > 0 ? Opcode::Lt : Opcode::Gt, start, loop_->operands[1])};
    for (size_t index : slice_.carried) ahead.carried.push_back(loop_->operands[kLoopBounds + index]);
    for (int slot = 0; slot + 1 < stages_; ++slot) ahead = fetch(build, ahead, build.constant({DType::I32}, slot));
    return ahead;
  }

  /// Starts the copies of one iteration as one group, and gives the state of the next.
  Lookahead fetch(Builder& build, const Lookahead& ahead, Value slot) {
    Substitution early;
    early.set(body_.arguments[0], ahead.index);
    size_t position = 0;
    for (size_t index : slice_.carried) early.set(body_.arguments[index + 1], ahead.carried[position++]);
    for (const Op& op : body_.ops) {
      if (slice_.ops.contains(&op)) build.insert(early.clone(kernel_, op));
    }
    for (size_t i = 0; i < loads_.size(); ++i) {
      const Op& load = *loads_[i];
      build.loc = load.loc;
      Value mask = build.broadcast(ahead.exists, kernel_.type(load.result()).shape);
      if (const std::optional<Value> own = mask_of(load)) mask = build.binary(Opcode::And, mask, early(*own));
      build.create(Opcode::AsyncCopy, {rings_[i], slot, early(load.operands[0]), mask}, {}, load.attributes);
    }
    build.loc = loop_->loc;
    build.create(Opcode::AsyncCommit, {});

    Lookahead next{build.binary(Opcode::Add, ahead.index, loop_->operands[2]),
                   build.binary(Opcode::And, ahead.exists, has_successor(build, ahead.index))};
    for (size_t index : slice_.carried) next.carried.push_back(early(body_.yielded()[index]));
    return next;
  }

  /// Compares the distance left with the step, since the next index itself may overflow.
  Value has_successor(Builder& build, Value index) const {
    const Value stop = loop_->operands[1];
    const DType distance_dtype = bit_width(kernel_.type(index).dtype) == 64 ? DType::U64 : DType::U32;
    const Value low = build.cast(step_ > 0 ? index : stop, distance_dtype);
    const Value high = build.cast(step_ > 0 ? stop : index, distance_dtype);
    return build.binary(Opcode::Gt, build.binary(Opcode::Sub, high, low),
                        build.constant({distance_dtype}, std::abs(step_)));
  }

  /// Adds a loop-carried value and gives its block argument. The caller yields the next ones in the same order.
  Value carry(Value initial, std::string name) {
    loop_->operands.push_back(initial);
    body_.arguments.push_back(kernel_.add_value(kernel_.type(initial), std::move(name)));
    loop_->results.push_back(twin_of(kernel_, body_.arguments.back()));
    return body_.arguments.back();
  }

  /// After the first dot, where the tensor cores hide the address arithmetic; but with two stages the very next
  /// iteration needs the tiles, so they cannot wait.
  OpIterator refill_point() const {
    const OpIterator dot = std::ranges::find(body_.ops, Opcode::Dot, &Op::opcode);
    return stages_ == 2 || dot == body_.ops.end() ? body_.ops.begin() : std::next(dot);
  }

  /// Each iteration waits for its own tiles and refills the slot that the one before it read. One barrier after the
  /// wait then covers both.
  void rewrite_body(const Lookahead& initial) {
    Builder before(kernel_, outside_, loop_, loop_->loc);
    const Value read_slot = carry(before.constant({DType::I32}, 0), "read_slot");
    const Value write_slot = carry(before.constant({DType::I32}, stages_ - 1), "write_slot");
    Lookahead ahead{carry(initial.index, "ahead"), carry(initial.exists, "exists")};
    for (Value value : initial.carried) ahead.carried.push_back(carry(value, kernel_.name_of(value)));

    Builder build(kernel_, body_, refill_point(), loop_->loc);
    const Lookahead next = fetch(build, ahead, write_slot);
    const Value following = build.binary(Opcode::Add, read_slot, build.constant({DType::I32}, 1));
    const Value wraps = build.binary(Opcode::Eq, following, build.constant({DType::I32}, stages_));
    const Value next_slot = build.select(wraps, build.constant({DType::I32}, 0), following);

    Builder(kernel_, body_, body_.ops.begin(), loop_->loc)
        .create(Opcode::AsyncWait, rings_, {}, {{Attr::Pending, int64_t{stages_ - 2}}});

    std::vector<Value>& yielded = body_.yielded();
    yielded.insert(yielded.end(), {next_slot, read_slot, next.index, next.exists});
    yielded.insert(yielded.end(), next.carried.begin(), next.carried.end());
    for (size_t i = 0; i < loads_.size(); ++i) {
      Op& load = *loads_[i];
      load = {
          .opcode = Opcode::SharedLoad, .operands = {rings_[i], read_slot}, .results = load.results, .loc = load.loc};
    }
  }

  ir::Kernel& kernel_;
  const Dataflow& dataflow_;
  ir::Block& outside_;
  OpIterator loop_;
  ir::Block& body_;
  int stages_;
  int64_t step_ = 0;
  std::set<const Op*> in_body_;
  AddressSlice slice_;
  std::vector<Op*> loads_;
  std::vector<Value> rings_;
};

bool is_innermost_for(const Op& op) {
  if (op.opcode != Opcode::For) return false;
  bool innermost = true;
  ir::walk(op.regions[0], [&](const Op& inner) { innermost &= inner.opcode != Opcode::For; });
  return innermost;
}

}  // namespace

void pipeline_loads(ir::Kernel& kernel, int stages, int fewer) {
  const Dataflow dataflow(kernel);
  const ValueTable<Storages> storages = analyze_aliasing(kernel);
  const auto pipeline_in = [&](ir::Block& block) {
    for (auto op = block.ops.begin(); op != block.ops.end(); ++op) {
      // Groups of copies are counted per thread, not per ring, so pipelines cannot nest.
      if (!is_innermost_for(*op)) continue;
      LoopPipeliner(kernel, dataflow, block, op, op->integer(Attr::Stages, stages) - fewer).run(storages);
    }
  };
  pipeline_in(kernel.body);
  ir::walk(kernel.body, [&](Op& op) {
    for (ir::Block& region : op.regions) pipeline_in(region);
  });
}

}  // namespace tilescope::passes
