#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "compiler/frontend/source_hints.h"

namespace tilescope::frontend {

/// What a file that Inductor wrote says of a kernel's launch. Empty for any other kernel.
struct InductorLaunch {
  Fallbacks stated;                     ///< Arguments and options that it gives outright.
  NamedValues likely;                   ///< Those that Inductor would tune, or that only the running model knows.
  std::map<std::string, DType> dtypes;  ///< Of the tensors whose shapes it does not tell.
  /// The grid for the chosen blocks, if that is known. May be empty.
  std::function<std::optional<std::array<int64_t, 3>>(LaunchScope&)> grid;
};

/// `file` is the module that launches the kernel: the wrapper, or the kernel's own.
InductorLaunch read_inductor_launch(const python::NamedFunction& kernel, python::Evaluator& evaluator,
                                    python::Module& file);

}  // namespace tilescope::frontend
