#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "compiler/toolchain/tools.h"

// The nvdisasms of this process that are set up ahead of their input. All are for one program and one target, the
// latest used. TILESCOPE_PLAIN_NVDISASM=1 does without them.

namespace tilescope::toolchain {

/// Has one set up while a build for `sm` is under way. If none is there for that target, `find` says which to start.
void expect_disassembly(int sm, const std::function<Tool()>& find);

/// What nvdisasm prints for raw code at kRawCodeBase, if `is_right` accepts that. Throws Superseded.
std::optional<std::string> disassemble_raw(const Tool& nvdisasm, int sm, std::string_view code,
                                           const std::function<bool(std::string_view)>& is_right);

/// Starts others in place of those that were used. Only a process that expects another build should.
void restock_nvdisasms();

}  // namespace tilescope::toolchain
