#include <fmt/core.h>

#include <algorithm>

#include "app/export/plan.h"
#include "core/text.h"

namespace tilescope::exporting {
namespace {

std::string tensor_text(const TensorParameter& tensor) {
  std::string text = fmt::format("{}[{}]", name_of(tensor.dtype), list_of(tensor.shape, &Formula::python));
  if (!tensor.strides.empty()) text += fmt::format(", strides [{}]", list_of(tensor.strides, &Formula::python));
  if (tensor.alignment > byte_size(tensor.dtype)) text += fmt::format(", aligned to {} bytes", tensor.alignment);
  return text + (tensor.is_written ? ", written" : "");
}

}  // namespace

std::string Condition::demand() const {
  switch (kind) {
    case Kind::Equals: return std::to_string(first);
    case Kind::MultipleOf: return fmt::format("a multiple of {}", first);
    case Kind::AtMost: return fmt::format("at most {}", first);
    case Kind::Within: break;
  }
  return fmt::format("a value from {} to {}", first, last);
}

std::vector<std::pair<std::string, std::string>> contract_of(const Plan& plan) {
  std::vector<std::pair<std::string, std::string>> rows;
  for (const TensorParameter& tensor : plan.tensors) rows.emplace_back(tensor.identifier, tensor_text(tensor));
  for (const Condition& condition : plan.conditions) {
    if (condition.kind == Condition::Kind::Within) continue;
    rows.emplace_back("needs", condition.value.python + " to be " + condition.demand());
  }
  if (!plan.constants.empty()) rows.emplace_back("constants", join(plan.constants, ", "));
  std::vector<Formula> grid(plan.grid.begin(), plan.grid.end());
  while (grid.size() > 1 && grid.back().constant == 1) grid.pop_back();
  rows.emplace_back("grid", list_of(grid, &Formula::python));
  rows.emplace_back("runs on",
                    fmt::format("sm_{}", plan.sm) +
                        (plan.runs_on_later_minors ? fmt::format(" and later {}.x GPUs", plan.sm / 10) : ""));
  return rows;
}

}  // namespace tilescope::exporting
