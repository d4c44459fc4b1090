#pragma once

// Launch values as Python sees them.

#include <string>

#include "compiler/python/value.h"
#include "core/launch_text.h"

namespace tilescope::frontend {

/// A tensor becomes an object with PyTorch's `shape`, `stride()` and so on; `name` is the one it has in the launch.
python::Value to_python(const LaunchValue& value, const std::string& name);

/// A tensor becomes a view of the one it was made from. Throws an InputError with no position for a value that no
/// launch can hold.
LaunchValue from_python(const python::Value& value);

/// As a launch file would, without the trailing ones.
std::string spell_grid(const std::array<int64_t, 3>& grid);

}  // namespace tilescope::frontend
