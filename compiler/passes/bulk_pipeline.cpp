#include "compiler/passes/bulk_pipeline.h"

#include <algorithm>

namespace tilescope::passes {

using ir::Attr;
using ir::Builder;
using ir::Op;
using ir::Opcode;
using ir::Value;

Value emit_panel_ring(Builder& build, const Window& window, int slots) {
  const Value ring = build.emit(Opcode::SharedRing, {}, window.tile,
                                {{Attr::Slots, int64_t{slots}}, {Attr::Axis, int64_t{window.tile_axis}}});
  build.kernel().set_name(ring, "ring");
  return ring;
}

BulkPipeline::BulkPipeline(ir::Kernel& kernel, const LoopSite& site, LoopSlice slice, std::vector<BulkAccess> loads,
                           int slots, OpIterator refill)
    : kernel_(kernel),
      site_(site),
      slice_(std::move(slice)),
      loads_(std::move(loads)),
      slots_(slots),
      refill_(refill) {}

void BulkPipeline::run_alone(const std::optional<DelayedDot>& delayed) {
  delayed_ = delayed;
  Builder build = site_.before(kernel_);
  const Cursor start = open(build);
  const Cursor inner = rewrite_body(fill(build, slice_.first(build), {}, start, true), start);
  if (!delayed) return close(site_.after(kernel_));

  const Value slot = final_value(*site_.loop, inner.slot);
  site_.after(kernel_).create(Opcode::SlotWait, {signals_, slot, final_value(*site_.loop, inner.phase)});
  read_ring(*site_.block, delayed->last_load, delayed->load, slot);
  close({kernel_, *site_.block, std::next(delayed->last_dot), site_.loop->loc});
}

void BulkPipeline::run_across(const LoopSite& outer, const LoopSlice& outer_slice) {
  const auto fill_for = [&](Builder& build, const Turn& turn, const Cursor& cursor, bool is_fresh) {
    const Substitution outside = outer_slice.replay(build, turn);
    Turn first = slice_.first(build, outside);
    first.exists = build.binary(Opcode::And, first.exists, turn.exists);
    fill(build, first, outside, cursor, is_fresh);
  };
  Builder outermost = outer.before(kernel_);
  const Cursor start = open(outermost);
  fill_for(outermost, outer_slice.first(outermost), start, true);
  const Cursor cursor = carry(*outer.loop, start);

  Builder before = site_.before(kernel_);
  Turn ahead = slice_.first(before);
  for (int slot = 0; slot + 1 < slots_; ++slot) ahead = slice_.next(before, ahead, slice_.replay(before, ahead));
  const Cursor inner = rewrite_body(ahead, cursor);

  Builder after = site_.after(kernel_);
  const Cursor end{final_value(*site_.loop, inner.slot), final_value(*site_.loop, inner.phase)};
  const Turn current = outer_slice.current(after);
  fill_for(after, outer_slice.next(after, current, outer_slice.replay(after, current)), end, false);
  set_next(*outer.loop, cursor.slot, end.slot);
  set_next(*outer.loop, cursor.phase, end.phase);
  close(outer.after(kernel_));
}

BulkPipeline::Cursor BulkPipeline::open(Builder build) {
  for (const BulkAccess& load : loads_) {
    build.loc = load.op->loc;
    rings_.push_back(emit_panel_ring(build, load.window, slots_));
  }
  build.loc = site_.loop->loc;
  signals_ = build.emit(Opcode::Signals, {}, {DType::I64}, {{Attr::Slots, int64_t{slots_}}});
  kernel_.set_name(signals_, "signals");
  const Value zero = build.constant({DType::I32}, 0);
  return {zero, zero};
}

void BulkPipeline::close(Builder build) {
  std::vector<Value> operands{signals_};
  operands.insert(operands.end(), rings_.begin(), rings_.end());
  build.loc = site_.loop->loc;
  build.create(Opcode::SignalsEnd, operands);
}

BulkPipeline::Cursor BulkPipeline::advance(Builder& build, const Cursor& cursor) const {
  const Value following = build.binary(Opcode::Add, cursor.slot, build.constant({DType::I32}, 1));
  const Value wraps = build.binary(Opcode::Eq, following, build.constant({DType::I32}, slots_));
  return {build.select(wraps, build.constant({DType::I32}, 0), following),
          build.binary(Opcode::Xor, cursor.phase, build.cast(wraps, DType::I32))};
}

BulkPipeline::Cursor BulkPipeline::carry(Op& loop, const Cursor& initial) const {
  return {add_carried(kernel_, loop, initial.slot, "slot"), add_carried(kernel_, loop, initial.phase, "phase")};
}

/// A delayed load is fetched once more than the loop turns. The others then fetch zeros.
void BulkPipeline::fetch(Builder& build, const Substitution& early, const Turn& turn, std::vector<Value> claim) const {
  Op& elected = build.create(Opcode::If, {delayed_ ? turn.is_due : turn.exists}, {}, {{Attr::Elected, int64_t{1}}});
  elected.regions.resize(2);
  Builder inside(kernel_, elected.regions[0], site_.loop->loc);
  int64_t bytes = 0;
  for (const BulkAccess& load : loads_) bytes += load.window.bytes();
  const Value slot = claim[0];
  claim.insert(claim.begin(), signals_);
  inside.create(Opcode::SlotClaim, std::move(claim), {}, {{Attr::Bytes, bytes}});
  for (size_t i = 0; i < loads_.size(); ++i) {
    std::vector<Value> operands{rings_[i], slot, signals_, loads_[i].map};
    inside.loc = loads_[i].op->loc;
    const Window& window = loads_[i].window;
    for (size_t axis = 0; axis < window.offsets.size(); ++axis) {
      const Value offset = early(window.offsets[axis]);
      const bool may_overrun = delayed_ && delayed_->load != i && axis == window.row_axis;
      operands.push_back(
          may_overrun ? inside.select(turn.exists, offset, inside.constant({DType::I32}, Window::kOutside)) : offset);
    }
    inside.create(Opcode::BulkCopy, std::move(operands));
  }
  for (ir::Block& region : elected.regions) Builder(kernel_, region, site_.loop->loc).create(Opcode::Yield, {});
}

/// Fetches the first turns, and gives the one after them.
Turn BulkPipeline::fill(Builder& build, Turn ahead, const Substitution& outside, Cursor cursor, bool is_fresh) const {
  for (int i = 0; i + 1 < slots_; ++i) {
    const Cursor following = advance(build, cursor);
    std::vector<Value> claim{cursor.slot};
    // The slot was released in the turn that read the following one, a round ago.
    if (!is_fresh) claim.push_back(build.binary(Opcode::Xor, following.phase, build.constant({DType::I32}, 1)));
    const Substitution early = slice_.replay(build, ahead, outside);
    fetch(build, early, ahead, std::move(claim));
    ahead = slice_.next(build, ahead, early);
    cursor = following;
  }
  return ahead;
}

/// The very first turn releases a slot that nothing has filled yet, which makes it like every other.
BulkPipeline::Cursor BulkPipeline::rewrite_body(const Turn& initial, const Cursor& start) {
  Op& loop = *site_.loop;
  ir::Block& body = loop.regions[0];
  const Cursor cursor = carry(loop, start);
  const Turn ahead = slice_.carry(initial);
  auto first_load = body.ops.begin();
  while (std::ranges::count(loads_, first_load, &BulkAccess::op) == 0) ++first_load;
  Builder(kernel_, body, first_load, loop.loc).create(Opcode::SlotWait, {signals_, cursor.slot, cursor.phase});

  if (delayed_) {
    // This passes at once, but ptxas does not move the wait for the dot across it, up before the exponentials.
    Builder(kernel_, body, delayed_->first_use, loop.loc)
        .create(Opcode::SlotWait, {signals_, cursor.slot, cursor.phase});
  }

  Builder build(kernel_, body, refill_, loop.loc);
  const Value is_first = build.binary(Opcode::Eq, cursor.slot, build.constant({DType::I32}, 0));
  const Value below = build.binary(Opcode::Sub, cursor.slot, build.constant({DType::I32}, 1));
  const Value previous = build.select(is_first, build.constant({DType::I32}, slots_ - 1), below);
  const Substitution early = slice_.replay(build, ahead);
  build.create(Opcode::SlotRelease, {signals_, previous});
  fetch(build, early, ahead, {previous, cursor.phase});
  slice_.set_next(ahead, slice_.next(build, ahead, early));
  const Cursor following = advance(build, cursor);
  set_next(loop, cursor.slot, following.slot);
  set_next(loop, cursor.phase, following.phase);

  for (size_t i = 0; i < loads_.size(); ++i) read_ring(body, loads_[i].op, i, cursor.slot);
  return cursor;
}

void BulkPipeline::read_ring(ir::Block& block, OpIterator load, size_t index, Value slot) const {
  const ir::Type& tile = loads_[index].window.tile;
  Op read{.opcode = Opcode::SharedLoad, .operands = {rings_[index], slot}, .loc = load->loc};
  if (kernel_.type(load->result()) != tile) {
    read.results = {kernel_.add_value(tile)};
    block.ops.insert(load, read);
    read = {.opcode = Opcode::Reshape, .operands = read.results, .loc = load->loc};
  }
  read.results = load->results;
  *load = std::move(read);
}

}  // namespace tilescope::passes
