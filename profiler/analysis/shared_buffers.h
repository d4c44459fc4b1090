#pragma once

#include <vector>

#include "core/profile/analysis.h"
#include "core/report.h"

namespace tilescope::profiler {

struct StagedBuffer {
  SharedBuffer buffer;
  int stages = 0;  ///< Of a pipeline; 0 for any other buffer.
};

/// From the `layout`, `ttgir` or `ptx` stage, whichever tells the most. Empty if the build has none of them.
std::vector<StagedBuffer> find_shared_buffers(const Report& build);

}  // namespace tilescope::profiler
