#pragma once

// What a source file itself says about its kernel's arguments.

#include <map>
#include <string>
#include <vector>

#include "compiler/frontend/launch_scope.h"
#include "compiler/python/evaluator.h"

namespace tilescope::frontend {

using NamedValues = std::map<std::string, NamedValue>;

/// The values that Triton would supply: from `triton.heuristics`, else from defaults. They refer to `kernel`.
Fallbacks supplied_arguments(const python::Function& kernel);

/// Warns of each argument of the launch file that its heuristic contradicts, as happens when a size is edited.
void check_heuristics(const python::Function& kernel, LaunchScope& scope, std::vector<Diagnostic>& diagnostics);

/// The arguments and options of each `triton.autotune` configuration. Throws InputError if only Python could list them.
std::vector<NamedValues> all_configurations(const python::Function& kernel);

/// The arguments and options of the first `triton.autotune` configuration, as far as they can be read.
NamedValues first_configuration(const python::Function& kernel, python::Evaluator& evaluator);

struct LaunchSite {
  NamedValues values;                   ///< Arguments and options that are constants.
  std::map<std::string, DType> dtypes;  ///< Of tensors that are made with a constant dtype.
};

/// What the module's launches of the kernel pass, the first that says anything about a name winning.
LaunchSite read_launch_sites(const python::NamedFunction& kernel, python::Evaluator& evaluator, python::Module& module);

}  // namespace tilescope::frontend
