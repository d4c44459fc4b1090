#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/toolchain/catalog.h"
#include "core/job.h"

// Fetches parts from the package index that the user's pip is set up for, each into a folder of its own.

namespace tilescope::toolchain {

using ProgressCallback = std::function<void(const Progress&)>;

/// The releases that can be installed on this machine, oldest first; pre-releases are left out. Throws InputError for
/// `embedded`, and MachineError if the index cannot be read.
std::vector<std::string> available_versions(PartKind kind);

/// Installs the newest release that matches, and gives it. A version that a store already holds is not fetched again,
/// and if it is given in full the index is not asked. Nothing is left of an installation that fails or is interrupted,
/// and two processes may install at once. Throws InputError for a version that the index does not have, and
/// MachineError if fetching fails.
Part install(const PartSpec& spec, const ProgressCallback& progress);

}  // namespace tilescope::toolchain
