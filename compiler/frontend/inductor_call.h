#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/python/evaluator.h"
#include "core/launch.h"

namespace tilescope::frontend {

/// The first `kernel.run(...)` of an Inductor wrapper, with the wrapper's own example inputs.
struct InductorCall {
  /// A tensor has no dtype yet, and its `view_of` names the wrapper's buffer. Nullopt where the wrapper does not tell.
  using Argument = std::optional<LaunchValue>;

  std::vector<Argument> positional;
  std::map<std::string, Argument> keywords;  ///< `grid` too, if it does not depend on the configuration.
  SourcePosition position;
};

std::optional<InductorCall> read_inductor_call(const std::string& kernel, python::Evaluator& evaluator,
                                               python::Module& wrapper);

}  // namespace tilescope::frontend
