#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/launch.h"

namespace tilescope {

/// TOML text that reads back as `value`.
std::string spell(const LaunchValue& value);

/// The shortest text that TOML, Python and C all read as this finite float: "2.0", not "2".
std::string spell_real(double real);

/// What `spell` gave, as `--set` takes it: an expression stands bare, since in quotes it would be a string.
std::string as_setting(std::string_view spelled);

/// The strides of a tensor that gives none.
std::vector<int64_t> row_major_strides(const std::vector<int64_t>& shape);

}  // namespace tilescope
