#pragma once

#include <functional>

#include "compiler/frontend/frontend.h"
#include "compiler/frontend/launch_evaluation.h"

namespace tilescope::frontend {

/// The kernel to launch, and what the user has said about the launch.
struct Subject {
  const LaunchFile& file;
  const python::NamedFunction& kernel;
  const KernelSignature& signature;
  python::Evaluator& evaluator;
  python::Module& module;
};

/// Lowers the kernel for one launch, or throws InputError.
using Lowering = std::function<Program(Launch)>;

/// Guesses whatever `subject.file` leaves open, and tries other guesses while the errors move on through the kernel.
/// The same source always gives the same guesses. If all fail, throws the error that lay furthest on.
Program guess_program(const Subject& subject, const Lowering& lower, Findings& findings);

}  // namespace tilescope::frontend
