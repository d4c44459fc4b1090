#include "compiler/frontend/launch_value.h"

#include <fmt/core.h>

#include <limits>

#include "compiler/python/operations.h"
#include "core/text.h"

namespace tilescope::frontend {
namespace {

using python::Value;

constexpr int kMaxTupleItems = 4096;

Value tuple_of(const std::vector<int64_t>& numbers) { return Value::tuple({numbers.begin(), numbers.end()}); }

/// A method such as `stride`, which gives one axis or all of them.
Value axis_method(const std::string& name, const std::vector<int64_t>& numbers) {
  return python::native_function(name, [name, numbers](const python::Arguments& arguments) {
    const auto bound = python::bind_arguments(name, "dim?", arguments);
    if (!bound[0]) return tuple_of(numbers);
    const int64_t axis = python::to_int64(*bound[0], "the axis");
    const auto rank = static_cast<int64_t>(numbers.size());
    if (axis < -rank || axis >= rank) {
      throw InputError("launch",
                       fmt::format("{}({}) names no axis of a tensor of rank {}; axes count from 0", name, axis, rank));
    }
    return Value(numbers[axis < 0 ? axis + rank : axis]);
  });
}

Value constant_method(const std::string& name, const Value& result) {
  return python::native_function(name, [name, result](const python::Arguments& arguments) {
    if (!arguments.positional.empty() || !arguments.keywords.empty()) {
      throw InputError("launch", name + "() takes no arguments; remove them");
    }
    return result;
  });
}

class TensorObject : public python::Object {
 public:
  TensorObject(TensorSpec spec, std::string name) : spec_(std::move(spec)), name_(std::move(name)) {}

  std::string type_name() const override { return "tensor"; }

  std::optional<Value> attribute(std::string_view name) const override {
    if (name == "shape") return tuple_of(spec_.shape);
    if (name == "dtype") return Value(spec_.dtype);
    if (name == "ndim") return Value(spec_.shape.size());
    if (name == "stride") return axis_method("stride", spec_.strides);
    if (name == "size") return axis_method("size", spec_.shape);
    if (name == "dim") return constant_method("dim", spec_.shape.size());
    if (name == "element_size") return constant_method("element_size", byte_size(spec_.dtype));
    if (name == "storage_offset") return constant_method("storage_offset", spec_.offset);
    if (name == "is_contiguous") {
      return constant_method("is_contiguous", spec_.strides == row_major_strides(spec_.shape));
    }
    if (name != "numel") return std::nullopt;
    int64_t count = 1;
    for (const int64_t extent : spec_.shape) count *= extent;
    return constant_method("numel", count);
  }

  TensorSpec view() const {
    return {spec_.dtype, spec_.shape, spec_.strides, spec_.offset, spec_.view_of.empty() ? name_ : spec_.view_of};
  }

 private:
  TensorSpec spec_;
  std::string name_;
};

class DescriptorObject : public python::Object {
 public:
  explicit DescriptorObject(DescriptorSpec spec) : spec_(std::move(spec)) {}

  std::string type_name() const override { return "tensor descriptor"; }
  std::optional<Value> attribute(std::string_view name) const override {
    return name == "block_shape" ? std::optional(tuple_of(spec_.block)) : std::nullopt;
  }
  const DescriptorSpec& spec() const { return spec_; }

 private:
  DescriptorSpec spec_;
};

Value number_of(const ScalarSpec& scalar) {
  if (is_float(scalar.dtype)) return decode_float(scalar.dtype, scalar.bits);
  if (scalar.dtype == DType::Bool) return scalar.bits != 0;
  if (scalar.dtype == DType::U64) return scalar.bits;
  return wrap_integer(scalar.dtype, static_cast<int64_t>(scalar.bits));
}

LaunchValue from_integer(python::Int integer) {
  if (integer < std::numeric_limits<int64_t>::min() || integer > std::numeric_limits<uint64_t>::max()) {
    throw InputError("launch", python::repr(integer) + " does not fit in 64 bits; use a smaller number, or a float");
  }
  if (integer > std::numeric_limits<int64_t>::max()) return {ScalarSpec{DType::U64, static_cast<uint64_t>(integer)}};
  return {static_cast<int64_t>(integer)};
}

LaunchValue convert(const Value& value, int depth, int& items_left) {
  if (--items_left < 0 || depth > 32) {
    throw InputError("limit",
                     fmt::format("the tuple has over {} items or nests too deeply; use a tensor", kMaxTupleItems));
  }
  if (value.is_none()) return {};
  if (const auto* flag = value.get_if<bool>()) return {*flag};
  if (const auto integer = value.as_integer()) return from_integer(*integer);
  if (const auto* real = value.get_if<double>()) return {*real};
  if (const auto* text = value.get_if<std::string>()) return {*text};
  if (const auto* dtype = value.get_if<DType>()) return {*dtype};
  if (const auto* tensor = value.get_if<TensorObject>()) return {tensor->view()};
  if (const auto* descriptor = value.get_if<DescriptorObject>()) return {descriptor->spec()};
  if (const python::Values* items = value.items()) {
    LaunchValue::Tuple tuple;
    for (const Value& item : *items) tuple.push_back(convert(item, depth + 1, items_left));
    return {std::move(tuple)};
  }
  if (const auto* object = value.get_if<python::Object>(); object != nullptr && object->underlying()) {
    return convert(*object->underlying(), depth + 1, items_left);
  }
  if (const auto* external = value.get_if<python::External>()) {
    if (const auto dtype = parse_dtype(external->name)) return {*dtype};
  }
  throw InputError("launch", fmt::format("a launch cannot hold {}; give a number, boolean, string, dtype, None, tensor "
                                         "or tuple, and call a method with ()",
                                         python::repr(value)));
}

std::string quoted(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    result += c;
  }
  return result + '"';
}

std::string spell_list(const std::vector<int64_t>& numbers) {
  std::vector<std::string> parts;
  for (const int64_t number : numbers) parts.push_back(std::to_string(number));
  return "[" + join(parts, ", ") + "]";
}

std::string spell_init(const Initializer& init) {
  switch (init.kind) {
    case Initializer::Kind::Normal: return fmt::format("randn({}, {})", init.first, init.second);
    case Initializer::Kind::Uniform: return fmt::format("rand({}, {})", init.first, init.second);
    case Initializer::Kind::Integers: return fmt::format("randint({}, {})", init.first, init.second);
    case Initializer::Kind::Full: return fmt::format("full({})", init.first);
    case Initializer::Kind::Arange: break;
  }
  return "arange";
}

struct Speller {
  std::string operator()(std::monostate /*none*/) const { return "\"None\""; }
  std::string operator()(bool flag) const { return flag ? "true" : "false"; }
  std::string operator()(int64_t integer) const { return std::to_string(integer); }
  std::string operator()(double real) const { return python::repr(real); }
  std::string operator()(const std::string& text) const { return quoted(python::repr(text)); }

  std::string operator()(DType dtype) const {
    constexpr std::string_view kNames[] = {"int1",     "int8",    "int16",    "int32",   "int64",
                                           "uint8",    "uint16",  "uint32",   "uint64",  "float8e4nv",
                                           "float8e5", "float16", "bfloat16", "float32", "float64"};
    return fmt::format("\"tl.{}\"", kNames[static_cast<size_t>(dtype)]);
  }

  std::string operator()(const ScalarSpec& scalar) const {
    const std::string number = python::repr(number_of(scalar));
    return fmt::format("{{ dtype = \"{}\", value = \"{}\" }}", name_of(scalar.dtype), number);
  }

  std::string operator()(const TensorSpec& tensor) const {
    std::string text = fmt::format("{{ dtype = \"{}\", shape = {}", name_of(tensor.dtype), spell_list(tensor.shape));
    if (tensor.strides != row_major_strides(tensor.shape)) text += ", strides = " + spell_list(tensor.strides);
    if (tensor.offset != 0) text += fmt::format(", offset = {}", tensor.offset);
    if (!tensor.view_of.empty()) text += ", view_of = " + quoted(tensor.view_of);
    if (tensor.init) text += ", init = " + quoted(spell_init(*tensor.init));
    if (!tensor.file.empty()) {
      text += ", file = " + quoted(tensor.file_key.empty() ? tensor.file : tensor.file + ":" + tensor.file_key);
    }
    constexpr std::string_view kRoles[] = {"in", "out", "inout"};
    if (tensor.role) text += ", role = " + quoted(kRoles[static_cast<size_t>(*tensor.role)]);
    if (tensor.partial) text += ", partial = true";
    return text + " }";
  }

  std::string operator()(const DescriptorSpec& descriptor) const {
    return fmt::format("{{ descriptor = {}, block = {} }}", quoted(descriptor.tensor), spell_list(descriptor.block));
  }

  std::string operator()(const LaunchValue::Tuple& tuple) const {
    std::vector<std::string> parts;
    for (const LaunchValue& item : tuple) parts.push_back(spell(item));
    return "[" + join(parts, ", ") + "]";
  }
};

}  // namespace

Value to_python(const LaunchValue& value, const std::string& name) {
  return std::visit(
      [&]<typename T>(const T& data) -> Value {
        if constexpr (std::same_as<T, std::monostate>) {
          return {};
        } else if constexpr (std::same_as<T, ScalarSpec>) {
          return number_of(data);
        } else if constexpr (std::same_as<T, TensorSpec>) {
          return python::make_object<TensorObject>(data, name);
        } else if constexpr (std::same_as<T, DescriptorSpec>) {
          return python::make_object<DescriptorObject>(data);
        } else if constexpr (std::same_as<T, LaunchValue::Tuple>) {
          python::Values items;
          for (size_t i = 0; i < data.size(); ++i) items.push_back(to_python(data[i], fmt::format("{}.{}", name, i)));
          return Value::tuple(std::move(items));
        } else {
          return data;
        }
      },
      value.data);
}

LaunchValue from_python(const Value& value) {
  int items_left = kMaxTupleItems;
  return convert(value, 0, items_left);
}

std::string spell(const LaunchValue& value) { return std::visit(Speller{}, value.data); }

std::vector<int64_t> row_major_strides(const std::vector<int64_t>& shape) {
  std::vector<int64_t> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * std::max<int64_t>(shape[axis - 1], 1);
  }
  return strides;
}

}  // namespace tilescope::frontend
