#pragma once

#include "app/jobs/building/context.h"
#include "compiler/toolchain/catalog.h"
#include "core/target.h"

namespace tilescope::jobs {

/// Builds with any front end but the embedded tile compiler. Returns that compiler's reading of the source, if it has
/// one, which is also the report's model.
std::optional<ir::Kernel> build_with_installed(const BuildContext& context, const toolchain::Toolchain& chosen,
                                               const Target& target);

}  // namespace tilescope::jobs
