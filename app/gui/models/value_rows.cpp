#include "app/gui/models/value_rows.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"

namespace tilescope::gui {
namespace {

std::string extents(const std::vector<int64_t>& values) {
  std::vector<std::string> parts;
  for (int64_t value : values) parts.push_back(std::to_string(value));
  return "[" + join(parts, ", ") + "]";
}

struct Speller {
  std::string operator()(std::monostate) const { return "None"; }
  std::string operator()(bool value) const { return value ? "True" : "False"; }
  std::string operator()(int64_t value) const { return std::to_string(value); }
  std::string operator()(double value) const {
    const std::string text = fmt::format("{}", value);
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
  }
  std::string operator()(const std::string& value) const { return "'" + value + "'"; }
  std::string operator()(DType dtype) const { return std::string(name_of(dtype)); }
  std::string operator()(const ScalarSpec& scalar) const {
    std::string value = std::to_string(scalar.bits);
    if (is_float(scalar.dtype)) value = (*this)(decode_float(scalar.dtype, scalar.bits));
    if (is_signed_integer(scalar.dtype)) value = (*this)(wrap_integer(scalar.dtype, static_cast<int64_t>(scalar.bits)));
    return fmt::format("{{ dtype = \"{}\", value = {} }}", name_of(scalar.dtype), value);
  }
  std::string operator()(const TensorSpec& tensor) const {
    return fmt::format("{{ dtype = \"{}\", shape = {} }}", name_of(tensor.dtype), extents(tensor.shape));
  }
  std::string operator()(const DescriptorSpec& descriptor) const {
    return fmt::format("{{ descriptor = \"{}\", block = {} }}", descriptor.tensor, extents(descriptor.block));
  }
  std::string operator()(const LaunchValue::Tuple& tuple) const {
    std::vector<std::string> parts;
    for (const LaunchValue& item : tuple) parts.push_back(std::visit(*this, item.data));
    return "[" + join(parts, ", ") + "]";
  }
};

void put(std::vector<ValueRow>& rows, ValueRow row) {
  const auto found = std::ranges::find(rows, row.name, &ValueRow::name);
  (found != rows.end() ? *found : rows.emplace_back()) = std::move(row);
}

}  // namespace

std::vector<ValueRow> value_rows(const Session& session) {
  std::vector<ValueRow> rows;
  if (const std::optional<Launch>& launch = session.launched_report().launch) {
    for (const auto* values : {&launch->args, &launch->lets, &launch->globals}) {
      for (const NamedValue& named : *values) put(rows, {named.name, std::visit(Speller(), named.value.data)});
    }
    put(rows, {"num_warps", std::to_string(launch->options.num_warps)});
    put(rows, {"num_stages", std::to_string(launch->options.num_stages)});
  }
  for (const Guess& guess : current_guesses(session)) put(rows, {guess.name, guess.value, ValueRow::Origin::Guessed});
  for (const auto& [name, expression] : session.choices().overrides) {
    put(rows, {name, expression, ValueRow::Origin::Overridden});
  }
  return rows;
}

const std::vector<Guess>& current_guesses(const Session& session) {
  return session.report().guesses.empty() ? session.launched_report().guesses : session.report().guesses;
}

}  // namespace tilescope::gui
