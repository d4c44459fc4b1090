// `value.name`, for every type.

#include <array>

#include "compiler/python/inner_modules.h"
#include "compiler/python/module.h"
#include "compiler/python/runtime.h"

namespace tilescope::python {
namespace {

/// The result of a DType's method; none takes an argument.
std::optional<Value> dtype_method(DType dtype, std::string_view name) {
  const bool is_signed = is_signed_integer(dtype);
  if (name == "is_floating") return is_float(dtype);
  if (name == "is_standard_floating") return is_float(dtype) && !is_fp8(dtype);
  if (name == "is_fp8") return is_fp8(dtype);
  if (name == "is_int") return !is_float(dtype);
  if (name == "is_int_signed") return is_signed;
  if (name == "is_int_unsigned") return !is_float(dtype) && !is_signed;
  if (name == "is_bool") return dtype == DType::Bool;
  if (!is_float(dtype)) {
    const Int count = Int{1} << bit_width(dtype);
    if (name == "get_int_max_value") return (is_signed ? count / 2 : count) - 1;
    if (name == "get_int_min_value") return is_signed ? -count / 2 : 0;
  }
  if (!name.starts_with("is_")) return std::nullopt;
  name.remove_prefix(3);
  for (const std::string_view never : {"ptr", "block", "const", "fp8e4b8", "fp8e4b15", "fp8e5b16"}) {
    if (name == never) return false;
  }
  const std::optional<DType> named = parse_dtype(name);
  if (named && triton_name_of(*named) == name) return dtype == *named;
  return std::nullopt;
}

std::optional<Value> field_of(const Value& value, std::string_view name) {
  if (const auto* tuple = value.get_if<Tuple>()) {
    for (size_t i = 0; i < tuple->fields.size(); ++i) {
      if (tuple->fields[i] == name) return tuple->items[i];
    }
  } else if (const auto* range = value.get_if<Range>()) {
    if (name == "start" || name == "stop" || name == "step") {
      return name == "start" ? range->start : name == "stop" ? range->stop : range->step;
    }
  } else if (const auto* slice = value.get_if<Slice>()) {
    if (name == "start" || name == "stop" || name == "step") {
      return name == "start" ? slice->start : name == "stop" ? slice->stop : slice->step;
    }
  } else if (const auto* function = value.get_if<Function>()) {
    if (name == "__name__") return function->name();
    if (name == "fn" && function->is_jit()) return value;
  } else if (const auto* dtype = value.get_if<DType>()) {
    return find_dtype_attribute(*dtype, name);
  }
  return std::nullopt;
}

Value bound_method(const Value& receiver, const Native& method) {
  return native_function(std::string(method.name), [receiver, &method](Arguments arguments) {
    if (const auto* text = receiver.get_if<std::string>()) reserve_text(text->size());
    arguments.positional.insert(arguments.positional.begin(), receiver);
    return call_native(method, arguments);
  });
}

}  // namespace

std::string_view triton_name_of(DType dtype) {
  static constexpr std::array kNames{"int1",   "int8",    "int16", "int32", "int64", "uint8", "uint16", "uint32",
                                     "uint64", "fp8e4nv", "fp8e5", "fp16",  "bf16",  "fp32",  "fp64"};
  return kNames[static_cast<size_t>(dtype)];
}

std::optional<Value> find_dtype_attribute(DType dtype, std::string_view name) {
  if (name == "name") return std::string(triton_name_of(dtype));
  if (name == "scalar") return dtype;
  if (name == "primitive_bitwidth" || (name == "int_bitwidth" && !is_float(dtype))) return bit_width(dtype);
  if (name == "itemsize") return bit_width(dtype) / 8;
  if (name == "is_floating_point") return is_float(dtype);
  if (name == "fp_mantissa_width" && is_float(dtype)) return float_format(dtype).mantissa_bits;
  if (name == "exponent_bias" && is_float(dtype)) return float_format(dtype).exponent_bias;
  const std::optional<Value> result = dtype_method(dtype, name);
  if (!result) return std::nullopt;
  return native_function(std::string(name), [name = std::string(name), value = *result](const Arguments& arguments) {
    bind_arguments(name, "", arguments);
    return value;
  });
}

std::optional<Value> find_attribute(const Value& value, std::string_view name) {
  if (Module* module = value.module()) return module->find_attribute(std::string(name));
  if (const auto* object = value.get_if<Object>()) {
    if (std::optional<Value> found = object->attribute(name)) return found;
    return object->underlying() ? find_attribute(*object->underlying(), name) : std::nullopt;
  }
  if (std::optional<Value> field = field_of(value, name)) return field;
  if (name == "value") return value;
  if (const auto* library = value.get_if<External>()) {
    reserve_text(library->name.size());
    return external(fmt::format("{}.{}", library->name, name));
  }
  const Native* method = find_method(value, name);
  return method == nullptr ? std::nullopt : std::optional(bound_method(value, *method));
}

Value attribute(const Value& value, std::string_view name) {
  if (std::optional<Value> found = find_attribute(value, name)) return *found;
  if (const Module* module = value.module()) {
    if (is_stand_in(*module)) {
      throw InputError(
          "unsupported",
          fmt::format("{}.{} is not supported by the embedded compiler; use --toolchain triton", module->name(), name));
    }
    raise("AttributeError", fmt::format("module '{}' has no attribute '{}'", module->name(), name));
  }
  if (value.is<std::string>() || value.is<List>() || value.is<Dict>() || value.is<Set>()) {
    fail_unsupported(fmt::format("'{}.{}'", type_name(value), name));
  }
  raise("AttributeError", fmt::format("'{}' object has no attribute '{}'", type_name(value), name));
}

}  // namespace tilescope::python
