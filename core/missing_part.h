#pragma once

#include <optional>
#include <string>

#include "core/diagnostic.h"

namespace tilescope {

/// What `tilescope toolchains install` must be given to cure this error, such as "ptxas@13.0", if that alone does it.
std::optional<std::string> missing_part(const Diagnostic& diagnostic);

}  // namespace tilescope
