#pragma once

#include <string>
#include <vector>

#include "compiler/frontend/launch_evaluation.h"
#include "compiler/python/evaluator.h"

namespace tilescope::frontend {

/// The module's `triton.jit` functions, in order. Throws InputError, saying why, if there are none.
std::vector<python::NamedFunction> jit_functions(python::Evaluator& evaluator, python::Module& module);

/// The names of the functions that are launched rather than called: those that no other calls and that return
/// nothing, and any that the module launches. All of them if that leaves none.
std::vector<std::string> entry_kernels(const std::vector<python::NamedFunction>& functions,
                                       const python::Module& module);

/// Whether `node` is `name[grid](...)`, or the same through a wrapper: `wrap(name)[grid](...)`.
bool is_launch_of(const python::Node& node, const std::string& name);

KernelSignature signature_of(const python::NamedFunction& kernel, python::Evaluator& evaluator, python::Module& module);

}  // namespace tilescope::frontend
