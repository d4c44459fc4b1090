#pragma once

#include <functional>

#include "compiler/frontend/frontend.h"
#include "compiler/frontend/inductor_launch.h"
#include "compiler/frontend/launch_evaluation.h"

namespace tilescope::frontend {

/// The kernel to launch, and what the user has said about the launch.
struct Subject {
  const LaunchFile& file;
  const python::NamedFunction& kernel;
  const KernelSignature& signature;
  const InductorLaunch& inductor;
  python::Evaluator& evaluator;
  python::Module& module;
};

/// Lowers the kernel for one launch, or throws InputError.
using Lowering = std::function<Program(Launch)>;

/// A launch, with its program or with the reason why it has none.
struct Attempt {
  Launch launch;
  std::optional<Program> program;
  Diagnostic error;
};

/// Guesses whatever `subject.file` leaves open, and tries other guesses while the errors move on through the kernel.
/// The same source always gives the same guesses. If all fail, gives the one whose error lay furthest on, and
/// throws that error if it is in the launch itself.
Attempt guess_program(const Subject& subject, const Lowering& lower, Findings& findings);

}  // namespace tilescope::frontend
