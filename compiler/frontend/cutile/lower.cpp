#include "compiler/frontend/cutile/lower.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "compiler/frontend/cutile/annotation.h"
#include "compiler/frontend/cutile/function.h"
#include "compiler/python/evaluator.h"

namespace tilescope::cutile {
namespace {

namespace ast = python::ast;

constexpr int kAlignment = 16;

/// Gives the kernel its parameters, with the facts that cuTile's launcher specialises on.
class Specializer {
 public:
  explicit Specializer(Emitter& emitter) : e_(emitter) {}

  Abi abi;

  Value pass(const std::string& name, const LaunchValue& argument, const Policy& policy) {
    const auto& data = argument.data;
    if (const auto* tuple = std::get_if<LaunchValue::Tuple>(&data)) {
      python::Values items;
      for (const LaunchValue& item : *tuple)
        items.push_back(pass(fmt::format("{}.{}", name, items.size()), item, policy.item(items.size())));
      return Value::tuple(std::move(items));
    }
    if (const auto* flag = std::get_if<bool>(&data)) return pass_number(name, *flag, policy);
    if (const auto* integer = std::get_if<int64_t>(&data)) return pass_number(name, *integer, policy);
    if (const auto* number = std::get_if<double>(&data)) return pass_number(name, *number, policy);
    if (const auto* scalar = std::get_if<ScalarSpec>(&data)) return pass_scalar(name, *scalar, policy);
    if (const auto* text = std::get_if<std::string>(&data)) return *text;
    if (const auto* dtype = std::get_if<DType>(&data)) return *dtype;
    if (std::holds_alternative<DescriptorSpec>(data)) fail("cuTile makes its own descriptors; pass the tensor itself");
    const auto* tensor = std::get_if<TensorSpec>(&data);
    if (tensor == nullptr) return {};
    if (policy.is_constant) fail(fmt::format("'{}' is a ct.Constant, so it cannot be a tensor; give it a value", name));
    return pass_array(name, *tensor, policy);
  }

 private:
  [[noreturn]] void fail(std::string message) const { e_.fail("argument", std::move(message)); }

  ir::Value add_parameter(AbiParameter parameter, ir::ParameterFacts facts = {}) {
    ir::Kernel& kernel = e_.kernel();
    facts.divisor = parameter.divisor;
    kernel.parameters.push_back(facts);
    kernel.body.arguments.push_back(kernel.add_value({parameter.dtype, {}, parameter.pointer}, parameter.name));
    abi.push_back(std::move(parameter));
    return kernel.body.arguments.back();
  }

  void check_fits(const std::string& name, DType dtype, int64_t number) const {
    if (wrap_integer(dtype, number) == number) return;
    fail(
        fmt::format("'{}' is {}, which is out of range for the int32 that cuTile passes; annotate the parameter "
                    "with ct.ScalarInt64 or ct.IndexedWithInt64",
                    name, number));
  }

  Value constant(const std::string& name, DType dtype, int64_t number) {
    check_fits(name, dtype, number);
    return make_tile(e_, e_.integer({dtype}, number));
  }

  Value add_integer(const std::string& name, DType dtype, int64_t number, int multiple) {
    check_fits(name, dtype, number);
    const uint64_t bits = dtype == DType::I64 ? number : static_cast<uint32_t>(number);
    const ir::Value value =
        add_parameter({name, dtype, false, "", bits, number % multiple == 0 ? multiple : 1}, {.negative = number < 0});
    e_.launch_values[value] = number;
    return make_tile(e_, value);
  }

  Value pass_number(const std::string& name, const Value& number, const Policy& policy) {
    if (policy.is_constant) return number;
    if (number.is<bool>()) return add_integer(name, DType::Bool, number.as<bool>() ? 1 : 0, 1);
    if (number.as_integer()) return add_integer(name, policy.scalars, python::to_int64(number, name), kAlignment);
    return make_tile(e_, add_parameter({name, DType::F32, false, "", encode_float(DType::F32, *number.as_number())}));
  }

  Value pass_scalar(const std::string& name, const ScalarSpec& scalar, const Policy& policy) {
    const DType passed = is_float(scalar.dtype) ? DType::F32 : policy.scalars;
    if (scalar.dtype == DType::Bool) return pass_number(name, scalar.bits != 0, policy);
    if (!policy.is_constant && scalar.dtype != passed) {
      fail(
          fmt::format("'{}' is given as {}, but cuTile passes it as {}; give a plain number, and annotate the "
                      "parameter to widen it",
                      name, name_of(scalar.dtype), name_of(passed)));
    }
    if (is_float(scalar.dtype)) return pass_number(name, decode_float(scalar.dtype, scalar.bits), policy);
    return pass_number(name, wrap_integer(scalar.dtype, static_cast<int64_t>(scalar.bits)), policy);
  }

  Value pass_array(const std::string& name, const TensorSpec& spec, const Policy& policy) {
    const int multiple = kAlignment / byte_size(spec.dtype);
    const auto [first, is_first] = first_user_.try_emplace(spec.view_of.empty() ? name : spec.view_of, abi.size());
    Array array(e_);
    array.index_dtype = policy.indices;
    array.base = add_parameter({name, spec.dtype, true, name, 0, spec.offset % multiple == 0 ? kAlignment : 1},
                               {.alias_of = is_first ? -1 : first->second});
    const int64_t rank = std::ssize(spec.shape);
    const auto lists = [&](const python::Values& axes, int64_t axis) {
      return std::ranges::any_of(
          axes, [&](const Value& one) { return one.as_integer() == axis || one.as_integer() == axis - rank; });
    };
    for (int64_t axis = 0; axis < rank; ++axis) {
      const std::string part = fmt::format("{}.shape.{}", name, axis);
      array.extents.push_back(lists(policy.static_extents, axis)
                                  ? constant(part, policy.indices, spec.shape[axis])
                                  : add_integer(part, policy.indices, spec.shape[axis], kAlignment));
    }
    for (int64_t axis = 0; axis < rank; ++axis) {
      const std::string part = fmt::format("{}.stride.{}", name, axis);
      const int64_t stride = spec.strides[axis];
      if (stride < 0) fail(fmt::format("'{}' has a negative stride, which cuTile does not support", name));
      array.strides.push_back(lists(policy.static_strides, axis) || stride == 1
                                  ? constant(part, policy.indices, stride)
                                  : add_integer(part, policy.indices, stride, multiple));
    }
    return python::make_object<Array>(std::move(array));
  }

  Emitter& e_;
  std::map<std::string, int> first_user_;  ///< By the tensor that owns the storage.
};

Abi specialize_and_run(Emitter& e, const python::Function& function, const Launch& launch) {
  Specializer specializer(e);
  python::Values arguments;
  for (const ast::Parameter* parameter : function.definition->parameters) {
    e.loc = e.kernel().add_location({parameter->position(), function.name()});
    if (parameter->mode == ast::Parameter::Mode::Star || parameter->mode == ast::Parameter::Mode::DoubleStar) {
      e.fail("unsupported", "a kernel cannot take *args or **kwargs; pass a tuple");
    }
    const auto argument = std::ranges::find(launch.args, parameter->name, &NamedValue::name);
    if (argument == launch.args.end()) {
      e.fail("argument", fmt::format("the launch has no value for '{}'; add it to [args]", parameter->name));
    }
    const Policy policy = read_policy(e, function, *parameter);
    if (argument->position.line != 0) e.loc = e.kernel().add_location({argument->position, function.name()});
    arguments.push_back(specializer.pass(parameter->name, argument->value, policy));
  }
  e.loc = ir::Loc::Unknown;
  Frame(e, function).run(arguments);
  return std::move(specializer.abi);
}

/// An option of the decorator, which may be a ct.ByTarget. None if it is absent, or only running Python could tell.
Value decorator_option(const python::Function& function, std::string_view name, int sm) {
  const python::Decorator* decorator = function.find_decorator("cuda.tile.kernel");
  const auto* call = decorator != nullptr ? decorator->node->get_if<ast::Call>() : nullptr;
  if (call == nullptr) return {};
  const auto given = std::ranges::find(call->keywords, name, &ast::Keyword::name);
  if (given == call->keywords.end()) return {};
  try {
    Value option = python::evaluate_at_definition(*decorator, *(*given)->value);
    if (python::type_name(option) != "ByTarget") return option;
    return python::call(python::attribute(python::attribute(option, "by_target"), "get"),
                        {{fmt::format("sm_{}", sm), python::attribute(option, "default")}});
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace

triton::Lowered lower_kernel(const python::Function& function, const Launch& launch) {
  return triton::lower_with(function, [&](Emitter& e) { return specialize_and_run(e, function, launch); });
}

int choose_warps(const python::Function& function, const Launch& launch, const ir::Kernel& kernel, int sm) {
  Value asked = decorator_option(function, "num_worker_warps", sm);
  for (const NamedValue& option : launch.options.others) {
    const auto* number = std::get_if<int64_t>(&option.value.data);
    if (option.name == "num_worker_warps" && number != nullptr) asked = *number;
  }
  if (asked.as_integer() == 4 || asked.as_integer() == 8) return static_cast<int>(*asked.as_integer());

  // Each thread should hold no more than this many elements of a tile. Tensor cores want more, to reuse their operands.
  constexpr int64_t kShare = 32;
  constexpr int64_t kShareOfProduct = 64;
  int64_t largest = 0;
  bool multiplies = false;
  ir::walk(kernel.body, [&](const ir::Op& op) {
    multiplies = multiplies || op.opcode == ir::Opcode::Dot;
    for (ir::Value result : op.results) largest = std::max(largest, kernel.type(result).element_count());
  });
  const int64_t warps = largest / 32 / (multiplies ? kShareOfProduct : kShare);
  return static_cast<int>(std::clamp<int64_t>(warps, 4, multiplies ? 8 : 32));
}

}  // namespace tilescope::cutile
