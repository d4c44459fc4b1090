#pragma once

#include "app/jobs/building/context.h"
#include "compiler/toolchain/tools.h"

// The last two steps, which are the same for every front end.

namespace tilescope::jobs {

/// The tool that assembled a build: "ptxas", or "nvrtc" or "tileiras", which have the ptxas of their release built in.
/// Empty if the build does not say.
ToolVersion assembler_of(const Report& build);

/// Assembles the report's "ptx" stage into the cubin that `binary` lacks, and gives the report both, with resources.
void add_binary(const BuildContext& context, const toolchain::Tool& ptxas, std::vector<std::string> flags,
                Binary binary);

/// Warns if the report's binary is for this machine's GPU and its driver cannot load it.
void check_driver(const BuildContext& context);

/// If the job will want SASS, has an nvdisasm set up meanwhile. `ptxas_version` is "" while that is not known.
void expect_sass(const BuildContext& context, int sm, const std::string& ptxas_version);

void add_sass(const BuildContext& context);

}  // namespace tilescope::jobs
