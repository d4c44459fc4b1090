#include "compiler/frontend/triton/signature.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "compiler/frontend/triton/inductor_meta.h"
#include "compiler/frontend/triton/windows.h"
#include "compiler/python/evaluator.h"

namespace tilescope::triton {
namespace {

namespace ast = python::ast;

constexpr int kSpecialDivisor = 16;

/// What the source says about one parameter.
struct Policy {
  bool is_constexpr = false;
  bool may_fold_one = true;
  bool may_assume_divisor = true;
  std::optional<DType> annotated;
};

/// What `triton.jit(option=...)` gives, or None.
Value jit_option(const python::Function& function, std::string_view option) {
  const python::Decorator* jit = function.find_decorator("triton.jit");
  const auto* call = jit != nullptr && jit->node != nullptr ? jit->node->get_if<ast::Call>() : nullptr;
  if (call == nullptr) return {};
  for (const ast::Keyword* keyword : call->keywords) {
    if (keyword->name == option) return python::evaluate_at_definition(*jit, *keyword->value);
  }
  return {};
}

/// Whether the option's list names the parameter or gives its index.
bool is_listed(const python::Function& function, std::string_view option, size_t index) {
  const Value listed = jit_option(function, option);
  if (listed.is_none()) return false;
  const auto has = [&](const Value& entry) {
    return python::truth(python::compare(python::CompareOperator::In, entry, listed));
  };
  return has(function.definition->parameters[index]->name) || (!listed.is<std::string>() && has(index));
}

std::optional<DType> annotated_dtype(const python::Function& function, const ast::Parameter& parameter) {
  if (parameter.annotation == nullptr) return std::nullopt;
  if (const auto* text = parameter.annotation->get_if<ast::Constant>()) return parse_dtype(text->text);
  if (python::dotted_name(*parameter.annotation).empty()) return std::nullopt;
  try {
    const Value annotation = python::evaluate_at_definition(function, *parameter.annotation);
    if (const auto* dtype = annotation.get_if<DType>()) return *dtype;
    if (annotation.is_external("builtins.int")) return DType::I32;
    if (annotation.is_external("builtins.float")) return DType::F32;
    if (annotation.is_external("builtins.bool")) return DType::Bool;
  } catch (const InputError&) {
    // An annotation that only running Python could resolve is a plain type hint.
    return std::nullopt;
  }
  return std::nullopt;
}

Policy policy_of(const python::Function& function, size_t index) {
  const ast::Parameter& parameter = *function.definition->parameters[index];
  if (python::is_constexpr(function, parameter)) return {.is_constexpr = true};
  const bool specializes = !is_listed(function, "do_not_specialize", index);
  return {.may_fold_one = specializes,
          .may_assume_divisor = specializes && !is_listed(function, "do_not_specialize_on_alignment", index),
          .annotated = annotated_dtype(function, parameter)};
}

/// Inductor compiles for the facts that it lists, whatever else happens to be true of the arguments.
Policy policy_of(const InductorMeta::Parameter& listed) {
  return {.is_constexpr = listed.constant || listed.type == "constexpr",
          .may_fold_one = false,
          .may_assume_divisor = listed.divisible,
          .annotated = parse_dtype(listed.type)};
}

class Specializer {
 public:
  Specializer(Emitter& emitter, const Launch& launch) : e_(emitter), tensors_(tensors_of(launch)) {}

  Abi abi;

  Value pass(const std::string& name, const LaunchValue& argument, const Policy& policy) {
    const auto& data = argument.data;
    if (const auto* tuple = std::get_if<LaunchValue::Tuple>(&data)) {
      python::Values items;
      for (const LaunchValue& item : *tuple)
        items.push_back(pass(fmt::format("{}.{}", name, items.size()), item, policy));
      return Value::tuple(std::move(items));
    }
    if (const auto* flag = std::get_if<bool>(&data)) return pass_number(name, *flag, policy);
    if (const auto* integer = std::get_if<int64_t>(&data)) return pass_number(name, *integer, policy);
    if (const auto* number = std::get_if<double>(&data)) return pass_number(name, *number, policy);
    if (const auto* scalar = std::get_if<ScalarSpec>(&data)) {
      Policy typed = policy;
      typed.annotated = policy.annotated.value_or(scalar->dtype);
      return pass_number(name, number_of(*scalar), typed);
    }
    if (const auto* text = std::get_if<std::string>(&data)) return *text;
    if (const auto* dtype = std::get_if<DType>(&data)) return *dtype;
    if (std::holds_alternative<std::monostate>(data)) return {};
    if (policy.is_constexpr) fail(fmt::format("'{}' is a constexpr, so it cannot be a tensor; give it a value", name));
    if (const auto* descriptor = std::get_if<DescriptorSpec>(&data)) return pass_descriptor(name, *descriptor);
    return wrap(e_, add_pointer(name, name, policy.may_assume_divisor));
  }

 private:
  /// The caller adds the place of the argument.
  [[noreturn]] static void fail(std::string message) { throw InputError("argument", std::move(message)); }

  const TensorSpec& tensor(const std::string& name) const {
    const auto found = std::ranges::find(tensors_, name, &NamedTensor::name);
    if (found == tensors_.end()) fail(fmt::format("there is no tensor '{}'; name one of [args] or [let]", name));
    return found->spec;
  }

  ir::Value add_parameter(AbiParameter parameter, int64_t launch_value, int alias_of = -1) {
    ir::Kernel& kernel = e_.kernel();
    const ir::Value value = kernel.add_value({parameter.dtype, {}, parameter.pointer}, parameter.name);
    kernel.body.arguments.push_back(value);
    kernel.parameters.push_back({parameter.divisor, alias_of, !parameter.pointer && launch_value < 0});
    e_.launch_values[value] = launch_value;
    abi.push_back(std::move(parameter));
    return value;
  }

  ir::Value add_pointer(const std::string& name, const std::string& tensor_name, bool may_assume_divisor) {
    const TensorSpec& spec = tensor(tensor_name);
    const int64_t offset_bytes = spec.offset * byte_size(spec.dtype);
    const int divisor = may_assume_divisor && offset_bytes % kSpecialDivisor == 0 ? kSpecialDivisor : 1;
    const auto [first, is_first] =
        first_user_.try_emplace(spec.view_of.empty() ? tensor_name : spec.view_of, abi.size());
    return add_parameter({name, spec.dtype, true, tensor_name, 0, divisor}, offset_bytes,
                         is_first ? -1 : first->second);
  }

  ir::Value add_integer(const std::string& name, DType dtype, WideInt value, bool may_assume_divisor) {
    if (value < lowest_of(dtype) || value > highest_of(dtype)) {
      fail(fmt::format("'{}' is {}, which is out of range for its type, {}", name, value, triton_name(dtype)));
    }
    const bool divisible = may_assume_divisor && dtype != DType::Bool && value % kSpecialDivisor == 0;
    const auto bits = static_cast<uint64_t>(value & highest_of(integer_dtype(bit_width(dtype), false)));
    return add_parameter({name, dtype, false, "", bits, divisible ? kSpecialDivisor : 1}, static_cast<int64_t>(value));
  }

  Value pass_number(const std::string& name, const Value& number, const Policy& policy) {
    const std::optional<WideInt> integer = number.as_integer();
    const bool folds = number.is<python::Int>() && integer == 1 && policy.may_fold_one && !policy.annotated;
    if (policy.is_constexpr || folds) return number;
    DType dtype = integer ? DType::Bool : DType::F32;
    if (number.is<python::Int>()) dtype = dtype_of(e_, *integer) == DType::I32 ? DType::I32 : DType::I64;
    dtype = policy.annotated.value_or(dtype);
    if (is_float(dtype))
      return wrap(e_, add_parameter({name, dtype, false, "", encode_float(dtype, *number.as_number())}, 0));
    if (!integer)
      fail(fmt::format("'{}' is declared {}, but is given a float; pass an integer", name, triton_name(dtype)));
    return wrap(e_, add_integer(name, dtype, *integer, policy.may_assume_divisor));
  }

  /// The last stride is always 1, so it is not passed.
  Value pass_descriptor(const std::string& name, const DescriptorSpec& descriptor) {
    const TensorSpec& spec = tensor(descriptor.tensor);
    const size_t rank = spec.shape.size();
    if (descriptor.block.size() != rank) {
      fail(fmt::format("the block of '{}' needs {} extents, one for each axis of '{}'", name, rank, descriptor.tensor));
    }
    check_descriptor_block(e_, descriptor.block, spec.dtype);
    const int multiple = kDescriptorAlignment / byte_size(spec.dtype);
    const auto aligned = [&](int64_t elements) { return elements % multiple == 0; };
    if (spec.strides.back() != 1 || !aligned(spec.offset) ||
        !std::all_of(spec.strides.begin(), spec.strides.end() - 1, aligned)) {
      fail(
          fmt::format("a descriptor needs a last stride of 1, and an offset and other strides that are multiples of {} "
                      "bytes; change those of '{}'",
                      kDescriptorAlignment, descriptor.tensor));
    }
    Window window{.base = add_pointer(name, descriptor.tensor, true), .block = descriptor.block};
    for (size_t axis = 0; axis < rank; ++axis) {
      const ir::Value extent = add_integer(fmt::format("{}.shape.{}", name, axis), DType::I32, spec.shape[axis], true);
      window.extents.push_back(cast(e_, extent, DType::I64));
    }
    for (size_t axis = 0; axis + 1 < rank; ++axis) {
      const ir::Value stride =
          add_integer(fmt::format("{}.stride.{}", name, axis), DType::I64, spec.strides[axis], false);
      window.strides.push_back(stride);
      abi.back().divisor = e_.kernel().parameters.back().divisor = multiple;
    }
    window.strides.push_back(e_.integer({DType::I64}, 1));
    return python::make_object<WindowObject>(e_, std::move(window));
  }

  Emitter& e_;
  std::vector<NamedTensor> tensors_;
  std::map<std::string, int> first_user_;  ///< By the tensor that owns the storage.
};

}  // namespace

Value number_of(const ScalarSpec& scalar) {
  if (is_float(scalar.dtype)) return decode_float(scalar.dtype, scalar.bits);
  if (scalar.dtype == DType::Bool) return scalar.bits != 0;
  if (scalar.dtype == DType::U64) return scalar.bits;
  return wrap_integer(scalar.dtype, static_cast<int64_t>(scalar.bits));
}

Signature specialize(Emitter& e, const python::Function& function, const Launch& launch) {
  const auto& parameters = function.definition->parameters;
  e.debug = e.debug || python::truth(jit_option(function, "debug"));
  Specializer specializer(e, launch);
  const std::optional<InductorMeta> meta = InductorMeta::read(function);
  Signature signature;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const ast::Parameter& parameter = *parameters[i];
    e.loc = e.kernel().add_location({parameter.position(), function.name()});
    if (parameter.mode == ast::Parameter::Mode::Star || parameter.mode == ast::Parameter::Mode::DoubleStar) {
      e.fail("unsupported", "a kernel cannot take *args or **kwargs; pass a tuple");
    }
    Policy policy = policy_of(function, i);
    if (meta && !policy.is_constexpr) policy = policy_of(meta->parameters[i]);
    const auto argument = std::ranges::find(launch.args, parameter.name, &NamedValue::name);
    if (argument == launch.args.end()) {
      e.fail("argument", fmt::format("the launch has no value for '{}'; add it to [args]", parameter.name));
    }
    try {
      signature.arguments.push_back(specializer.pass(parameter.name, argument->value, policy));
    } catch (InputError& error) {
      if (argument->position.line != 0) e.loc = e.kernel().add_location({argument->position, function.name()});
      e.fail(error.diagnostic().code, error.diagnostic().message);
    }
  }
  signature.abi = std::move(specializer.abi);
  return signature;
}

}  // namespace tilescope::triton
