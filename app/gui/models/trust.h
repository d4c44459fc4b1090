#pragma once

#include <optional>
#include <string>

#include "core/launch.h"

// Which folders' Python the window may run. The answers are kept in <config>/trusted-folders, one path a line.

namespace tilescope::gui {

/// The folder whose code a run of `launch` would execute, unless it is trusted already or holds a bundled example.
std::optional<std::string> folder_needing_trust(const Launch& launch);

/// The same for executing that file.
std::optional<std::string> folder_needing_trust(const std::string& file);

bool is_bundled_example(const std::string& file);

/// Throws InputError if the answer cannot be stored.
void trust_folder(const std::string& folder);

}  // namespace tilescope::gui
