#include "core/profile/profile.h"

#include <algorithm>

namespace tilescope {

std::optional<double> Profile::counter(const std::string& name) const {
  const auto found = counters.find(name);
  return found != counters.end() ? found->second : std::nullopt;
}

std::optional<double> Profile::peak(std::string_view unit) const {
  const auto found = std::ranges::find(peaks, unit, &Peak::unit);
  return found != peaks.end() && found->rate() > 0.0 ? found->rate() : std::nullopt;
}

}  // namespace tilescope
