#pragma once

// `os.path` and `pathlib`, as far as scripts use them to put a folder on `sys.path`. Links are not followed.

#include "compiler/python/runtime.h"

namespace tilescope::python {

std::span<const Native> path_functions();

}  // namespace tilescope::python
