#pragma once

#include "core/binary.h"
#include "core/profile/profile.h"
#include "profiler/cupti/library.h"
#include "profiler/rig.h"

namespace tilescope::profiler::cupti {

/// Samples where the warps of the rig's kernel are, over a few milliseconds' worth of launches of about `time_us` each.
/// Throws MachineError; with the code `no-samples` if all went well and there are none.
Sampling sample_stalls(const Library& library, const Rig& rig, const Binary& binary, double time_us);

}  // namespace tilescope::profiler::cupti
