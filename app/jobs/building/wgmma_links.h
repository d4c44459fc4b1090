#pragma once

#include "core/listing.h"

namespace tilescope::jobs {

/// ptxas gives a warpgroup's product no line of its own, so it has that of whatever was scheduled before it. This links
/// each to its wgmma statement, and so to its dot.
void link_wgmma(Listing& sass, const Listing& ptx);

}  // namespace tilescope::jobs
