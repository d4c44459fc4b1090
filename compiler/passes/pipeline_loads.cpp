#include <algorithm>

#include "compiler/layout/shared_access.h"
#include "compiler/passes/affine_analysis.h"
#include "compiler/passes/lookahead.h"
#include "compiler/passes/passes.h"

namespace tilescope::passes {
namespace {

using ir::Attr;
using ir::Builder;
using ir::Op;
using ir::Opcode;
using ir::Value;

class LoopPipeliner {
 public:
  LoopPipeliner(ir::Kernel& kernel, const Dataflow& dataflow, ir::Block& outside, OpIterator loop, int stages)
      : kernel_(kernel),
        dataflow_(dataflow),
        outside_(outside),
        loop_(loop),
        body_(loop->regions[0]),
        slots_(stages),
        slice_(kernel, *loop) {}

  void run(const ValueTable<Storages>& storages) {
    if (slots_ < 2 || dataflow_.integer_constant(loop_->operands[2]).value_or(0) == 0) return;
    choose_loads(storages);
    if (loads_.empty()) return;
    // A short loop has all its tiles fetched beforehand.
    const std::optional<int64_t> turns = AffineAnalysis(kernel_, dataflow_, *loop_).turns();
    refills_ = !turns || *turns > slots_;
    if (!refills_) slots_ = std::max(static_cast<int>(*turns), 1);
    rewrite_body(emit_prologue());
    // The last copies fetch nothing but still write zeros, and must land before the memory is used again.
    Builder(kernel_, outside_, std::next(loop_), loop_->loc)
        .create(Opcode::AsyncWait, rings_, {}, {{Attr::Pending, int64_t{0}}});
  }

 private:
  int lead() const { return refills_ ? slots_ - 1 : slots_; }

  void choose_loads(const ValueTable<Storages>& storages) {
    const Storages written = unsafe_to_prefetch(body_, dataflow_, storages);
    for (Op& op : body_.ops) {
      if (op.opcode != Opcode::Load || (storages[op.operands[0]] & written) != 0 || !can_copy(op)) continue;
      if (slice_.include({op.operands[0], mask_of(op).value_or(op.operands[0])})) loads_.push_back(&op);
    }
  }

  bool can_copy(const Op& load) const {
    const ir::Type& type = kernel_.type(load.result());
    const bool fills_with_zero = load.operands.size() < 3 || dataflow_.is_zero(load.operands[2]);
    const bool wide_enough = load.integer(Attr::Vector, 1) * type.element_bytes() >= layout::kWordBytes;
    return type.rank() >= 2 && type.dtype != DType::Bool && load.has(Attr::Axis) && fills_with_zero && wide_enough &&
           dataflow_.feeds_dot(load.result(), 2);
  }

  Turn emit_prologue() {
    Builder build(kernel_, outside_, loop_, loop_->loc);
    for (const Op* load : loads_) {
      build.loc = load->loc;
      rings_.push_back(
          build.emit(Opcode::SharedRing, {}, kernel_.type(load->result()), {{Attr::Slots, int64_t{slots_}}}));
      kernel_.set_name(rings_.back(), "ring");
    }
    build.loc = loop_->loc;
    Turn ahead = slice_.first(build);
    for (int slot = 0; slot < lead(); ++slot) ahead = fetch(build, ahead, build.constant({DType::I32}, slot));
    return ahead;
  }

  /// Starts the copies of one turn as one group, and gives the next turn.
  Turn fetch(Builder& build, const Turn& ahead, Value slot) {
    const Substitution early = slice_.replay(build, ahead);
    for (size_t i = 0; i < loads_.size(); ++i) {
      const Op& load = *loads_[i];
      build.loc = load.loc;
      Value mask = build.broadcast(ahead.exists, kernel_.type(load.result()).shape);
      if (const std::optional<Value> own = mask_of(load)) mask = build.binary(Opcode::And, mask, early(*own));
      build.create(Opcode::AsyncCopy, {rings_[i], slot, early(load.operands[0]), mask}, {}, load.attributes);
    }
    build.loc = loop_->loc;
    build.create(Opcode::AsyncCommit, {});
    return slice_.next(build, ahead, early);
  }

  /// Each turn waits for its own tiles and refills the slot that the one before it read. One barrier after the wait
  /// then covers both.
  void rewrite_body(const Turn& initial) {
    Builder before(kernel_, outside_, loop_, loop_->loc);
    const Value read_slot = add_carried(kernel_, *loop_, before.constant({DType::I32}, 0), "read_slot");
    Builder build(kernel_, body_, refill_point(body_, slots_), loop_->loc);
    if (refills_) {
      const Value write_slot = add_carried(kernel_, *loop_, before.constant({DType::I32}, slots_ - 1), "write_slot");
      const Turn ahead = slice_.carry(initial);
      slice_.set_next(ahead, fetch(build, ahead, write_slot));
      set_next(*loop_, write_slot, read_slot);
    } else {
      build.create(Opcode::AsyncCommit, {});
    }
    const Value following = build.binary(Opcode::Add, read_slot, build.constant({DType::I32}, 1));
    const Value wraps = build.binary(Opcode::Eq, following, build.constant({DType::I32}, slots_));
    set_next(*loop_, read_slot, build.select(wraps, build.constant({DType::I32}, 0), following));

    Builder(kernel_, body_, body_.ops.begin(), loop_->loc)
        .create(Opcode::AsyncWait, rings_, {}, {{Attr::Pending, int64_t{lead() - 1}}});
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
  int slots_;
  bool refills_ = true;
  LoopSlice slice_;
  std::vector<Op*> loads_;
  std::vector<Value> rings_;
};

}  // namespace

void pipeline_loads(ir::Kernel& kernel, int stages, int fewer) {
  const Dataflow dataflow(kernel);
  const ValueTable<Storages> storages = analyze_aliasing(kernel);
  // Groups of copies are counted per thread, not per ring, so pipelines cannot nest.
  for (const auto& [block, loop] : innermost_loops(kernel)) {
    LoopPipeliner(kernel, dataflow, *block, loop, loop->integer(Attr::Stages, stages) - fewer).run(storages);
  }
}

}  // namespace tilescope::passes
