#include "compiler/passes/axis_analysis.h"

#include <algorithm>
#include <bit>

namespace tilescope::passes {
namespace {

using ir::Attr;
using ir::Op;
using ir::Opcode;
using ir::Value;

// Among powers of two the greatest common divisor is the minimum, which is how it is written throughout.
constexpr int64_t kMaxDivisor = int64_t{1} << 30;

int64_t power_of_two_in(int64_t value) {
  return int64_t{1} << std::countr_zero(static_cast<uint64_t>(value | kMaxDivisor));
}

/// Shortens the contiguous groups along `axis` to at most `length`.
void shorten(ValueFacts& facts, size_t axis, int64_t length) {
  facts.axes[axis].divisibility = facts.divisor_at(axis, length);
  facts.axes[axis].contiguity = std::min(facts.axes[axis].contiguity, length);
}

/// What holds of a value that is either `a` or `b`.
ValueFacts either(ValueFacts a, const ValueFacts& b) {
  for (size_t axis = 0; axis < a.axes.size(); ++axis) {
    shorten(a, axis, b.axes[axis].contiguity);
    AxisFacts& facts = a.axes[axis];
    facts.divisibility = std::min(facts.divisibility, b.divisor_at(axis, facts.contiguity));
    facts.constancy = std::min(facts.constancy, b.axes[axis].constancy);
  }
  a.may_be_negative |= b.may_be_negative;
  a.trusts_divisor |= b.trusts_divisor;
  a.understated |= b.understated;
  return a;
}

/// The longest groups in which `x` counts up without reaching a multiple of `y` after the first element.
int64_t run_between_multiples(const ValueFacts& x, const ValueFacts& y, size_t axis) {
  const AxisFacts& along = x.axes[axis];
  return std::min({along.contiguity, along.divisibility, y.axes[axis].constancy, y.divisor()});
}

class AxisAnalysis {
 public:
  explicit AxisAnalysis(ir::Kernel& kernel) : kernel_(kernel), dataflow_(kernel) {
    for (size_t i = 0; i < kernel.body.arguments.size(); ++i) {
      const Value parameter = kernel.body.arguments[i];
      facts_[parameter] = uniform(parameter, power_of_two_in(kernel.parameters[i].divisor));
      facts_[parameter].may_be_negative = kernel.parameters[i].negative;
    }
    visit(kernel.body);
  }

  ValueTable<ValueFacts> take() { return std::move(facts_); }

 private:
  ValueFacts unknown(Value value) const {
    const ir::Type& type = kernel_.type(value);
    return {.axes = std::vector<AxisFacts>(std::max(type.rank(), 1)),
            .unit = type.pointer ? byte_size(type.dtype) : 1,
            .may_be_negative = !type.pointer && is_signed_integer(type.dtype)};
  }

  /// All elements are one multiple of `divisor`.
  ValueFacts uniform(Value value, int64_t divisor) const {
    ValueFacts facts = unknown(value);
    const ir::Shape& shape = kernel_.type(value).shape;
    for (size_t axis = 0; axis < facts.axes.size(); ++axis)
      facts.axes[axis] = {1, divisor, shape.empty() ? 1 : shape[axis]};
    return facts;
  }

  void visit(ir::Block& block) {
    for (Op& op : block.ops) {
      if (class_of(op.opcode) == ir::OpClass::Control) {
        visit_control(op);
      } else if (op.results.size() == 1 && op.regions.empty()) {
        facts_[op.result()] = infer(op);
      } else {
        for (ir::Block& region : op.regions) {
          for (Value argument : region.arguments) facts_[argument] = unknown(argument);
          visit(region);
        }
        for (Value result : op.results) facts_[result] = unknown(result);
      }
    }
  }

  /// Starts from the initial values and weakens the facts until the body keeps them.
  void visit_control(Op& op) {
    const std::vector<Channel> channels = channels_of(op);
    const bool loops = op.opcode != Opcode::If;
    if (op.opcode == Opcode::For) {
      facts_[op.regions[0].arguments[0]] = either(facts_[op.operands[0]], facts_[op.operands[2]]);
    }
    if (!loops) {
      for (ir::Block& region : op.regions) visit(region);
    }
    for (const Channel& channel : channels) {
      for (Value target : channel.targets) facts_[target] = facts_[*channel.sources[0]];
    }
    for (bool changed = true; changed;) {
      if (loops) {
        for (ir::Block& region : op.regions) visit(region);
      }
      changed = false;
      for (const Channel& channel : channels) {
        const ValueFacts weaker = either(facts_[channel.targets[0]], facts_[*channel.sources[1]]);
        changed |= weaker != facts_[channel.targets[0]];
        for (Value target : channel.targets) facts_[target] = weaker;
      }
    }
  }

  ValueFacts infer(const Op& op) {
    const Value result = op.result();
    ValueFacts facts = unknown(result);
    switch (op.opcode) {
      case Opcode::Constant: {
        const int64_t value = dataflow_.integer_constant(result).value_or(1);
        facts = uniform(result, power_of_two_in(value));
        facts.may_be_negative = value < 0;
        return facts;
      }
      case Opcode::Arange:
        facts.axes[0] = {kernel_.type(result).shape[0], power_of_two_in(op.integer(Attr::Start)), 1};
        facts.may_be_negative = op.integer(Attr::Start) < 0;
        return facts;
      case Opcode::ProgramId:
      case Opcode::NumPrograms: facts.may_be_negative = false; return facts;
      case Opcode::Splat:
      case Opcode::Broadcast:
      case Opcode::Reshape:
      case Opcode::Permute: return infer_shaping(op);
      case Opcode::Asm: return facts;
      case Opcode::Load:
        if (!op.has(Attr::Volatile)) keep_constancy(op, facts);
        return facts;
      default: return class_of(op.opcode) == ir::OpClass::Elementwise ? infer_elementwise(op) : facts;
    }
  }

  void keep_constancy(const Op& op, ValueFacts& facts) {
    for (size_t axis = 0; axis < facts.axes.size(); ++axis) {
      facts.axes[axis].constancy = kMaxDivisor;
      for (Value operand : op.operands) {
        facts.axes[axis].constancy = std::min(facts.axes[axis].constancy, facts_[operand].axes[axis].constancy);
      }
    }
  }

  ValueFacts infer_shaping(const Op& op) {
    const ValueFacts& source = facts_[op.operands[0]];
    const ir::Shape& from = kernel_.type(op.operands[0]).shape;
    const ir::Shape& to = kernel_.type(op.result()).shape;
    ValueFacts facts = source;
    facts.axes = uniform(op.result(), source.divisor()).axes;
    if (op.opcode == Opcode::Splat) return facts;
    for (size_t axis = 0; axis < to.size(); ++axis) {
      if (op.opcode == Opcode::Permute) facts.axes[axis] = source.axes[op.list(Attr::Order)[axis]];
      if (op.opcode == Opcode::Broadcast && from[axis] == to[axis]) facts.axes[axis] = source.axes[axis];
      if (op.opcode == Opcode::Reshape) facts.axes[axis] = reshaped_axis(source, from, to, axis);
    }
    return facts;
  }

  /// A new axis inherits from the old axis with the same row-major stride, if there is one.
  static AxisFacts reshaped_axis(ValueFacts source, const ir::Shape& from, const ir::Shape& to, size_t axis) {
    const auto stride_of = [](const ir::Shape& shape, size_t at) {
      return ir::Type{.shape = {shape.begin() + at + 1, shape.end()}}.element_count();
    };
    for (size_t old = 0; old < from.size() && to[axis] > 1; ++old) {
      if (from[old] == 1 || stride_of(from, old) != stride_of(to, axis)) continue;
      shorten(source, old, to[axis]);
      source.axes[old].constancy = std::min(source.axes[old].constancy, to[axis]);
      return source.axes[old];
    }
    return {1, source.divisor(), 1};
  }

  /// The facts of an integer once it is read at another width, where groups that could wrap round must end.
  ValueFacts resized(Value value, DType to) {
    ValueFacts facts = facts_[value];
    const DType from = kernel_.type(value).dtype;
    // An unsigned value carries no doubt of its own, though it may have wrapped below zero.
    facts.may_be_negative |= is_signed_integer(to) && !is_signed_integer(from);
    const bool exact = from == DType::I32 || bit_width(from) == 64;
    if (exact && bit_width(to) >= bit_width(from)) return facts;
    const int64_t half_range = int64_t{1} << std::min({bit_width(from) - 1, bit_width(to) - 1, 30});
    for (size_t axis = 0; axis < facts.axes.size(); ++axis) {
      const int64_t length = std::min(facts.axes[axis].divisibility, half_range);
      facts.understated |= length < facts.axes[axis].contiguity;
      shorten(facts, axis, length);
    }
    facts.may_be_negative |= is_signed_integer(to) && (bit_width(to) < 32 || bit_width(from) <= 32);
    return facts;
  }

  ValueFacts infer_elementwise(const Op& op) {
    const ir::Type& from = kernel_.type(op.operands[0]);
    const ir::Type& to = kernel_.type(op.result());
    const auto counts = [](const ir::Type& type) {
      return type.pointer || (!is_float(type.dtype) && type.dtype != DType::Bool);
    };
    ValueFacts facts = unknown(op.result());
    keep_constancy(op, facts);
    if (op.opcode == Opcode::Hint) return apply_hint(op);
    if (op.opcode == Opcode::Select) {
      ValueFacts chosen = either(facts_[op.operands[1]], facts_[op.operands[2]]);
      for (size_t axis = 0; axis < chosen.axes.size(); ++axis) {
        shorten(chosen, axis, facts_[op.operands[0]].axes[axis].constancy);
        chosen.axes[axis].constancy = facts.axes[axis].constancy;
      }
      return chosen;
    }
    if (!counts(from)) return facts;
    if (op.opcode == Opcode::Cast && counts(to)) return resized(op.operands[0], to.dtype);
    if (op.opcode == Opcode::Bitcast && counts(to)) {
      const ValueFacts& source = facts_[op.operands[0]];
      if (from.pointer && to.pointer && source.unit == facts.unit) return source;
      for (AxisFacts& axis : facts.axes) axis.divisibility = source.divisor();
      facts.understated = true;
    }
    if (op.operands.size() == 2) infer_binary(op, facts);
    return facts;
  }

  void infer_binary(const Op& op, ValueFacts& facts) {
    const ValueFacts& a = facts_[op.operands[0]];
    const ValueFacts b = op.opcode == Opcode::AddPtr ? resized(op.operands[1], DType::I64) : facts_[op.operands[1]];
    const std::optional<int64_t> constant = dataflow_.integer_constant(op.operands[1]);
    const bool divides = op.opcode == Opcode::Div || op.opcode == Opcode::Rem;
    facts.understated = a.understated || b.understated || (op.opcode == Opcode::Rem && a.may_be_negative);
    const bool trusts_divisor =
        divides && !constant && std::ranges::none_of(kernel_.parameters, &ir::ParameterFacts::negative);
    facts.may_be_negative &= op.opcode == Opcode::Sub || a.may_be_negative || (b.may_be_negative && !trusts_divisor);
    // A remainder has the sign of its dividend.
    facts.trusts_divisor = a.trusts_divisor || (op.opcode != Opcode::Rem && !b.is_surely_not_negative());
    for (size_t axis = 0; axis < facts.axes.size(); ++axis) {
      infer_binary_axis(op.opcode, a, b, constant, axis, facts.axes[axis]);
      facts.axes[axis].divisibility = std::min(facts.axes[axis].divisibility, kMaxDivisor);
    }
  }

  static void infer_binary_axis(Opcode opcode, const ValueFacts& a, const ValueFacts& b,
                                std::optional<int64_t> constant, size_t axis, AxisFacts& out) {
    const AxisFacts& x = a.axes[axis];
    const AxisFacts& y = b.axes[axis];
    const int64_t shifted = constant && *constant >= 0 && *constant < 30 ? int64_t{1} << *constant : 0;
    switch (opcode) {
      case Opcode::Add:
      case Opcode::AddPtr: out.contiguity = std::min(x.constancy, y.contiguity); [[fallthrough]];
      case Opcode::Sub:
        out.contiguity = std::max(out.contiguity, std::min(x.contiguity, y.constancy));
        out.divisibility = std::min(a.divisor_at(axis, out.contiguity), b.divisor_at(axis, out.contiguity) * a.unit);
        break;
      case Opcode::Mul: out.divisibility = a.divisor() * b.divisor(); break;
      case Opcode::Shl: out.divisibility = a.divisor() * std::max<int64_t>(shifted, 1); break;
      case Opcode::Shr:
        if (shifted == 0) break;
        out.constancy = std::max(out.constancy, std::min({x.contiguity, x.divisibility, shifted}));
        out.divisibility = std::max<int64_t>(a.divisor() / shifted, 1);
        break;
      case Opcode::Div:
        if (!a.may_be_negative) out.constancy = std::max(out.constancy, run_between_multiples(a, b, axis));
        if (constant > 0 && a.divisor() % *constant == 0) out.divisibility = a.divisor() / *constant;
        break;
      case Opcode::Rem:
        if (!a.may_be_negative) out.contiguity = run_between_multiples(a, b, axis);
        out.divisibility = std::min(a.divisor_at(axis, out.contiguity), b.divisor());
        break;
      case Opcode::And:
        if (constant) out.contiguity = std::min({x.contiguity, x.divisibility, power_of_two_in(~*constant)});
        out.divisibility = std::max(a.divisor_at(axis, out.contiguity), b.divisor());
        break;
      case Opcode::Or:
      case Opcode::Xor:
      case Opcode::Min:
      case Opcode::Max: out.divisibility = std::min(a.divisor(), b.divisor()); break;
      case Opcode::Lt:
      case Opcode::Ge: out.constancy = std::max(out.constancy, run_between_multiples(a, b, axis)); break;
      case Opcode::Gt:
      case Opcode::Le: out.constancy = std::max(out.constancy, run_between_multiples(b, a, axis)); break;
      default: break;
    }
  }

  ValueFacts apply_hint(const Op& op) {
    ValueFacts facts = facts_[op.operands[0]];
    const ir::Shape& shape = kernel_.type(op.result()).shape;
    for (size_t axis = 0; axis < facts.axes.size(); ++axis) {
      const auto promised = [&](Attr key, int64_t most) {
        const std::vector<int64_t>& list = op.list(key);
        return axis < list.size() && list[axis] > 0 ? std::min(power_of_two_in(list[axis]), most) : 1;
      };
      const int64_t extent = shape.empty() ? 1 : shape[axis];
      AxisFacts& along = facts.axes[axis];
      along.contiguity = std::max(along.contiguity, promised(Attr::Contiguous, extent));
      along.constancy = std::max(along.constancy, promised(Attr::Constant, extent));
      if (!facts.understated || along.contiguity > 1 || shape.empty()) {
        along.divisibility = std::max(along.divisibility, promised(Attr::MultipleOf, kMaxDivisor));
      }
    }
    return facts;
  }

  ir::Kernel& kernel_;
  Dataflow dataflow_;
  ValueTable<ValueFacts> facts_;
};

}  // namespace

int64_t ValueFacts::divisor_at(size_t axis, int64_t step) const {
  const AxisFacts& along = axes[axis];
  return step >= along.contiguity ? along.divisibility : std::min(along.divisibility, step * unit);
}

int64_t ValueFacts::divisor() const {
  // Each axis gives a bound on every element. The weakest is kept, because a hint may overstate a single axis.
  int64_t common = kMaxDivisor;
  for (size_t axis = 0; axis < axes.size(); ++axis) common = std::min(common, divisor_at(axis, 1));
  return common;
}

ValueTable<ValueFacts> analyze_axes(ir::Kernel& kernel) { return AxisAnalysis(kernel).take(); }

}  // namespace tilescope::passes
