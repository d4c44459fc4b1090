#pragma once

// Choosing among the configurations of `@triton.autotune`.

#include <string>
#include <vector>

#include "compiler/frontend/frontend.h"
#include "compiler/frontend/launch_evaluation.h"
#include "compiler/frontend/source_hints.h"

namespace tilescope::frontend {

/// `settings` with "@config=N" replaced by the values of that configuration, put first so that the others win.
/// "@config=list" adds a note that lists them all. Throws InputError if there is no such configuration.
std::vector<std::string> expand_configuration(std::vector<std::string> settings, const python::NamedFunction& kernel,
                                              std::vector<Diagnostic>& notes);

/// The settings of each configuration. None if only Python could list them.
std::vector<std::vector<std::string>> list_configurations(const python::NamedFunction& kernel);

/// Adds a note that offers the other configurations, if there are any and a value of the first was guessed.
void offer_configurations(const python::NamedFunction& kernel, Findings& findings);

}  // namespace tilescope::frontend
