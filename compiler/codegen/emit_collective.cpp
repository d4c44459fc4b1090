#include "compiler/codegen/shared_memory.h"

namespace tilescope::codegen {
namespace {

using layout::Bits;
using layout::Columns;
using llvm::Value;

/// One element of each operand of a reduction or scan.
using Tuple = Registers;

/// What reductions and scans share: their operands as tuples, their combiner, and their axis.
class Collective {
 protected:
  Collective(Emitter& target, const ir::Op& source)
      : emitter(target),
        op(source),
        held(emitter.layout_of(op.operands[0])),
        axis(layout::axis_mask(emitter.type_of(op.operands[0]).shape, op.integer(ir::Attr::Axis))) {}

  Tuple operand_at(Bits element) const {
    Tuple tuple;
    for (ir::Value operand : op.operands) tuple.push_back(emitter.registers[operand][register_of(held, element)]);
    return tuple;
  }

  void append_result(const Tuple& tuple) const {
    for (size_t i = 0; i < tuple.size(); ++i) emitter.registers[op.results[i]].push_back(tuple[i]);
  }

  Tuple combine(const Tuple& left, const Tuple& right) const {
    const ir::Block& region = op.regions[0];
    for (size_t i = 0; i < left.size(); ++i) {
      emitter.registers[region.arguments[i]] = {left[i]};
      emitter.registers[region.arguments[left.size() + i]] = {right[i]};
    }
    emit_block(emitter, region);
    emitter.locate(op.loc);
    Tuple combined;
    for (ir::Value yielded : region.yielded()) combined.push_back(emitter.scalar(yielded));
    return combined;
  }

  bool commutes() const {
    using enum ir::Opcode;
    const ir::Block& region = op.regions[0];
    const ir::Op& only = region.ops.front();
    return only.results == region.yielded() && std::ranges::is_permutation(only.operands, region.arguments) &&
           std::ranges::count(std::array{Add, Mul, Min, Max, And, Or, Xor}, only.opcode) > 0;
  }

  bool adds() const { return commutes() && op.regions[0].ops.front().opcode == ir::Opcode::Add; }

  Tuple select(Value* condition, Tuple a, const Tuple& b) const {
    if (condition == emitter.build.getTrue()) return a;
    for (size_t i = 0; i < a.size(); ++i) a[i] = emitter.build.CreateSelect(condition, a[i], b[i]);
    return a;
  }

  /// From the lane whose number differs in `flipped`.
  Tuple from_lane(Tuple tuple, Bits flipped) const {
    for (Value*& value : tuple) value = emitter.shuffle("bfly", value, emitter.build.getInt32(flipped));
    return tuple;
  }

  Tuple from_partner(const Tuple& tuple, Bits column) const {
    return from_lane(tuple, *layout::solve(held.lanes, column));
  }

  /// The elements of thread 0 that differ only in `mask`, in register order.
  std::vector<Bits> own_elements(Bits mask) const {
    Columns columns = held.registers;
    std::erase_if(columns, [&](Bits column) { return (column & mask) == 0; });
    std::vector<Bits> elements;
    for (Bits i = 0; i < layout::bit(columns.size()); ++i) elements.push_back(layout::multiply(columns, i));
    return elements;
  }

  Columns threads_within(Bits mask) const {
    Columns columns = held.threads();
    for (Bits& column : columns) column &= mask;
    return columns;
  }

  /// One thread of those that agree on all but the bits of `folded` writes; then all may read.
  void publish(ExchangeArrays& arrays, const std::map<Bits, Tuple>& partials, Bits folded) const {
    const Columns threads = threads_within(~folded);
    emitter.when(emitter.is_first_among(layout::ignored_inputs(threads)), [&] {
      for (const auto& [element, partial] : partials) {
        if ((element & folded) == 0) arrays.write(threads, element, partial);
      }
    });
    emitter.barrier();
  }

  Emitter& emitter;
  const ir::Op& op;
  const layout::Layout& held;
  Bits axis;
};

/// Within each thread, then across lanes by shuffles, then across warps through shared memory.
class Reduction : Collective {
 public:
  Reduction(Emitter& target, const ir::Op& reduce) : Collective(target, reduce) {}

  void emit() {
    const std::vector<Bits> rows = own_elements(~axis);
    Partials partials;
    for (Bits row : rows) {
      std::vector<Tuple> terms;
      for (Bits position : own_elements(axis)) terms.push_back(operand_at(row | position));
      partials[row] = combine_all(combine_chains(terms, rows.size()));
    }
    Columns lanes = held.lanes;
    std::erase_if(lanes, [&](Bits column) { return (column & axis) == 0; });
    if (commutes() && sharing_pays(rows.size(), lanes.size())) {
      share_out_rows(partials, lanes);
    } else {
      combine_each_row(partials, lanes);
    }
    const Bits across_warps = axis & layout::support(held.warps);
    if (across_warps != 0) combine_warps(partials, across_warps);
    for (Bits row : rows) append_result(partials[row]);
  }

 private:
  using Partials = std::map<Bits, Tuple>;

  /// With few rows or lanes, the selects and the last shuffle of `share_out_rows` cost as much as it saves. It also
  /// makes the rows wait for each other, so long rows of a large tile would all be in registers at once.
  bool sharing_pays(size_t rows, size_t lane_bits) const {
    const size_t elements = held.register_count();
    return rows >= 4 && lane_bits >= 3 && (elements <= 32 || elements / rows <= 4);
  }

  /// A product that is fused with the addition stays unrounded in its own lane, while the partner gets it rounded.
  bool may_fuse(const Value* term) const {
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(term);
    const bool is_sum = instruction != nullptr && instruction->getOpcode() == llvm::Instruction::FAdd;
    return adds() && term->getType()->isFloatingPointTy() && !is_sum;
  }

  /// Both lanes must get the same result, so unless the order cannot matter they put their operands in the same one.
  Tuple combine_lanes(const Tuple& own, Bits column) const {
    const Tuple other = from_partner(own, column);
    if (commutes() && !may_fuse(own[0])) return combine(own, other);
    Value* is_second = emitter.build.CreateIsNotNull(emitter.thread_part(threads_within(column)));
    return combine(select(is_second, other, own), select(is_second, own, other));
  }

  Tuple combine_all(std::vector<Tuple> terms) const {
    for (size_t count = terms.size(); count > 1; count /= 2) {
      for (size_t i = 0; i < count / 2; ++i) terms[i] = combine(terms[2 * i], terms[2 * i + 1]);
    }
    return terms[0];
  }

  /// In a chain, every product of a sum fuses with an addition; in a tree, only half do. A few chains hide latency.
  std::vector<Tuple> combine_chains(const std::vector<Tuple>& terms, size_t rows) const {
    constexpr size_t kChains = 4;
    constexpr size_t kLongestChain = 16;
    const size_t length = std::clamp<size_t>(terms.size() * rows / kChains, 1, std::min(terms.size(), kLongestChain));
    std::vector<Tuple> totals;
    for (size_t i = 0; i < terms.size(); ++i) {
      if (i % length == 0) {
        totals.push_back(terms[i]);
      } else {
        totals.back() = combine(totals.back(), terms[i]);
      }
    }
    return totals;
  }

  void combine_each_row(Partials& partials, const Columns& lanes) const {
    for (Bits column : lanes) {
      for (auto& [row, partial] : partials) partial = combine_lanes(partial, column);
    }
  }

  /// At each step two lanes split their rows, and each combines one half, so the shuffles halve from step to step.
  /// In the end every lane fetches each row from the lane that has it.
  void share_out_rows(Partials& partials, const Columns& lanes) const {
    Columns row_bits = held.registers;
    std::erase_if(row_bits, [&](Bits column) { return (column & axis) != 0; });
    row_bits = layout::slice(row_bits, 0, lanes.size());
    Partials kept = partials;
    Columns owner_bits;
    Columns same_lane = layout::unit_columns(layout::kWarpSize - 1);
    for (size_t step = 0; step < row_bits.size(); ++step) {
      Value* is_second = emitter.build.CreateIsNotNull(emitter.thread_part(threads_within(lanes[step])));
      Partials halved;
      for (const auto& [row, first] : kept) {
        if ((row & row_bits[step]) != 0) continue;
        const Tuple& second = kept.at(row | row_bits[step]);
        const Tuple received = from_partner(select(is_second, first, second), lanes[step]);
        halved[row] = combine(select(is_second, second, first), received);
      }
      kept = std::move(halved);
      owner_bits.push_back(*layout::solve(held.lanes, lanes[step]));
      same_lane[layout::log2_exact(owner_bits.back())] = 0;
    }
    combine_each_row(kept, layout::slice(lanes, row_bits.size(), lanes.size()));
    for (auto& [row, partial] : partials) {
      const Bits shared_out = row & layout::support(row_bits);
      Value* owner = emitter.build.CreateOr(emitter.thread_part(same_lane),
                                            layout::multiply(owner_bits, *layout::solve(row_bits, shared_out)));
      partial = kept.at(row ^ shared_out);
      for (Value*& value : partial) value = emitter.shuffle("idx", value, owner);
    }
  }

  /// Every thread reads the partials of all the warps, unless there are many: lanes that hold the same row then read
  /// four each, and combine theirs by shuffles.
  void combine_warps(Partials& partials, Bits across_warps) const {
    ExchangeArrays arrays(emitter, op);
    publish(arrays, partials, axis & ~across_warps);
    Columns warps = layout::unit_columns(across_warps);
    Columns threads = threads_within(~axis);
    Columns partners;
    const bool are_many = warps.size() > 3 && commutes();
    for (int lane = 0; are_many && lane < layout::kLaneBits && warps.size() > 2; ++lane) {
      if (threads[lane] != 0) continue;
      threads[lane] = warps.back();
      warps.pop_back();
      partners.push_back(layout::bit(lane));
    }
    for (auto& [row, partial] : partials) {
      std::vector<Tuple> terms;
      for (Bits warp = 0; warp < layout::bit(warps.size()); ++warp)
        terms.push_back(arrays.read(threads, row | layout::multiply(warps, warp)));
      partial = combine_all(terms);
      for (Bits partner : partners) partial = combine(partial, from_lane(partial, partner));
    }
  }
};

/// Each thread scans its runs of neighbours. Then, for each further bit of the axis, a run learns the total of the
/// sibling group and takes it into its carry if that group comes first. This needs no identity element, keeps the
/// order of operands, and works wherever the layout puts each bit.
class Scan : Collective {
 public:
  Scan(Emitter& target, const ir::Op& scan)
      : Collective(target, scan), reverse_(scan.has(ir::Attr::Reverse)), run_(passes::run_in_registers(held, axis)) {}

  void emit() {
    std::map<Bits, Tuple> scanned;
    for (Bits run : own_elements(~run_)) {
      Tuple& total = totals_[run];
      for (Bits position : in_scan_order(run_)) {
        total = total.empty() ? operand_at(run | position) : combine(total, operand_at(run | position));
        scanned[run | position] = total;
      }
    }
    for (Bits column : layout::unit_columns(axis & ~run_)) {
      if (layout::contains(held.warps, column)) {
        join_through_shared(axis & ~(column - 1));
        break;
      }
      if (layout::contains(held.lanes, column)) {
        join_lanes(column);
      } else {
        join_registers(column);
      }
    }
    for (Bits element : own_elements(~Bits{0})) {
      const Carry& carry = carries_[element & ~run_];
      const Tuple& own = scanned[element];
      append_result(carry.value.empty() ? own : select(carry.exists, combine(carry.value, own), own));
    }
  }

 private:
  /// The combination of all that precedes a run. The first run has none.
  struct Carry {
    Tuple value;
    Value* exists = nullptr;
  };

  std::vector<Bits> in_scan_order(Bits mask) const {
    const Columns columns = layout::unit_columns(mask);
    std::vector<Bits> positions;
    for (Bits i = 0; i < layout::bit(columns.size()); ++i)
      positions.push_back(layout::multiply(columns, i) ^ (reverse_ ? mask : 0));
    return positions;
  }

  Value* thread_is_at(Bits mask, Bits position) const {
    return emitter.build.CreateICmpEQ(emitter.thread_part(threads_within(mask)),
                                      emitter.build.getInt32(position & layout::support(held.threads())));
  }

  void prepend(Bits run, const Tuple& earlier, Value* condition) {
    Carry& carry = carries_[run];
    if (carry.value.empty()) {
      // A sum has an identity, which spares the later selects.
      llvm::Type* type = earlier[0]->getType();
      carry = !adds()
                  ? Carry{earlier, condition}
                  : Carry{select(condition, earlier,
                                 {llvm::ConstantExpr::getBinOpIdentity(
                                     type->isIntegerTy() ? llvm::Instruction::Add : llvm::Instruction::FAdd, type)}),
                          emitter.build.getTrue()};
    } else {
      const Tuple longer = select(carry.exists, combine(earlier, carry.value), earlier);
      carry = {select(condition, longer, carry.value), select(carry.exists, {emitter.build.getTrue()}, {condition})[0]};
    }
  }

  void join_lanes(Bits column) {
    Value* is_second = thread_is_at(column, in_scan_order(column)[1]);
    for (auto& [run, total] : totals_) {
      const Tuple other = from_partner(total, column);
      prepend(run, other, is_second);
      total = commutes() ? combine(total, other) : select(is_second, combine(other, total), combine(total, other));
    }
  }

  void join_registers(Bits column) {
    for (auto& [run, total] : totals_) {
      if ((run & column) != in_scan_order(column)[0]) continue;
      prepend(run ^ column, total, emitter.build.getTrue());
      total = totals_[run ^ column] = combine(total, totals_[run ^ column]);
    }
  }

  /// Handles all the remaining bits, `upper`, at once: every thread goes through the totals of all groups in order.
  void join_through_shared(Bits upper) {
    ExchangeArrays arrays(emitter, op);
    publish(arrays, totals_, axis & ~upper);
    const Bits in_registers = layout::support(held.registers);
    const std::vector<Bits> positions = in_scan_order(upper);
    std::map<Bits, Tuple> preceding;
    for (Bits row : own_elements(~axis)) {
      Tuple prefix;
      for (size_t i = 1; i < positions.size(); ++i) {
        const Tuple total = arrays.read(threads_within(~axis), row | positions[i - 1]);
        prefix = prefix.empty() ? total : combine(prefix, total);
        Tuple& chosen = preceding[row | (positions[i] & in_registers)];
        chosen = chosen.empty() ? prefix : select(thread_is_at(upper, positions[i]), prefix, chosen);
      }
    }
    Value* is_later_thread = emitter.build.CreateNot(thread_is_at(upper, positions[0]));
    for (const auto& [run, total] : totals_) {
      const bool may_be_first = (run & upper) == (positions[0] & in_registers);
      prepend(run, preceding[run & (upper | ~axis)], may_be_first ? is_later_thread : emitter.build.getTrue());
    }
  }

  bool reverse_;
  Bits run_;
  std::map<Bits, Tuple> totals_;  ///< For each run, of the group that has been joined so far.
  std::map<Bits, Carry> carries_;
};

}  // namespace

void emit_reduce(Emitter& emitter, const ir::Op& op) { Reduction(emitter, op).emit(); }

void emit_scan(Emitter& emitter, const ir::Op& op) { Scan(emitter, op).emit(); }

}  // namespace tilescope::codegen
