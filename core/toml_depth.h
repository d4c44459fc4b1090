#pragma once

#include <optional>
#include <string_view>

namespace tilescope {

/// toml++ builds, walks and frees the tables of a dotted key by recursion, with no bound of its own. This gives the
/// line, from 1, at which a text could run it out of stack. Ask before each parse of a user's text.
std::optional<int> line_too_deep_for_toml(std::string_view text);

}  // namespace tilescope
