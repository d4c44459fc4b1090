#pragma once

#include <functional>
#include <vector>

#include "compiler/ir/kernel.h"
#include "compiler/python/value.h"
#include "core/binary.h"
#include "core/launch.h"

namespace tilescope::triton {

class Emitter;

struct Lowered {
  ir::Kernel kernel;
  Abi abi;
  std::vector<Diagnostic> warnings;  ///< Also the notes of `tl.static_print`.
};

/// Specialises a `@triton.jit` function for `launch.args`, as Triton would, and lowers it to tile IR with its helpers
/// inlined. Other names come from the function's module, to which the caller has applied `launch.globals`.
///
/// Throws an InputError that carries the call stack. Besides those of python/operations.h, the codes are `type`,
/// `shape`, `argument`, `control-flow` and `static-assert`.
Lowered lower_kernel(const python::Function& function, const Launch& launch);

/// What is the same for every tile language. `body` gives the kernel its parameters and its ops.
Lowered lower_with(const python::Function& function, const std::function<Abi(Emitter&)>& body);

}  // namespace tilescope::triton
