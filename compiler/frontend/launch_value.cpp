#include "compiler/frontend/launch_value.h"

#include <fmt/core.h>

#include <limits>

#include "compiler/frontend/triton/signature.h"
#include "compiler/python/operations.h"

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

}  // namespace

Value to_python(const LaunchValue& value, const std::string& name) {
  return std::visit(
      [&]<typename T>(const T& data) -> Value {
        if constexpr (std::same_as<T, std::monostate>) {
          return {};
        } else if constexpr (std::same_as<T, ScalarSpec>) {
          return triton::number_of(data);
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

std::string spell_grid(const std::array<int64_t, 3>& grid) {
  LaunchValue::Tuple extents;
  for (const int64_t extent : grid) extents.push_back({extent});
  while (extents.size() > 1 && extents.back() == LaunchValue{int64_t{1}}) extents.pop_back();
  return spell({extents});
}

}  // namespace tilescope::frontend
