#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <unordered_set>

#include "compiler/ir/predicates.h"
#include "compiler/passes/passes.h"

namespace tilescope::passes {
namespace {

using ir::Attr;
using ir::Op;
using ir::Opcode;
using ir::Value;

/// Only what the analyses gain from; LLVM folds the rest.
std::optional<int64_t> fold_integers(Opcode opcode, uint64_t a, uint64_t b) {
  switch (opcode) {
    case Opcode::Add: return a + b;
    case Opcode::Sub: return a - b;
    case Opcode::Mul: return a * b;
    case Opcode::And: return a & b;
    case Opcode::Or: return a | b;
    case Opcode::Xor: return a ^ b;
    case Opcode::Eq: return a == b;
    case Opcode::Ne: return a != b;
    default: break;
  }
  // Signed and unsigned numbers are ordered alike only here.
  if (a > INT64_MAX || b > INT64_MAX) return std::nullopt;
  switch (opcode) {
    case Opcode::Lt: return a < b;
    case Opcode::Ge: return a >= b;
    case Opcode::Min: return std::min(a, b);
    case Opcode::Max: return std::max(a, b);
    default: return std::nullopt;
  }
}

/// Unlike ==, tells 0.0 from -0.0 and finds a NaN equal to itself.
bool same_attribute(const ir::Attribute& a, const ir::Attribute& b) {
  const auto* x = std::get_if<double>(&a.value);
  const auto* y = std::get_if<double>(&b.value);
  if (x == nullptr || y == nullptr) return a == b;
  return a.key == b.key && std::bit_cast<uint64_t>(*x) == std::bit_cast<uint64_t>(*y);
}

class Simplifier {
 public:
  explicit Simplifier(ir::Kernel& kernel) : kernel_(kernel), dataflow_(kernel) {}

  void run(ir::Block& block) {
    std::vector<Available::iterator> added;
    std::unordered_set<const Op*> in_block;
    for (Op& op : block.ops) {
      substitution_.apply(op);
      for (ir::Block& region : op.regions) run(region);
      drop_true_mask(op);
      if (!is_pure(op.opcode) || op.results.size() != 1 || !op.regions.empty()) continue;
      accumulate_in_dot(op, in_block);
      drop_saturated_limit(op);
      in_block.insert(&op);
      fold_to_constant(op);
      std::optional<Value> same = find_identity(op);
      if (!same) same = find_equal(op);
      if (same) {
        substitution_.set(op.result(), *same);
      } else {
        added.push_back(available_.emplace(key_of(op), &op));
      }
    }
    for (const auto& entry : added) available_.erase(entry);
  }

 private:
  using Key = std::tuple<Opcode, std::vector<Value>, int64_t>;
  using Available = std::multimap<Key, const Op*>;

  /// Holds a constant's value, or the constants of an unrolled loop would each be compared with all the others.
  Key key_of(const Op& op) const {
    const auto* real = op.opcode == Opcode::Constant ? std::get_if<double>(op.find(Attr::Value)) : nullptr;
    if (real != nullptr) return {op.opcode, op.operands, std::bit_cast<int64_t>(*real)};
    return {op.opcode, op.operands, dataflow_.integer_constant(op.result()).value_or(0)};
  }

  std::optional<Value> find_equal(const Op& op) const {
    for (auto [it, end] = available_.equal_range(key_of(op)); it != end; ++it) {
      const Op& other = *it->second;
      if (kernel_.type(other.result()) == kernel_.type(op.result()) &&
          std::ranges::equal(other.attributes, op.attributes, same_attribute)) {
        return other.result();
      }
    }
    return std::nullopt;
  }

  void drop_true_mask(Op& op) const {
    const std::optional<Value> mask = mask_of(op);
    if (!mask || dataflow_.integer_constant(*mask) != 1) return;
    if (op.opcode != Opcode::AsyncCopy) op.operands.resize(op.opcode == Opcode::Load ? 1 : 2);
  }

  /// A cast to fp8 saturates, so the outer limit of a clamp to its range does nothing. The inner one removes NaN.
  void drop_saturated_limit(Op& cast) const {
    const DType dtype = kernel_.type(cast.result()).dtype;
    if (cast.opcode != Opcode::Cast || !is_fp8(dtype)) return;
    const auto limit_of = [&](const Op* op) -> std::optional<double> {
      const bool limits = op != nullptr && (op->opcode == Opcode::Min || op->opcode == Opcode::Max);
      const Op* limit = limits && !op->has(Attr::PropagateNan) ? dataflow_.definition(op->operands[1]) : nullptr;
      const auto* value = limit != nullptr ? std::get_if<double>(limit->find(Attr::Value)) : nullptr;
      return value != nullptr && !std::isnan(*value) ? std::optional(*value) : std::nullopt;
    };
    const Op* outer = dataflow_.definition(cast.operands[0]);
    const std::optional<double> limit = limit_of(outer);
    if (!limit || !limit_of(dataflow_.definition(outer->operands[0]))) return;
    if ((outer->opcode == Opcode::Min ? *limit : -*limit) >= float_format(dtype).max)
      cast.operands[0] = outer->operands[0];
  }

  void fold_to_constant(Op& op) const {
    if (const std::optional<ir::AttrValue> value = constant_value(op)) {
      op.opcode = Opcode::Constant;
      op.operands.clear();
      op.attributes = {{Attr::Value, *value}};
    }
  }

  std::optional<ir::AttrValue> constant_value(const Op& op) const {
    if (op.operands.empty()) return std::nullopt;
    const Op* source = dataflow_.definition(op.operands[0]);
    if (source == nullptr || source->opcode != Opcode::Constant) return std::nullopt;
    const ir::AttrValue& value = *source->find(Attr::Value);
    if (class_of(op.opcode) == ir::OpClass::Shaping && op.opcode != Opcode::Join) return value;

    const DType dtype = kernel_.type(op.result()).dtype;
    const std::optional<int64_t> first = dataflow_.integer_constant(op.operands[0]);
    if (op.opcode == Opcode::Cast) {
      if (dataflow_.is_zero(op.operands[0])) return is_float(dtype) ? ir::AttrValue(0.0) : ir::AttrValue(int64_t{0});
      if (first && !is_float(dtype) && dtype != DType::Bool) return wrap_integer(dtype, *first);
    }
    const std::optional<int64_t> second = dataflow_.integer_constant(op.operands.back());
    const std::optional<int64_t> folded = first && second ? fold_integers(op.opcode, *first, *second) : std::nullopt;
    if (folded) return wrap_integer(dtype, *folded);
    return std::nullopt;
  }

  std::optional<Value> find_identity(const Op& op) const {
    const auto neutral = [&](int64_t element, bool commutes) -> std::optional<Value> {
      if (dataflow_.integer_constant(op.operands[1]) == element) return op.operands[0];
      if (commutes && dataflow_.integer_constant(op.operands[0]) == element) return op.operands[1];
      return std::nullopt;
    };
    if (op.opcode == Opcode::Select) {
      const std::optional<int64_t> condition = dataflow_.integer_constant(op.operands[0]);
      return condition ? std::optional(op.operands[*condition != 0 ? 1 : 2]) : std::nullopt;
    }
    const ir::Type& type = kernel_.type(op.result());
    if (holds_floats(type)) return std::nullopt;
    switch (op.opcode) {
      case Opcode::Add:
      case Opcode::Or: return neutral(0, true);
      case Opcode::Sub:
      case Opcode::AddPtr: return neutral(0, false);
      case Opcode::Mul: return neutral(1, true);
      case Opcode::Div: return neutral(1, false);
      case Opcode::And: return neutral(wrap_integer(type.dtype, -1), true);
      default: return std::nullopt;
    }
  }

  /// x + dot(a, b, 0) becomes dot(a, b, x), except for fp8, whose tensor cores may add more coarsely than that.
  void accumulate_in_dot(Op& sum, const std::unordered_set<const Op*>& in_block) const {
    if (sum.opcode != Opcode::Add) return;
    for (size_t side : {0, 1}) {
      const Op* dot = dataflow_.definition(sum.operands[side]);
      if (!in_block.contains(dot) || dot->opcode != Opcode::Dot || !dataflow_.is_zero(dot->operands[2])) continue;
      if (dataflow_.users(dot->result()).size() != 1 || sum.operands[0] == sum.operands[1]) continue;
      if (is_fp8(kernel_.type(dot->operands[0]).dtype)) continue;
      sum.operands = {dot->operands[0], dot->operands[1], sum.operands[1 - side]};
      sum.opcode = Opcode::Dot;
      sum.attributes = dot->attributes;
      sum.loc = dot->loc;
      return;
    }
  }

  ir::Kernel& kernel_;
  Dataflow dataflow_;
  Substitution substitution_;
  Available available_;
};

}  // namespace

void simplify(ir::Kernel& kernel) { Simplifier(kernel).run(kernel.body); }

}  // namespace tilescope::passes
