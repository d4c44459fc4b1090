#pragma once

#include <string>
#include <vector>

#include "core/profile/profile.h"
#include "profiler/helper_kernels.h"

namespace tilescope::profiler {

DeviceFacts facts_of(const GpuContext& context);

/// One for each unit that the GPU has, at its highest clock.
std::vector<Peak> peaks_by_formula(const DeviceFacts& device);

/// Fills in what a copy, a read, and loops of nothing but one instruction reach. Takes a few tenths of a second.
void measure_peaks(const GpuContext& context, const PtxModule* helpers, std::vector<Peak>& peaks);

/// Whether a measured peak lies so far below its formula that the GPU must have been shared or slowed.
bool are_held_back(const std::vector<Peak>& peaks, int sm);

/// The PTX of those loops: a kernel `loop_UNIT(sink, turns)` for each unit but "dram".
std::string peak_ptx(int sm);

}  // namespace tilescope::profiler
