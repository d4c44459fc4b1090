#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "app/export/code_text.h"
#include "app/export/forms.h"
#include "compiler/cache/cache.h"
#include "core/text.h"

namespace tilescope::exporting {
namespace {

constexpr std::string_view kModule = R"py("""{kernel} as a PyTorch operator, from {origin}.

{signature}

{contract}
Exported by Tilescope {version}. It needs PyTorch and NVIDIA's driver, and nothing else.
"""

{runtime}

def _launch({names}):
{body}

OPERATOR = torch.library.custom_op(
    "tilescope::{name}_{stamp}",
    _launch,
    mutates_args=[{mutated}],
    schema="({schema}) -> ()",
)
OPERATOR.register_fake(lambda *_arguments, **_keywords: None)


def {signature}:
    """Queues the kernel on the current stream of the tensors' GPU. A keyword, if given, is only checked."""
    OPERATOR({names})


_KERNEL = _Kernel(
    entry={entry}.encode(),
    sm={sm},
    runs_on_later_minors={later},
    block=({block}),
    cluster=({cluster}),
    cooperative={cooperative},
    is_tile_kernel={is_tile_kernel},
    shared_bytes={shared_bytes},
    cubin={cubin},
)
__all__ = ["OPERATOR", "{name}"]
)py";

std::string_view python_bool(bool value) { return value ? "True" : "False"; }

template <class Numbers>
std::string numbers_text(const Numbers& numbers) {
  std::vector<std::string> texts;
  for (const auto number : numbers) texts.push_back(std::to_string(number));
  return join(texts, ", ");
}

/// The required ones first.
std::vector<Parameter> in_call_order(const Plan& plan) {
  std::vector<Parameter> parameters;
  for (const bool is_implied : {false, true}) {
    for (const Parameter& parameter : plan.parameters) {
      if (parameter.implied.has_value() == is_implied) parameters.push_back(parameter);
    }
  }
  return parameters;
}

const TensorParameter& tensor_of(const Plan& plan, const Parameter& parameter) {
  return *std::ranges::find(plan.tensors, parameter.name, &TensorParameter::name);
}

std::string schema_of(const Plan& plan) {
  constexpr std::array<std::string_view, 4> kTypes{"Tensor", "SymInt", "float", "bool"};
  std::vector<std::string> parts;
  for (const Parameter& parameter : in_call_order(plan)) {
    std::string type(kTypes[static_cast<size_t>(parameter.kind)]);
    if (parameter.kind == Parameter::Kind::Tensor && tensor_of(plan, parameter).is_written) {
      type += fmt::format("(a{}!)", parts.size());
    }
    parts.push_back(type + (parameter.implied ? "? " : " ") + parameter.identifier);
  }
  return join(parts, ", ");
}

/// In the `struct` module.
char code_of(const Field& field) {
  if (field.kind == Field::Kind::Number && is_float(field.dtype)) return field.dtype == DType::F32 ? 'f' : 'd';
  const bool is_signed = field.kind == Field::Kind::Number && is_signed_integer(field.dtype);
  return (is_signed ? "bhiq" : "BHIQ")[std::countr_zero(field.bytes())];
}

std::string parameter_text(const Plan& plan, const std::vector<Field>& fields) {
  const Field& first = fields.front();
  if (first.kind == Field::Kind::Scratch) {
    return fmt::format("_Scratch({}, {})", first.scratch.bytes_per_block, first.scratch.alignment);
  }
  if (first.kind == Field::Kind::TensorMap) {
    const std::string& tensor = plan.tensors[first.tensor].identifier;
    return fmt::format("_TensorMap(\"{0}\", {0}, [{1}], {2}, [{3}], {4}, {5})", tensor,
                       list_of(plan.tensors[first.tensor].strides, &Formula::python), first.map.data_type,
                       numbers_text(first.map.box), first.map.swizzle_bytes, python_bool(first.map.fill_with_nan));
  }
  std::string codes;
  std::vector<std::string> values;
  for (const Field& field : fields) {
    codes += code_of(field);
    values.push_back(field.kind == Field::Kind::Address ? plan.tensors[field.tensor].identifier + ".data_ptr()"
                     : field.kind == Field::Kind::Number
                         ? field.number.python
                         : std::to_string(field.bits & (UINT64_MAX >> (64 - 8 * field.bytes()))));
  }
  return fmt::format("struct.pack(\"<{}\", {})", codes, join(values, ", "));
}

std::string test_of(const Condition& condition) {
  const Formula& value = condition.value;
  const std::string operand = value.needs_brackets ? "(" + value.python + ")" : value.python;
  switch (condition.kind) {
    case Condition::Kind::Equals: return fmt::format("{} == {}", operand, condition.first);
    case Condition::Kind::MultipleOf: return fmt::format("{} % {} == 0", operand, condition.first);
    case Condition::Kind::AtMost: return fmt::format("{} <= {}", operand, condition.first);
    case Condition::Kind::Within: break;
  }
  return fmt::format("{} <= {} <= {}", condition.first, operand, condition.last);
}

std::string launch_body(const Plan& plan) {
  std::vector<std::string> lines;
  const std::string& first = plan.tensors.front().identifier;
  for (const TensorParameter& tensor : plan.tensors) {
    lines.push_back(fmt::format("_check_kind(\"{0}\", {0}, torch.{1}, {2}, {3}, {4})", tensor.identifier,
                                torch_name(tensor.dtype), tensor.shape.size(), tensor.alignment, first));
  }
  for (const Size& size : plan.sizes) {
    const std::string read = fmt::format(fmt::runtime(size.is_stride ? "{}.stride({})" : "{}.shape[{}]"),
                                         plan.tensors[size.tensor].identifier, size.axis);
    if (std::ranges::count(plan.parameters, size.identifier, &Parameter::identifier) > 0) {
      lines.push_back(fmt::format("_check_stated(\"{0}\", {0}, {1}, \"{1} is\")", size.identifier, read));
    }
    lines.push_back(size.identifier + " = " + read);
  }
  for (const TensorParameter& tensor : plan.tensors) {
    const std::string shape = list_of(tensor.shape, &Formula::python);
    lines.push_back(fmt::format("_check_layout(\"{0}\", {0}, [{1}], [{2}], {3})", tensor.identifier, shape,
                                list_of(tensor.strides, &Formula::python), python_string(shape)));
    if (tensor.needs_distinct_elements)
      lines.push_back(fmt::format("_check_distinct(\"{0}\", {0})", tensor.identifier));
  }
  for (const Condition& condition : plan.conditions) {
    lines.push_back(fmt::format("_require({}, {}, {}, {})", test_of(condition), python_string(condition.subject),
                                condition.value.python, python_string(condition.demand())));
  }
  for (const Parameter& parameter : plan.parameters) {
    if (!parameter.implied || parameter.implied->variable == parameter.name) continue;
    const Formula& value = *parameter.implied;
    lines.push_back(fmt::format("_check_stated(\"{0}\", {0}, {1}, {2})", parameter.identifier, value.python,
                                python_string(value.variables.empty() ? "it was exported for" : value.python + " is")));
  }
  for (const auto& [one, other] : plan.apart) {
    lines.push_back(fmt::format("_check_apart(\"{0}\", {0}, \"{1}\", {1})", plan.tensors[one].identifier,
                                plan.tensors[other].identifier));
  }
  lines.insert(lines.end(), {"_KERNEL.launch(", "    " + first + ".device,",
                             "    [" + list_of({plan.grid.begin(), plan.grid.end()}, &Formula::python) + "],",
                             "    " + plan.shared_bytes.python + ",", "    ["});
  for (const std::vector<Field>& fields : plan.kernel_parameters) {
    lines.push_back("        " + parameter_text(plan, fields) + ",");
  }
  lines.insert(lines.end(), {"    ],", ")"});
  return "    " + join(lines, "\n    ") + "\n";
}

void check_expressible(const Plan& plan) {
  if (std::ranges::none_of(plan.tensors, &TensorParameter::is_written)) {
    throw InputError("unsupported",
                     "the kernel writes no tensor, so torch.compile would drop its operator; give its outputs role = "
                     "\"out\"");
  }
  for (const TensorParameter& tensor : plan.tensors) {
    if (std::ranges::none_of(tensor.strides, [](const Formula& stride) { return stride.constant.value_or(0) < 0; }))
      continue;
    throw InputError("unsupported",
                     "'" + tensor.name + "' has a negative stride, which PyTorch's tensors cannot have; use --as c");
  }
}

}  // namespace

std::string torch_signature(const Plan& plan) {
  constexpr std::array<std::string_view, 4> kTypes{"torch.Tensor", "int", "float", "bool"};
  std::vector<std::string> parts;
  for (const Parameter& parameter : in_call_order(plan)) {
    if (parameter.implied && std::ranges::count(parts, "*") == 0) parts.emplace_back("*");
    parts.push_back(fmt::format("{}: {}{}", parameter.identifier, kTypes[static_cast<size_t>(parameter.kind)],
                                parameter.implied ? " | None = None" : ""));
  }
  return fmt::format("{}({}) -> None", plan.name, join(parts, ", "));
}

std::string torch_operator(const Plan& plan) {
  check_expressible(plan);
  std::vector<std::string> names;
  for (const Parameter& parameter : in_call_order(plan)) names.push_back(parameter.identifier);
  std::vector<std::string> mutated;
  for (const TensorParameter& tensor : plan.tensors) {
    if (tensor.is_written) mutated.push_back(python_string(tensor.identifier));
  }
  std::string contract;
  for (const auto& [label, text] : contract_of(plan))
    contract += comment_text(fmt::format("    {:<10} {}", label, text)) + '\n';
  const std::string body = launch_body(plan);
  // PyTorch would let a second operator of the same name replace the first, and compiled graphs are cached by name.
  const std::string stamp = cache::key_of({plan.binary.cubin, plan.binary.entry, body, schema_of(plan)}).substr(0, 12);
  using fmt::arg;
  return fmt::format(
      fmt::runtime(kModule), arg("kernel", comment_text(plan.kernel)), arg("origin", comment_text(plan.origin)),
      arg("signature", torch_signature(plan)), arg("contract", contract), arg("version", tilescope_version()),
      arg("runtime", runtime_text("torch_runtime.py")), arg("names", join(names, ", ")), arg("body", body),
      arg("name", plan.name), arg("stamp", stamp), arg("mutated", join(mutated, ", ")), arg("schema", schema_of(plan)),
      arg("entry", python_string(plan.binary.entry)), arg("sm", plan.sm),
      arg("later", python_bool(plan.runs_on_later_minors)), arg("block", numbers_text(plan.block())),
      arg("cluster", numbers_text(plan.binary.cluster)), arg("cooperative", python_bool(plan.binary.cooperative)),
      arg("is_tile_kernel", python_bool(plan.is_tile_kernel())),
      arg("shared_bytes", plan.shared_bytes.constant ? plan.shared_bytes.python : "None"),
      arg("cubin", python_base64(plan.binary.cubin)));
}

}  // namespace tilescope::exporting
