#pragma once

#include <string>
#include <vector>

#include "compiler/frontend/launch_scope.h"

namespace tilescope::frontend {

struct KernelSignature {
  std::string name;
  std::vector<std::string> parameters;
  std::vector<std::string> module_names;  ///< What [globals] may name.
  SourcePosition position;
};

/// Fails for names in the file that the kernel or its module does not have.
void check_names(const LaunchFile& file, const KernelSignature& kernel);

/// Evaluates and checks all of a launch file. Throws InputError at the first mistake.
Launch evaluate_launch(LaunchScope& scope, const KernelSignature& kernel);

}  // namespace tilescope::frontend
