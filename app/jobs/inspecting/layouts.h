#pragma once

#include "core/job.h"
#include "core/layout_map.h"

namespace tilescope::jobs {

/// The names of the request's kernel, with the layouts that a build of it has. `request.inspect.file` is the key among
/// the unsaved texts of that build's `layout` or `ttgir` listing, as JSON; without one, the names have only types.
/// The layouts are read from that listing and nowhere else, so no toolchain is run.
LayoutMap inspect_layouts(const JobRequest& request);

}  // namespace tilescope::jobs
