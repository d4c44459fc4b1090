#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/printer.h"
#include "compiler/passes/lower.h"

namespace tilescope::passes {

Listing print(const LoweredKernel& lowered) {
  std::vector<std::string> descriptions;
  const auto annotate = [&](ir::Value value) -> std::string {
    const ir::Type& type = lowered.kernel.type(value);
    if (type.is_scalar()) return "";
    const std::string description = to_string(lowered.layouts[value], type.shape);
    const size_t number = std::ranges::find(descriptions, description) - descriptions.begin();
    if (number == descriptions.size()) descriptions.push_back(description);
    return fmt::format("#{}", number);
  };
  Listing listing = ir::print(lowered.kernel, {annotate});
  listing.name = "layout";
  listing.lines.emplace_back();
  for (size_t number = 0; number < descriptions.size(); ++number) {
    listing.lines.push_back({fmt::format("#{} = {}", number, descriptions[number])});
  }
  return listing;
}

}  // namespace tilescope::passes
