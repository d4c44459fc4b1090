#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/diagnostic.h"

namespace tilescope {

/// "run `tilescope toolchains install PART`". A missing tool's message must say it so, to be offered for download.
std::string install_cure(std::string_view part);

/// What `tilescope toolchains install` must be given to cure this, such as "ptxas@13.0", if that alone does it.
std::optional<std::string> missing_part(const Diagnostic& diagnostic);

}  // namespace tilescope
