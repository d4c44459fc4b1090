#include "compiler/frontend/triton/objects.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/triton/arithmetic.h"
#include "compiler/frontend/triton/builtins.h"
#include "compiler/frontend/triton/shapes.h"
#include "compiler/python/runtime.h"

namespace tilescope::triton {
namespace {

using ir::Opcode;
using python::BinaryOperator;
using python::CompareOperator;

constexpr WideInt kMaxUnrolled = 65'536;

Value wrap_shape(const ir::Shape& shape) { return Value::tuple({shape.begin(), shape.end()}); }

Value predicate(std::string_view name, bool answer) {
  return python::native_function(std::string(name), [answer](const python::Arguments&) { return Value(answer); });
}

bool is_whole_slice(const Value& index) {
  const auto* slice = index.get_if<python::Slice>();
  return slice != nullptr && slice->start.is_none() && slice->stop.is_none() && slice->step.is_none();
}

/// A tuple like `tuple`, field names included, of what `transform` makes of its items.
template <typename Transform>
Value map_tuple(const python::Tuple& tuple, const Transform& transform) {
  python::Tuple result{.fields = tuple.fields};
  for (const Value& item : tuple.items) result.items.push_back(transform(item));
  return result;
}

void collect_parts(const Value& value, std::vector<ir::Value>& parts) {
  if (const auto* tensor = value.get_if<Tensor>()) {
    parts.push_back(tensor->value);
  } else if (const auto* composite = value.get_if<Composite>()) {
    for (ir::Value part : composite->parts()) parts.push_back(part);
  } else if (const auto* object = value.get_if<WindowObject>()) {
    const Window& window = object->window;
    parts.push_back(window.base);
    for (const auto* list : {&window.extents, &window.strides, &window.offsets}) {
      parts.insert(parts.end(), list->begin(), list->end());
    }
  } else if (const auto* tuple = value.get_if<python::Tuple>()) {
    for (const Value& item : tuple->items) collect_parts(item, parts);
  }
}

}  // namespace

bool Tensor::truth() const {
  e_.fail("type", "a run-time value has no truth at compile time; test it with `if` or tl.where");
}

std::optional<Value> Tensor::attribute(std::string_view name) const {
  const ir::Type& type = e_.type(value);
  if (name == "dtype") return wrap_type(type.with_shape({}));
  if (name == "type") return wrap_type(type);
  if (name == "shape") return wrap_shape(type.shape);
  if (name == "numel") return Value(type.element_count());
  if (name == "T") return wrap(e_, permute(e_, value, {1, 0}));
  return find_method(e_, wrap(e_, value), name);
}

std::optional<Value> Tensor::subscript(const Value& index) const {
  const python::Values entries = index.items() != nullptr ? *index.items() : python::Values{index};
  ir::Shape shape = e_.shape(value);
  for (size_t axis = 0; axis < entries.size(); ++axis) {
    if (entries[axis].is_none()) {
      // As in Triton, a `:` beyond the last axis means nothing.
      shape.insert(shape.begin() + std::min(axis, shape.size()), 1);
    } else if (!is_whole_slice(entries[axis])) {
      e_.fail("type",
              "a tile can be indexed only with `:` and None; pick elements with tl.where and tl.sum, or with "
              "tl.split");
    }
  }
  return wrap(e_, reshape(e_, value, shape));
}

std::optional<Value> Tensor::unary(python::UnaryOperator op) const {
  if (op == python::UnaryOperator::Plus) return wrap(e_, value);
  if (op == python::UnaryOperator::Minus) return wrap(e_, negate(e_, value));
  if (op == python::UnaryOperator::Not && e_.dtype(value) != DType::Bool) {
    e_.fail("type", fmt::format("`not` takes a boolean, not {}; write `x == 0`", repr()));
  }
  return wrap(e_, invert(e_, value));
}

std::optional<Value> Tensor::binary(BinaryOperator op, const Value& left, const Value& right) const {
  const std::optional<Operand> a = as_operand(left);
  const std::optional<Operand> b = as_operand(right);
  if (!a || !b) {
    e_.fail("type", fmt::format("{} takes tensors and numbers, not {}", spelling(op), describe(a ? right : left)));
  }
  switch (op) {
    case BinaryOperator::Add: return wrap(e_, add(e_, *a, *b));
    case BinaryOperator::Sub: return wrap(e_, subtract(e_, *a, *b));
    case BinaryOperator::Mult: return wrap(e_, multiply(e_, *a, *b));
    case BinaryOperator::Div: return wrap(e_, divide(e_, *a, *b));
    case BinaryOperator::FloorDiv: return wrap(e_, floor_divide(e_, *a, *b));
    case BinaryOperator::Mod: return wrap(e_, remainder(e_, *a, *b));
    case BinaryOperator::LShift: return wrap(e_, bitwise(e_, Opcode::Shl, *a, *b));
    case BinaryOperator::RShift: return wrap(e_, bitwise(e_, Opcode::Shr, *a, *b));
    case BinaryOperator::BitAnd: return wrap(e_, bitwise(e_, Opcode::And, *a, *b));
    case BinaryOperator::BitOr: return wrap(e_, bitwise(e_, Opcode::Or, *a, *b));
    case BinaryOperator::BitXor: return wrap(e_, bitwise(e_, Opcode::Xor, *a, *b));
    case BinaryOperator::MatMult: e_.fail("type", "Triton has no @ operator; use tl.dot");
    case BinaryOperator::Pow: e_.fail("type", "Triton has no ** on run-time values; multiply, or use libdevice.pow");
  }
  return std::nullopt;
}

std::optional<Value> Tensor::compare(CompareOperator op, const Value& left, const Value& right) const {
  const std::optional<Operand> a = as_operand(left);
  const std::optional<Operand> b = as_operand(right);
  if (!a || !b) return std::nullopt;
  const auto emit = [&](Opcode opcode) { return wrap(e_, triton::compare(e_, opcode, *a, *b)); };
  switch (op) {
    case CompareOperator::Eq: return emit(Opcode::Eq);
    case CompareOperator::NotEq: return emit(Opcode::Ne);
    case CompareOperator::Lt: return emit(Opcode::Lt);
    case CompareOperator::LtE: return emit(Opcode::Le);
    case CompareOperator::Gt: return emit(Opcode::Gt);
    case CompareOperator::GtE: return emit(Opcode::Ge);
    default: return std::nullopt;
  }
}

std::string WindowObject::repr() const {
  return fmt::format("{} to {}", type_name(), describe(ir::Type{e_.dtype(window.base), window.block}));
}

std::optional<Value> WindowObject::attribute(std::string_view name) const {
  const ir::Type block{e_.dtype(window.base), window.block};
  if (!window.is_descriptor()) {
    if (name == "dtype" || name == "type") return python::make_object<CompoundType>(block, true);
  } else if (name == "dtype") {
    return Value(block.dtype);
  } else if (name == "block_type") {
    return wrap_type(block);
  } else if (name == "type") {
    return python::make_record("tensor_descriptor_type", {{"block_type", wrap_type(block)}});
  } else if (name == "block_shape") {
    return wrap_shape(window.block);
  } else if (name == "strides") {
    return wrap_all(e_, window.strides);
  } else if (name == "shape") {
    std::vector<ir::Value> extents = window.extents;
    for (ir::Value& extent : extents) extent = cast(e_, extent, DType::I32);
    return wrap_all(e_, extents);
  }
  return find_method(e_, python::make_object<WindowObject>(e_, window), name);
}

bool WindowObject::is_instance(std::string_view type) const {
  if (!window.is_descriptor()) return type == "triton.language.tensor";
  return type == "triton.language.tensor_descriptor" || type == "triton.language.tensor_descriptor_base";
}

std::string CompoundType::repr() const { return points_to_block ? "pointer<" + describe(type) + ">" : describe(type); }

std::optional<Value> CompoundType::attribute(std::string_view name) const {
  const bool is_block = !type.is_scalar() && !points_to_block;
  if (name == "element_ty") {
    if (points_to_block) return wrap_type(type);
    return is_block ? wrap_type(type.with_shape({})) : Value(type.dtype);
  }
  if (name == "scalar") {
    return is_block ? wrap_type(type.with_shape({})) : python::make_object<CompoundType>(type, points_to_block);
  }
  if (name == "name") return Value(repr());
  if (name == "shape" && is_block) return wrap_shape(type.shape);
  if (name == "numel" && is_block) return Value(type.element_count());
  if (name == "nbytes" && is_block) return Value(type.element_count() * type.element_bytes());
  if (name == "is_block") return predicate(name, is_block);
  if (name == "is_ptr") return predicate(name, !is_block);
  if (name.starts_with("is_") && python::find_attribute(type.dtype, name)) return predicate(name, false);
  return std::nullopt;
}

std::optional<Value> CompoundType::compare(CompareOperator op, const Value& left, const Value& right) const {
  if (op != CompareOperator::Eq && op != CompareOperator::NotEq) return std::nullopt;
  const auto* a = left.get_if<CompoundType>();
  const auto* b = right.get_if<CompoundType>();
  const bool equal = a != nullptr && b != nullptr && a->type == b->type && a->points_to_block == b->points_to_block;
  return Value(equal == (op == CompareOperator::Eq));
}

bool CompoundType::is_instance(std::string_view name) const {
  const bool is_block = !type.is_scalar() && !points_to_block;
  return name == "triton.language.dtype" ||
         name == (is_block ? "triton.language.block_type" : "triton.language.pointer_type");
}

std::optional<python::Values> LoopRange::iterate() const {
  const auto* first = std::get_if<WideInt>(&start);
  const auto* last = std::get_if<WideInt>(&stop);
  const auto* stride = std::get_if<WideInt>(&step);
  if (first == nullptr || last == nullptr || stride == nullptr) return std::nullopt;
  python::Values values;
  for (WideInt i = *first; *stride > 0 ? i < *last : i > *last; i += *stride) {
    if (values.size() == kMaxUnrolled) {
      throw InputError("limit", fmt::format("a loop is unrolled more than {} times; use range", kMaxUnrolled));
    }
    values.emplace_back(i);
  }
  return values;
}

Value wrap(Emitter& e, ir::Value value) { return python::make_object<Tensor>(e, value); }

Value wrap_all(Emitter& e, const std::vector<ir::Value>& values) {
  python::Values items;
  for (ir::Value value : values) items.push_back(wrap(e, value));
  return Value::tuple(std::move(items));
}

Value wrap_type(const ir::Type& type) {
  return type.is_scalar() && !type.pointer ? Value(type.dtype) : python::make_object<CompoundType>(type);
}

std::optional<Operand> as_operand(const Value& value) {
  if (const auto* tensor = value.get_if<Tensor>()) return tensor->value;
  if (const auto* flag = value.get_if<bool>()) return *flag;
  if (const auto integer = value.as_integer()) return *integer;
  if (const auto number = value.as_number()) return *number;
  return std::nullopt;
}

std::string describe(const Value& value) {
  if (value.is<Tensor>()) return "a run-time " + python::repr(value);
  if (value.is<WindowObject>() || value.is<Composite>()) return "a " + python::repr(value);
  if (value.is_none()) return "None";
  if (const auto* external = value.get_if<python::External>()) return external->name;
  constexpr size_t kLongest = 120;
  const std::string text = value.is<DType>() ? python::str(value) : python::repr(value);
  if (text.size() > kLongest) return "a " + python::type_name(value);
  return fmt::format("the {} {}", python::type_name(value), text);
}

Value materialize(Emitter& e, const Value& value) {
  if (const auto* tuple = value.get_if<python::Tuple>()) {
    e.count_steps(tuple->items.size());
    return map_tuple(*tuple, [&](const Value& item) { return materialize(e, item); });
  }
  const std::optional<Operand> operand = as_operand(value);
  return operand && !value.is<Tensor>() ? wrap(e, to_tensor(e, *operand)) : value;
}

std::vector<ir::Value> parts_of(const Value& value) {
  std::vector<ir::Value> parts;
  collect_parts(value, parts);
  return parts;
}

Value with_parts(Emitter& e, const Value& value, std::span<const ir::Value>& parts) {
  const auto next = [&] {
    const ir::Value part = parts.front();
    parts = parts.subspan(1);
    return part;
  };
  if (const auto* tensor = value.get_if<Tensor>()) return tensor->holding(next());
  if (const auto* composite = value.get_if<Composite>()) {
    std::vector<ir::Value> own = composite->parts();
    std::ranges::generate(own, next);
    return composite->holding(own);
  }
  if (const auto* object = value.get_if<WindowObject>()) {
    Window window = object->window;
    window.base = next();
    for (auto* list : {&window.extents, &window.strides, &window.offsets}) std::ranges::generate(*list, next);
    return python::make_object<WindowObject>(e, std::move(window));
  }
  if (const auto* tuple = value.get_if<python::Tuple>()) {
    return map_tuple(*tuple, [&](const Value& item) { return with_parts(e, item, parts); });
  }
  return value;
}

bool same_type(Emitter& e, const Value& a, const Value& b) {
  if (a.is<Tensor>() && b.is<Tensor>()) return a.as<Tensor>().is_like(b.as<Tensor>());
  if (a.is<Composite>() && b.is<Composite>()) return a.as<Composite>().is_like(b.as<Composite>());
  if (a.is<WindowObject>() && b.is<WindowObject>()) {
    const Window& x = a.as<WindowObject>().window;
    const Window& y = b.as<WindowObject>().window;
    return e.type(x.base) == e.type(y.base) && x.block == y.block && x.is_descriptor() == y.is_descriptor() &&
           x.pads_with_nan == y.pads_with_nan;
  }
  if (a.is<python::Tuple>() && b.is<python::Tuple>()) {
    return std::ranges::equal(*a.items(), *b.items(),
                              [&](const Value& x, const Value& y) { return same_type(e, x, y); });
  }
  if (python::type_name(a) != python::type_name(b)) return false;
  // By spelling, so that a NaN is itself.
  return a.is<double>() ? python::repr(a) == python::repr(b) : python::equal(a, b);
}

void name_parts(Emitter& e, const Value& value, const std::string& name) {
  for (ir::Value part : parts_of(value)) {
    if (e.kernel().name_of(part).empty()) e.kernel().set_name(part, name);
  }
}

}  // namespace tilescope::triton
