#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/report.h"
#include "core/tuning/tuning.h"

// Which configurations a search tries.

namespace tilescope::jobs {

struct Space {
  std::string origin;  ///< As in Tuning.
  std::vector<TunedName> names;
  std::vector<Settings> configurations;  ///< The launch's own first, with those of its values that are known.
  std::vector<std::string> autotuned;    ///< The names that the source's own configurations give.
};

/// What a space is chosen from.
struct SpaceSource {
  const Report& own;          ///< The launch as written, read as far as its tile IR.
  Settings sets;              ///< Names that are not to change.
  Settings sizes;             ///< Nor are these, which each ranking sets for itself.
  std::vector<Launch> sized;  ///< The launch as written at each of those sizes.
  /// The launch with one more setting; nothing if that is refused.
  std::function<std::optional<Launch>(const std::string&)> launch_with;
};

/// Throws InputError if there is nothing to try, or too much.
Space choose_space(const TuneOptions& options, const SpaceSource& source);

/// Those of the names that the launch holds a value for.
Settings values_of(const Launch& launch, const std::vector<TunedName>& names);

/// Whether two launches have the same tensors, in any order.
bool have_same_tensors(const Launch& first, const Launch& second);

/// The tuned values of a built launch, as an item of @triton.autotune's list. "" for another language.
std::string triton_config_of(const Launch& launch, const Space& space);

}  // namespace tilescope::jobs
