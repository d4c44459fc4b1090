#pragma once

#include "compiler/toolchain/files/kernel_entry.h"

namespace tilescope::toolchain {

/// Fills the build's ABI and its binary's entry, block and shared memory from `build.launch`, and puts the launch's
/// arguments in the kernel's order. They are matched by name if every parameter has one and, in all but CUDA C++, the
/// launch uses any of them; else by order. Throws InputError for a launch that does not fit. Where there is nothing to
/// bind, or no way to pass a parameter, it calls `forbid_running`.
void bind_launch(const KernelEntry& entry, const Target& target, Build& build);

/// Notes that the build can be looked at but not run. `why` ends with the cure.
void forbid_running(const std::string& why, const SourcePosition& position, Build& build);

/// The number of threads in a block.
int64_t volume(const Extents& extents);

}  // namespace tilescope::toolchain
