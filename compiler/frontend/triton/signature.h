#pragma once

#include "compiler/frontend/triton/objects.h"
#include "core/binary.h"
#include "core/launch.h"

namespace tilescope::triton {

struct Signature {
  python::Values arguments;  ///< What each parameter of the function holds.
  Abi abi;
};

/// What Python would pass for it.
python::Value number_of(const ScalarSpec& scalar);

/// Decides, as Triton's launcher does, which arguments are constants and what is known of the others, and gives the
/// emitter's kernel its parameters.
Signature specialize(Emitter& e, const python::Function& function, const Launch& launch);

}  // namespace tilescope::triton
