#include "compiler/frontend/cutile/objects.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "compiler/frontend/cutile/builtins.h"
#include "compiler/frontend/triton/shapes.h"

namespace tilescope::cutile {
namespace {

using ir::Opcode;
using python::BinaryOperator;
using python::CompareOperator;

Value tuple_of(const std::vector<int64_t>& numbers) { return Value::tuple({numbers.begin(), numbers.end()}); }

Value value_of(Element element) {
  if (element.format == Element::Format::Plain) return element.dtype;
  return python::External{"cuda.tile." + cutile_name(element)};
}

}  // namespace

std::string cutile_name(Element element) {
  static constexpr std::array kNames{"bool_",       "int8",    "int16",    "int32",   "int64",
                                     "uint8",       "uint16",  "uint32",   "uint64",  "float8_e4m3fn",
                                     "float8_e5m2", "float16", "bfloat16", "float32", "float64"};
  if (element == kTFloat32) return "tfloat32";
  return element == kExponent ? "float8_e8m0fnu" : kNames[static_cast<size_t>(element.dtype)];
}

std::optional<Element> as_element(const Value& value) {
  if (const auto* dtype = value.get_if<DType>()) return Element{*dtype};
  if (value.is_external("cuda.tile.tfloat32")) return kTFloat32;
  if (value.is_external("cuda.tile.float8_e8m0fnu")) return kExponent;
  return std::nullopt;
}

std::string Tile::repr() const { return cutile_name(element()) + (shape().empty() ? "" : describe(shape())); }

bool Tile::truth() const {
  if (const auto constant = as_constant(e_, holding(value)).as_integer()) return *constant != 0;
  e_.fail("type", "a run-time value has no truth at compile time; test it with `if` or ct.where");
}

std::optional<Value> Tile::attribute(std::string_view name) const {
  if (name == "dtype") return value_of(element());
  if (name == "shape") return tuple_of(shape());
  if (name == "ndim") return Value(shape().size());
  return find_method(e_, holding(value), name);
}

std::optional<Value> Tile::subscript(const Value& index) const {
  const python::Values entries = index.items() != nullptr ? *index.items() : python::Values{index};
  const auto is_whole = [](const Value& entry) {
    const auto* slice = entry.get_if<python::Slice>();
    return slice != nullptr && slice->start.is_none() && slice->stop.is_none() && slice->step.is_none();
  };
  const auto kept = static_cast<size_t>(std::ranges::count_if(entries, is_whole));
  if (kept > shape().size()) e_.fail("shape", fmt::format("{} has fewer axes than this has `:`; drop some", repr()));
  ir::Shape result = shape();
  size_t axis = 0;
  bool has_ellipsis = false;
  for (const Value& entry : entries) {
    if (entry.is_none()) {
      result.insert(result.begin() + axis++, 1);
    } else if (is_whole(entry)) {
      ++axis;
    } else if (entry.is_external("builtins.Ellipsis") && !std::exchange(has_ellipsis, true)) {
      axis += shape().size() - kept;
    } else {
      e_.fail("type", "a tile can be indexed only with `:`, `...` and None; take a part of it with ct.extract");
    }
  }
  return holding(triton::reshape(e_, value, result));
}

std::optional<Value> Tile::unary(python::UnaryOperator op) const {
  Value self = holding(value);
  switch (op) {
    case python::UnaryOperator::Plus: return self;
    case python::UnaryOperator::Minus: return negate(e_, self);
    case python::UnaryOperator::Invert: return invert(e_, self);
    case python::UnaryOperator::Not: return invert(e_, make_tile(e_, convert(e_, self, {DType::Bool})));
  }
  return std::nullopt;
}

std::optional<Value> Tile::binary(BinaryOperator op, const Value& left, const Value& right) const {
  return op == BinaryOperator::MatMult ? call_builtin(e_, "matmul", {{left, right}}) : operate(e_, op, left, right);
}

std::optional<Value> Tile::compare(CompareOperator op, const Value& left, const Value& right) const {
  if (!is_numeric(left) || !is_numeric(right) || op > CompareOperator::GtE) return std::nullopt;
  static constexpr std::array kOpcodes{Opcode::Eq, Opcode::Ne, Opcode::Lt, Opcode::Le, Opcode::Gt, Opcode::Ge};
  Operands pair = promote(e_, left, right, Domain::Any);
  const Value a = as_constant(e_, left);
  const Value b = as_constant(e_, right);
  if (a.is<python::Int>() && b.is<python::Int>()) return python::compare(op, a, b);
  for (ir::Value* side : {&pair.left, &pair.right}) {
    if (pair.element.format != Element::Format::Plain) *side = convert(e_, holding(*side), {DType::F32});
  }
  return make_tile(e_, compute(e_, kOpcodes[static_cast<size_t>(op)], {pair.left, pair.right}));
}

bool Tile::is_like(const Tensor& other) const {
  const auto* tile = dynamic_cast<const Tile*>(&other);
  return tile != nullptr && format == tile->format && Tensor::is_like(other);
}

std::string Array::type_name() const {
  return view == View::Whole ? "array" : view == View::Tiled ? "tiled view" : "raw memory";
}

std::string Array::repr() const { return fmt::format("{}-D {} of {}", rank(), type_name(), cutile_name({dtype()})); }

std::optional<Value> Array::attribute(std::string_view name) const {
  if (name == "dtype") return Value(dtype());
  if (view == View::Whole && name == "shape") return Value::tuple(extents);
  if (view == View::Whole && name == "strides") return Value::tuple(strides);
  if (view == View::Whole && name == "ndim") return Value(rank());
  if (view == View::Tiled && name == "tile_shape") return tuple_of(tiling.shape);
  if (view == View::Tiled && name == "traversal_steps") return tuple_of(tiling.steps);
  return find_method(*e_, python::make_object<Array>(*this), name);
}

std::optional<Value> Array::subscript(const Value& /*index*/) const {
  e_->fail("type", "an array cannot be indexed; read it with ct.load or ct.gather");
}

Handles Array::parts() const {
  Handles all = triton::parts_of(Value::tuple({Value::tuple(extents), Value::tuple(strides)}));
  all.push_back(base);
  return all;
}

Value Array::holding(std::span<const ir::Value> parts) const {
  Array other = *this;
  for (python::Values* list : {&other.extents, &other.strides}) {
    for (Value& entry : *list) entry = triton::with_parts(*e_, entry, parts);
  }
  other.base = parts.front();
  return python::make_object<Array>(std::move(other));
}

bool Array::is_like(const Composite& other) const {
  const auto* array = dynamic_cast<const Array*>(&other);
  return array != nullptr && view == array->view && tiling == array->tiling && dtype() == array->dtype() &&
         triton::same_type(*e_, Value::tuple(extents), Value::tuple(array->extents)) &&
         triton::same_type(*e_, Value::tuple(strides), Value::tuple(array->strides));
}

}  // namespace tilescope::cutile
