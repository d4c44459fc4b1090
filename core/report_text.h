#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/report.h"

// The one-line texts that the terminal and the window share.

namespace tilescope {

/// "error", "warning" or "note".
std::string_view name_of(Severity severity);

/// "kernels/add.py:12:5", as far as it is known; "" with no file.
std::string position_text(const SourcePosition& position);

/// "add.py:12:5: error: expected ':' [syntax]".
std::string diagnostic_text(const Diagnostic& diagnostic);

/// "32 registers, no spills, 16 KiB shared".
std::string resources_text(const Resources& resources);

/// "pass on NVIDIA H100, 94.2 µs: " and the summary; "" for a report with no run.
std::string verdict_text(const Report& report);

/// "512 B", "16 KiB", "1.5 MiB".
std::string bytes_text(int64_t bytes);

/// "94.2 µs", "1.35 ms", "2.10 s".
std::string duration_text(double microseconds);

}  // namespace tilescope
