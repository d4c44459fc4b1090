#pragma once

#include <string_view>

#include "compiler/ir/kernel.h"

namespace tilescope::interpreter {

/// The finding for a load whose undefined lanes matter. `effect` completes "the padded lanes of this load ...". With
/// `is_blank` they are elements of an output that nothing had written yet.
Diagnostic describe_undefined(const ir::Kernel& kernel, const ir::Op& load, bool is_blank, std::string_view effect);

}  // namespace tilescope::interpreter
