#pragma once

#include "compiler/frontend/frontend.h"
#include "compiler/frontend/launch_file.h"
#include "compiler/python/evaluator.h"

namespace tilescope::frontend {

/// The launch of a kernel whose parameters only its compiler knows: `file`'s arguments as they stand, in their order.
Launch read_foreign_launch(LaunchFile file, const Request& request, python::Evaluator& evaluator, Findings& findings);

}  // namespace tilescope::frontend
