#include "core/launch_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"
#include "core/toml_quoting.h"

namespace tilescope {
namespace {

std::string python_string(std::string_view text) {
  std::string result = "'";
  for (const unsigned char c : text) {
    if (c == '\'' || c == '\\') result += '\\';
    result += c < ' ' || c == 0x7F ? fmt::format("\\x{:02x}", c) : std::string(1, static_cast<char>(c));
  }
  return result + '\'';
}

std::string spell_number(const ScalarSpec& scalar) {
  if (is_float(scalar.dtype)) return spell_real(decode_float(scalar.dtype, scalar.bits));
  if (scalar.dtype == DType::Bool) return scalar.bits != 0 ? "True" : "False";
  if (scalar.dtype == DType::U64) return std::to_string(scalar.bits);
  return std::to_string(wrap_integer(scalar.dtype, static_cast<int64_t>(scalar.bits)));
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
  std::string operator()(double real) const { return spell_real(real); }
  std::string operator()(const std::string& text) const { return toml_string(python_string(text)); }

  std::string operator()(DType dtype) const {
    constexpr std::string_view kNames[] = {"int1",     "int8",    "int16",    "int32",   "int64",
                                           "uint8",    "uint16",  "uint32",   "uint64",  "float8e4nv",
                                           "float8e5", "float16", "bfloat16", "float32", "float64"};
    return fmt::format("\"tl.{}\"", kNames[static_cast<size_t>(dtype)]);
  }

  std::string operator()(const ScalarSpec& scalar) const {
    return fmt::format("{{ dtype = \"{}\", value = \"{}\" }}", name_of(scalar.dtype), spell_number(scalar));
  }

  std::string operator()(const TensorSpec& tensor) const {
    std::string text = fmt::format("{{ dtype = \"{}\", shape = {}", name_of(tensor.dtype), spell_list(tensor.shape));
    if (tensor.strides != row_major_strides(tensor.shape)) text += ", strides = " + spell_list(tensor.strides);
    if (tensor.offset != 0) text += fmt::format(", offset = {}", tensor.offset);
    if (!tensor.view_of.empty()) text += ", view_of = " + toml_string(tensor.view_of);
    if (tensor.init) text += ", init = " + toml_string(spell_init(*tensor.init));
    if (!tensor.file.empty()) {
      text += ", file = " + toml_string(tensor.file_key.empty() ? tensor.file : tensor.file + ":" + tensor.file_key);
    }
    constexpr std::string_view kRoles[] = {"in", "out", "inout"};
    if (tensor.role) text += ", role = " + toml_string(kRoles[static_cast<size_t>(*tensor.role)]);
    if (tensor.partial) text += ", partial = true";
    return text + " }";
  }

  std::string operator()(const DescriptorSpec& descriptor) const {
    return fmt::format("{{ descriptor = {}, block = {} }}", toml_string(descriptor.tensor),
                       spell_list(descriptor.block));
  }

  std::string operator()(const LaunchValue::Tuple& tuple) const {
    std::vector<std::string> parts;
    for (const LaunchValue& item : tuple) parts.push_back(spell(item));
    return "[" + join(parts, ", ") + "]";
  }
};

}  // namespace

std::string spell_real(double real) {
  const std::string text = fmt::format("{}", real);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string spell(const LaunchValue& value) { return std::visit(Speller{}, value.data); }

std::string as_setting(std::string_view spelled) {
  if (!spelled.starts_with('"')) return std::string(spelled);
  std::string expression;
  for (size_t i = 1; i + 1 < spelled.size(); ++i) expression += spelled[spelled[i] == '\\' ? ++i : i];
  return expression;
}

std::vector<int64_t> row_major_strides(const std::vector<int64_t>& shape) {
  std::vector<int64_t> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * std::max<int64_t>(shape[axis - 1], 1);
  }
  return strides;
}

}  // namespace tilescope
