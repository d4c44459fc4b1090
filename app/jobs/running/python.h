#pragma once

#include <map>
#include <string>

#include "core/launch.h"
#include "core/tensor_file.h"

namespace tilescope::jobs {

/// The interpreter for references: `chosen` if it is not empty, else the first to have NumPy (and PyTorch, if asked)
/// of the active environment, the one that set-up made, and python3. Throws MachineError if there is none.
std::string find_python(const std::string& chosen, bool needs_torch = false);

/// Calls the launch's Python reference in a child process, and returns its arrays under the names that it gave them.
/// Throws InputError with code `reference` if it raises, hangs or crashes, and MachineError if it lacks a package.
std::map<std::string, Array> call_python_reference(const Launch& launch, const TensorSet& inputs,
                                                   const std::string& python);

}  // namespace tilescope::jobs
