#include "compiler/passes/affine_analysis.h"

#include <algorithm>

namespace tilescope::passes {
namespace {

using ir::Attr;
using ir::Op;
using ir::Opcode;
using ir::Value;

/// A carried value as it was before the turn.
constexpr Polynomial::Unknown kBefore = -2;
// Shared subexpressions are evaluated once for each use, and products multiply out, so both need a bound.
constexpr int kMostSteps = 1000;
constexpr size_t kMostTerms = 32;

bool counts_exactly(const ir::Type& type) {
  return type.pointer || type.dtype == DType::I32 || type.dtype == DType::I64;
}

}  // namespace

AffineAnalysis::AffineAnalysis(const ir::Kernel& kernel, const Dataflow& dataflow, const Op& loop)
    : kernel_(kernel), dataflow_(dataflow), loop_(loop) {
  varying_.insert(loop.regions[0].arguments.begin(), loop.regions[0].arguments.end());
  ir::walk(loop.regions[0], [&](const Op& op) {
    varying_.insert(op.results.begin(), op.results.end());
    for (const ir::Block& region : op.regions) varying_.insert(region.arguments.begin(), region.arguments.end());
  });
}

AffineAnalysis::Indices AffineAnalysis::own_indices(Value value) const {
  Indices indices;
  for (int axis = 0; axis < kernel_.type(value).rank(); ++axis) indices.push_back(index_along(axis));
  return indices;
}

std::optional<Polynomial> AffineAnalysis::polynomial(Value value) {
  steps_left_ = kMostSteps;
  return evaluate(value, own_indices(value));
}

std::optional<std::vector<AffineAnalysis::Bound>> AffineAnalysis::bounds(Value mask) {
  steps_left_ = kMostSteps;
  std::vector<Bound> found;
  if (!collect_bounds(mask, own_indices(mask), found)) return std::nullopt;
  return found;
}

std::optional<int64_t> AffineAnalysis::turns() {
  const std::optional<Polynomial> start = polynomial(loop_.operands[0]);
  const std::optional<Polynomial> stop = polynomial(loop_.operands[1]);
  const int64_t step = dataflow_.integer_constant(loop_.operands[2]).value_or(0);
  const std::optional<int64_t> distance = start && stop ? (*stop - *start).constant() : std::nullopt;
  if (!distance || step <= 0 || *distance > INT32_MAX) return std::nullopt;
  return *distance <= 0 ? 0 : (*distance - 1) / step + 1;
}

/// The index along an axis of extent 1 is never looked at.
std::optional<AffineAnalysis::Indices> AffineAnalysis::operand_indices(const Op& shaping, const Indices& result) const {
  const ir::Shape& from = kernel_.type(shaping.operands[0]).shape;
  const ir::Shape& to = kernel_.type(shaping.result()).shape;
  Indices indices(from.size());
  switch (shaping.opcode) {
    case Opcode::Splat: return indices;
    case Opcode::Broadcast: return result;
    case Opcode::Permute:
      for (size_t axis = 0; axis < to.size(); ++axis) indices[shaping.list(Attr::Order)[axis]] = result[axis];
      return indices;
    case Opcode::Reshape:
      for (size_t axis = 0, other = 0; axis < from.size(); ++axis) {
        if (from[axis] == 1) continue;
        while (to[other] == 1) ++other;
        if (to[other] != from[axis]) return std::nullopt;
        indices[axis] = result[other++];
      }
      return indices;
    default: return std::nullopt;
  }
}

std::optional<Polynomial> AffineAnalysis::evaluate(Value value, const Indices& indices) {
  const ir::Type& type = kernel_.type(value);
  if (--steps_left_ < 0 || !counts_exactly(type)) return std::nullopt;
  const std::vector<Value>& arguments = loop_.regions[0].arguments;
  if (const auto found = std::ranges::find(arguments, value); found != arguments.end()) {
    return evaluate_argument(found - arguments.begin(), indices);
  }
  const bool can_be_unknown = type.is_scalar() && is_invariant(value);
  const Op* op = dataflow_.definition(value);
  if (op != nullptr && !(can_be_unknown && type.pointer)) {
    std::optional<Polynomial> result = evaluate_op(*op, indices);
    if (result && result->terms().size() <= kMostTerms) return result;
  }
  return can_be_unknown ? std::optional(Polynomial::of(static_cast<int64_t>(value))) : std::nullopt;
}

std::optional<Polynomial> AffineAnalysis::evaluate_op(const Op& op, const Indices& indices) {
  if (class_of(op.opcode) == ir::OpClass::Shaping) {
    const std::optional<Indices> inner = operand_indices(op, indices);
    return inner ? evaluate(op.operands[0], *inner) : std::nullopt;
  }
  const ir::Type& type = kernel_.type(op.result());
  switch (op.opcode) {
    case Opcode::Constant: return Polynomial(*dataflow_.integer_constant(op.result()));
    case Opcode::Arange:
      return Polynomial(op.integer(Attr::Start)) + (type.shape[0] == 1 ? Polynomial() : Polynomial::of(indices[0]));
    case Opcode::Hint: return evaluate(op.operands[0], indices);
    case Opcode::Cast: return type.dtype == DType::I64 ? evaluate(op.operands[0], indices) : std::nullopt;
    case Opcode::Add:
    case Opcode::AddPtr:
    case Opcode::Sub:
    case Opcode::Mul: {
      const std::optional<Polynomial> a = evaluate(op.operands[0], indices);
      const std::optional<Polynomial> b = a ? evaluate(op.operands[1], indices) : std::nullopt;
      if (!b) return std::nullopt;
      return op.opcode == Opcode::Mul ? *a * *b : op.opcode == Opcode::Sub ? *a - *b : *a + *b;
    }
    default: return std::nullopt;
  }
}

std::optional<Polynomial> AffineAnalysis::evaluate_argument(size_t position, const Indices& indices) {
  const ir::Block& body = loop_.regions[0];
  const std::pair self(body.arguments[position], indices);
  if (stepping_) return stepping_ == self ? std::optional(Polynomial::of(kBefore)) : std::nullopt;

  std::optional<Polynomial> step;
  if (position == 0) {
    step = evaluate(loop_.operands[2], {});
  } else {
    stepping_ = self;
    step = evaluate(body.yielded()[position - 1], indices);
    stepping_.reset();
    if (step && step->take_factor_of(kBefore).constant() != 1) return std::nullopt;
  }
  const std::optional<Polynomial> initial =
      evaluate(loop_.operands[position == 0 ? 0 : kLoopBounds + position - 1], indices);
  if (!step || !initial) return std::nullopt;
  return *initial + *step * Polynomial::of(kTurn);
}

bool AffineAnalysis::collect_bounds(Value mask, const Indices& indices, std::vector<Bound>& found) {
  const Op* op = dataflow_.definition(mask);
  if (--steps_left_ < 0 || op == nullptr) return false;
  if (class_of(op->opcode) == ir::OpClass::Shaping) {
    const std::optional<Indices> inner = operand_indices(*op, indices);
    return inner && collect_bounds(op->operands[0], *inner, found);
  }
  if (op->opcode == Opcode::And) {
    return collect_bounds(op->operands[0], indices, found) && collect_bounds(op->operands[1], indices, found);
  }
  if (op->opcode < Opcode::Lt || op->opcode > Opcode::Ge) return false;
  const bool ascends = op->opcode == Opcode::Lt || op->opcode == Opcode::Le;
  Bound bound{op->operands[ascends ? 0 : 1], op->operands[ascends ? 1 : 0],
              op->opcode == Opcode::Le || op->opcode == Opcode::Ge};
  const std::optional<Polynomial> low = evaluate(bound.low, indices);
  const std::optional<Polynomial> high = evaluate(bound.high, indices);
  if (!low || !high) return false;
  bound.excess = *low - *high - Polynomial(bound.inclusive ? 1 : 0);
  found.push_back(std::move(bound));
  return true;
}

Value AffineAnalysis::first_element(ir::Builder& build, Value value) const {
  const ir::Type scalar = kernel_.type(value).with_shape({});
  if (is_invariant(value) && kernel_.type(value).is_scalar()) return value;
  const std::vector<Value>& arguments = loop_.regions[0].arguments;
  if (const size_t position = std::ranges::find(arguments, value) - arguments.begin(); position < arguments.size()) {
    return first_element(build, loop_.operands[position == 0 ? 0 : kLoopBounds + position - 1]);
  }
  const Op& op = *dataflow_.definition(value);
  if (op.opcode == Opcode::Arange) return build.constant(scalar, op.integer(Attr::Start));
  if (class_of(op.opcode) == ir::OpClass::Shaping || op.opcode == Opcode::Hint) {
    return first_element(build, op.operands[0]);
  }
  std::vector<Value> operands;
  for (Value operand : op.operands) operands.push_back(first_element(build, operand));
  return build.emit(op.opcode, std::move(operands), scalar, op.attributes);
}

}  // namespace tilescope::passes
