#pragma once

// Choosing among the configurations of `@triton.autotune`.

#include <string>
#include <vector>

#include "compiler/frontend/launch_evaluation.h"
#include "compiler/frontend/source_hints.h"

namespace tilescope::frontend {

/// `settings` with "@config=N" replaced by the values of that configuration, put first so that the others win.
/// "@config=list" adds a note that lists them all. Throws InputError if there is no such configuration.
std::vector<std::string> expand_configuration(std::vector<std::string> settings, const python::NamedFunction& kernel,
                                              std::vector<Diagnostic>& notes);

/// Adds a note that offers the other configurations, if there are any and `guesses` holds a value of the first.
void offer_configurations(const python::NamedFunction& kernel, const std::vector<Guess>& guesses,
                          std::vector<Diagnostic>& notes);

}  // namespace tilescope::frontend
