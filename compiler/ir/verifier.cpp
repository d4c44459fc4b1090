#include "compiler/ir/verifier.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>

#include "core/roundoff.h"
#include "core/text.h"

namespace tilescope::ir {
namespace {

using Types = std::vector<Type>;

const Type kBool{DType::Bool};
/// Far beyond what a front end makes, and small enough that a count of a tile's bytes cannot overflow.
constexpr double kMostElements = 0x1p40;

bool is_integer(const Type& type) { return !type.pointer && !is_float(type.dtype); }
bool is_real(const Type& type) { return !type.pointer && is_float(type.dtype) && !is_fp8(type.dtype); }
bool is_arithmetic(const Type& type) { return is_integer(type) || is_real(type); }
int bits_of(const Type& type) { return type.pointer ? 64 : bit_width(type.dtype); }

Types types_of(const Kernel& kernel, std::span<const Value> values) {
  Types types;
  for (Value value : values) types.push_back(kernel.type(value));
  return types;
}

std::string describe(const Types& types) {
  std::vector<std::string> parts;
  for (const Type& type : types) parts.push_back(to_string(type));
  return "(" + join(parts, ", ") + ")";
}

[[noreturn]] void fail_at(const Kernel& kernel, Loc loc, std::string_view problem) {
  InternalError error(fmt::format("invalid tile IR in {}: {}", kernel.name, problem));
  error.diagnostic().position = kernel.location(loc).position;
  error.diagnostic().callers = kernel.callers(loc);
  throw InternalError(error);
}

/// Checks one op, whose values exist and whose regions end with yields, against its contract.
class Contract {
 public:
  Contract(const Kernel& kernel, const Op& op)
      : kernel_(kernel), op_(op), in_(types_of(kernel, op.operands)), out_(types_of(kernel, op.results)) {}

  void check() const {
    const bool two_regions = op_.opcode == Opcode::If || op_.opcode == Opcode::While;
    const bool one_region = op_.opcode == Opcode::For || op_.opcode == Opcode::Reduce || op_.opcode == Opcode::Scan;
    require(op_.regions.size() == (two_regions ? 2 : static_cast<size_t>(one_region)), "wrong number of regions");
    switch (class_of(op_.opcode)) {
      case OpClass::Source: return check_source();
      case OpClass::Shaping: return check_shaping();
      case OpClass::Elementwise: return check_elementwise();
      case OpClass::Collective: return check_collective();
      case OpClass::Read:
      case OpClass::Write: return check_memory();
      case OpClass::Effect: return check_effect();
      case OpClass::Control: return check_control();
      case OpClass::Lowered: return;
    }
  }

 private:
  [[noreturn]] void fail(std::string_view problem) const {
    fail_at(kernel_, op_.loc,
            fmt::format("{} {} -> {}: {}", name_of(op_.opcode), describe(in_), describe(out_), problem));
  }

  void require(bool holds, std::string_view problem) const {
    if (!holds) fail(problem);
  }

  void expect(const Types& found, const Types& wanted, std::string_view what) const {
    if (found != wanted) fail(fmt::format("{} should be {}, not {}", what, describe(wanted), describe(found)));
  }

  /// The last `optional` operands may be left out.
  void signature(Types operands, const Types& results, size_t optional = 0) const {
    if (in_.size() < operands.size() && in_.size() + optional >= operands.size()) operands.resize(in_.size());
    expect(in_, operands, "the operands");
    expect(out_, results, "the results");
  }

  void region(size_t index, const Types& arguments, const Types& yielded) const {
    expect(types_of(kernel_, op_.regions[index].arguments), arguments, "the region's arguments");
    expect(types_of(kernel_, op_.regions[index].yielded()), yielded, "what the region yields");
  }

  const Type& operand(size_t index) const {
    require(index < in_.size(), "too few operands");
    return in_[index];
  }

  const Type& result() const {
    require(out_.size() == 1, "there must be one result");
    return out_.front();
  }

  template <typename Kind>
  const Kind& attribute(Attr key) const {
    const Kind* value = std::get_if<Kind>(op_.find(key));
    if (value == nullptr) fail(fmt::format("'{}' is missing or of the wrong kind", name_of(key)));
    return *value;
  }

  int64_t axis(int rank) const {
    const int64_t value = attribute<int64_t>(Attr::Axis);
    require(value >= 0 && value < rank, "the axis is out of range");
    return value;
  }

  void one_of(Attr key, std::initializer_list<std::string_view> choices) const {
    const auto& text = attribute<std::string>(key);
    if (std::ranges::count(choices, text) == 0) fail(fmt::format("'{}' cannot be '{}'", name_of(key), text));
  }

  void absent_or_one_of(Attr key, std::initializer_list<std::string_view> choices) const {
    if (op_.has(key)) one_of(key, choices);
  }

  void check_constant() const {
    const DType dtype = result().dtype;
    require(in_.empty() && !result().pointer, "a constant is a number and has no operands");
    if (is_float(dtype)) {
      const double value = attribute<double>(Attr::Value);
      require(!std::isfinite(value) || rounded_to(dtype, value) == value, "the value is not exact in the dtype");
    } else {
      const int64_t value = attribute<int64_t>(Attr::Value);
      require(wrap_integer(dtype, value) == value, "the value is out of the dtype's range");
    }
  }

  void check_source() const {
    if (op_.opcode == Opcode::Constant) return check_constant();
    if (op_.opcode == Opcode::Arange) {
      attribute<int64_t>(Attr::Start);
      return signature({}, {{DType::I32, {result().element_count()}}});
    }
    axis(3);
    signature({}, {{DType::I32}});
  }

  Shape permuted(const Shape& shape) const {
    const auto& order = attribute<std::vector<int64_t>>(Attr::Order);
    Shape axes(shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    require(std::ranges::is_permutation(order, axes), "the order must name each axis once");
    for (size_t i = 0; i < order.size(); ++i) axes[i] = shape[order[i]];
    return axes;
  }

  void check_shaping() const {
    const Type& source = operand(0);
    Type other = source;
    switch (op_.opcode) {
      case Opcode::Splat: require(source.is_scalar(), "the operand must be a scalar"); break;
      case Opcode::Broadcast:
        require(std::ranges::equal(source.shape, result().shape, [](int64_t a, int64_t b) { return a == b || a == 1; }),
                "only extents of 1 may stretch, and the rank must stay");
        break;
      case Opcode::Reshape:
        require(source.element_count() == result().element_count(), "the number of elements must stay");
        break;
      case Opcode::Permute: return signature({source}, {source.with_shape(permuted(source.shape))});
      case Opcode::Join: other.shape.push_back(2); return signature({source, source}, {other});
      default:
        require(!source.is_scalar() && source.shape.back() == 2, "the last axis must have extent 2");
        other.shape.pop_back();
        return signature({source}, {other, other});
    }
    signature({source}, {source.with_shape(result().shape)});
  }

  void uniform(size_t arity, bool dtype_allowed) const {
    signature(Types(arity, operand(0)), {is_comparison(op_.opcode) ? in_[0].with_dtype(DType::Bool) : in_[0]});
    require(dtype_allowed, "the op does not take this dtype");
  }

  void check_hint() const {
    uniform(1, true);
    for (Attr key : {Attr::MultipleOf, Attr::Contiguous, Attr::Constant}) {
      if (!op_.has(key)) continue;
      require(attribute<std::vector<int64_t>>(key).size() == std::max(1, in_[0].rank()), "a hint lists every axis");
    }
  }

  void check_one_shape() const {
    Types all = in_;
    all.insert(all.end(), out_.begin(), out_.end());
    for (const Type& type : all) require(type.shape == all[0].shape, "operands and results must share one shape");
  }

  void check_asm() const {
    check_one_shape();
    attribute<std::string>(Attr::Text);
    attribute<std::string>(Attr::Constraints);
    require(attribute<int64_t>(Attr::Pack) > 0, "'pack' must be positive");
    require(!out_.empty() || op_.opcode == Opcode::ImpureAsm, "there must be a result");
  }

  void check_effect() const {
    if (op_.opcode == Opcode::ImpureAsm) return check_asm();
    attribute<std::string>(Attr::Text);
    if (op_.opcode == Opcode::Assert) return signature({operand(0).with_dtype(DType::Bool)}, {});
    check_one_shape();
    signature(in_, {});
    for (const Type& type : in_) require(type.pointer || is_arithmetic(type), "fp8 cannot be printed");
  }

  void check_elementwise() const {
    if (op_.opcode == Opcode::Asm) return check_asm();
    const Type& first = operand(0);
    for (const Type& type : in_) require(type.shape == result().shape, "operands and result must share one shape");
    if (op_.opcode >= Opcode::Exp && op_.opcode <= Opcode::Ceil) {
      return uniform(1, is_real(first) && bits_of(first) >= 32);
    }
    if (op_.opcode >= Opcode::And && op_.opcode <= Opcode::Shr) return uniform(2, is_integer(first));
    switch (op_.opcode) {
      case Opcode::MulHigh: return uniform(2, is_integer(first) && bits_of(first) >= 32);
      case Opcode::Abs: return uniform(1, is_arithmetic(first));
      case Opcode::Fma: return uniform(3, is_real(first));
      case Opcode::Select: return signature({first.with_dtype(DType::Bool), result(), result()}, out_);
      case Opcode::Libdevice: return require(!attribute<std::string>(Attr::Function).empty(), "no function is named");
      case Opcode::Cast: return signature({first.with_dtype(first.dtype)}, {first.with_dtype(result().dtype)});
      case Opcode::Bitcast:
        require(in_.size() == 1 && bits_of(first) == bits_of(result()), "one operand of the result's width is needed");
        return require(!(first.pointer && is_real(result())) && !(result().pointer && is_real(first)),
                       "a pointer cannot become a float, nor a float a pointer");
      case Opcode::AddPtr:
        require(first.pointer && is_integer(operand(1)), "a pointer and an integer are needed");
        return signature({first, in_[1]}, {first});
      case Opcode::Hint: return check_hint();
      default: return uniform(2, is_arithmetic(first));
    }
  }

  void check_combination() const {
    const Shape& shape = operand(0).shape;
    Shape result_shape = shape;
    const int64_t along = axis(in_[0].rank());
    if (op_.opcode == Opcode::Reduce) result_shape.erase(result_shape.begin() + along);
    Types scalars;
    Types results;
    for (const Type& type : in_) {
      require(type.shape == shape, "the operands must share one shape");
      scalars.push_back(type.with_shape({}));
      results.push_back(type.with_shape(result_shape));
    }
    signature(in_, results);
    Types both_sides = scalars;
    both_sides.insert(both_sides.end(), scalars.begin(), scalars.end());
    region(0, both_sides, scalars);
  }

  void check_dot() const {
    const Type& a = operand(0);
    const Type& c = operand(2);
    require((c.rank() == 2 || c.rank() == 3) && a.rank() == c.rank(), "the operands must have rank 2 or 3");
    Shape a_shape = c.shape;
    Shape b_shape = c.shape;
    a_shape.back() = b_shape[c.rank() - 2] = a.shape.back();
    const bool may_differ = bits_of(a) == 8 && bits_of(in_[1]) == 8 && is_float(a.dtype) == is_float(in_[1].dtype);
    const DType b_dtype = may_differ ? in_[1].dtype : a.dtype;
    signature({{a.dtype, a_shape}, {b_dtype, b_shape}, c}, {c});
    require(is_float(a.dtype) ? is_real(c) : is_integer(c), "the accumulator's dtype does not suit the operands'");
    absent_or_one_of(Attr::Precision, {"ieee", "tf32", "tf32x3", "bf16x3", "bf16x6"});
  }

  void check_gather() const {
    const Type& source = operand(0);
    require(operand(1).rank() == source.rank(), "the tile and the indices must have one rank");
    Shape shape = source.shape;
    const int64_t along = axis(source.rank());
    shape[along] = in_[1].shape[along];
    signature({source, {DType::I32, shape}}, {source.with_shape(shape)});
  }

  void check_collective() const {
    switch (op_.opcode) {
      case Opcode::Dot: return check_dot();
      case Opcode::Gather: return check_gather();
      case Opcode::Histogram:
        return signature({{DType::I32, {operand(0).element_count()}}}, {{DType::I32, {result().element_count()}}});
      default: return check_combination();
    }
  }

  void check_block_access() const {
    const bool loads = op_.opcode == Opcode::BlockLoad;
    const Type tile = in_[0].with_shape((loads ? result() : in_.back()).shape).with_dtype(in_[0].dtype);
    Types operands(1 + 3 * tile.rank(), {DType::I64});
    operands[0] = in_[0].with_shape({});
    if (!loads) operands.push_back(tile);
    signature(operands, loads ? Types{tile} : Types{});
    absent_or_one_of(Attr::Padding, {"zero", "nan", "undefined", "undetermined"});
    if (!op_.has(Attr::Checked)) return;
    for (int64_t checked : attribute<std::vector<int64_t>>(Attr::Checked)) {
      require(checked >= 0 && checked < tile.rank(), "a checked axis is out of range");
    }
  }

  void check_memory() const {
    if (op_.opcode == Opcode::Barrier) return signature({}, {});
    const Type& pointer = operand(0);
    require(pointer.pointer, "the first operand must be a pointer");
    const Type value = pointer.with_dtype(pointer.dtype);
    const Type mask = pointer.with_dtype(DType::Bool);
    absent_or_one_of(Attr::Cache, {"ca", "cg", "nc", "cs", "cv", "wb", "wt"});
    absent_or_one_of(Attr::Eviction, {"evict_first", "evict_last"});
    switch (op_.opcode) {
      case Opcode::Load: return signature({pointer, mask, value}, {value}, 2);
      case Opcode::Store: return signature({pointer, value, mask}, {}, 1);
      case Opcode::AtomicCas: signature({pointer, value, value}, {value}); break;
      case Opcode::Atomic:
        signature({pointer, value, mask}, {value}, 1);
        one_of(Attr::Kind, {"add", "min", "max", "and", "or", "xor", "exch"});
        break;
      default: return check_block_access();
    }
    one_of(Attr::Semantics, {"relaxed", "acquire", "release", "acq_rel"});
    one_of(Attr::Scope, {"cta", "gpu", "sys"});
  }

  void check_control() const {
    switch (op_.opcode) {
      case Opcode::For: {
        const Type& index = operand(0);
        require(is_integer(index) && index.is_scalar(), "the bounds must be integer scalars");
        Types operands(3, index);
        operands.insert(operands.end(), out_.begin(), out_.end());
        signature(operands, out_);
        return region(0, Types(operands.begin() + 2, operands.end()), out_);
      }
      case Opcode::While:
        signature(out_, out_);
        region(0, out_, {kBool});
        return region(1, out_, out_);
      case Opcode::If:
        signature({kBool}, out_);
        region(0, {}, out_);
        return region(1, {}, out_);
      default: return signature(in_, {});
    }
  }

  const Kernel& kernel_;
  const Op& op_;
  Types in_;
  Types out_;
};

/// Walks the kernel, knowing which values are in scope.
class Verifier {
 public:
  explicit Verifier(const Kernel& kernel) : kernel_(kernel), states_(kernel.value_count(), State::Undefined) {}

  void verify_block(const Block& block, Loc around) {
    if (block.ops.empty()) fail_at(kernel_, around, "a block is empty, but must end with a yield");
    for (Value argument : block.arguments) define(argument, around);
    for (const Op& op : block.ops) {
      if ((op.opcode == Opcode::Yield) != (&op == &block.ops.back())) {
        fail_at(kernel_, op.loc, "a yield must end each block, and stand nowhere else");
      }
      for (size_t i = 0; i < op.operands.size(); ++i) {
        if (state(op.operands[i], op.loc) == State::Visible) continue;
        fail_at(kernel_, op.loc, fmt::format("operand {} of {} is not defined there", i, name_of(op.opcode)));
      }
      for (const Block& region : op.regions) verify_block(region, op.loc);
      for (Value result : op.results) define(result, op.loc);
      if (class_of(op.opcode) != OpClass::Lowered) Contract(kernel_, op).check();
    }
    for (Value argument : block.arguments) states_[index_of(argument)] = State::Expired;
    for (const Op& op : block.ops) {
      for (Value result : op.results) states_[index_of(result)] = State::Expired;
    }
  }

 private:
  enum class State : uint8_t { Undefined, Visible, Expired };

  State& state(Value value, Loc loc) {
    if (index_of(value) >= states_.size()) fail_at(kernel_, loc, "a value belongs to another kernel");
    return states_[index_of(value)];
  }

  void define(Value value, Loc loc) {
    if (state(value, loc) != State::Undefined) fail_at(kernel_, loc, "a value is defined twice");
    state(value, loc) = State::Visible;
    double elements = 1;
    for (int64_t extent : kernel_.type(value).shape) {
      elements *= static_cast<double>(extent);
      if (extent > 0 && std::has_single_bit(static_cast<uint64_t>(extent))) continue;
      fail_at(kernel_, loc, fmt::format("an extent of {} is not a power of two", to_string(kernel_.type(value))));
    }
    if (elements > kMostElements) fail_at(kernel_, loc, to_string(kernel_.type(value)) + " has too many elements");
  }

  const Kernel& kernel_;
  std::vector<State> states_;
};

}  // namespace

void verify(const Kernel& kernel) {
  Verifier(kernel).verify_block(kernel.body, kernel.loc);
  if (!kernel.body.yielded().empty()) fail_at(kernel, kernel.loc, "a kernel yields nothing");
  if (kernel.parameters.size() != kernel.body.arguments.size()) {
    fail_at(kernel, kernel.loc, "each parameter needs its ParameterFacts");
  }
  for (Value parameter : kernel.body.arguments) {
    if (!kernel.type(parameter).is_scalar()) fail_at(kernel, kernel.loc, "a parameter must be a scalar");
  }
}

}  // namespace tilescope::ir
