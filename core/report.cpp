#include "core/report.h"

#include <algorithm>

namespace tilescope {

std::string_view tilescope_version() { return TILESCOPE_VERSION; }

const Listing* Report::stage(std::string_view name) const {
  const auto found = std::ranges::find(stages, name, &Listing::name);
  return found == stages.end() ? nullptr : &*found;
}

const SourceText* Report::source(std::string_view file) const {
  const auto found = std::ranges::find(sources, file, &SourceText::file);
  return found == sources.end() ? nullptr : &*found;
}

void Report::fail(const Failure& failure) {
  status = failure.status();
  diagnostics.push_back(failure.diagnostic());
}

}  // namespace tilescope
