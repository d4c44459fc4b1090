#pragma once

#include <vector>

#include "app/cli/arguments.h"
#include "core/diagnostic.h"

namespace tilescope::cli {

/// On a terminal, asks whether to fetch the tool or toolchain that the diagnostics say is missing, and does. Tells
/// whether the command is worth another try. It asks about each part only once.
bool offer_to_download(const std::vector<Diagnostic>& diagnostics, const Invocation& invocation);

}  // namespace tilescope::cli
