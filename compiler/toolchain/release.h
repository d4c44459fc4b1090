#pragma once

#include <optional>
#include <string>

#include "compiler/toolchain/tools.h"

// Which release one of NVIDIA's binaries is. Answers are remembered by path, size and time of change.

namespace tilescope::toolchain {

/// Runs the program with `--version`. Gives nothing if it does not run, hangs or prints something else.
std::optional<Tool> ask_release(const std::string& path);

/// Finds the banner among the bytes of a program or a library, which is never run.
std::optional<Tool> read_release(const std::string& path);

/// A tool whose version, such as "12.4.99", is already known.
Tool tool_of(const std::string& path, std::string_view version);

}  // namespace tilescope::toolchain
