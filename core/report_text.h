#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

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

/// A share of a tolerance: "3%", "250%", "41x".
std::string share_text(double share);

/// "rtol 0.001, atol 1e-05", or "exact".
std::string tolerance_text(const Tolerance& tolerance);

/// What there is to say of an output besides its numbers, a sentence each: where its tolerance came from, why it
/// failed, its near ties, and whether it varies.
std::vector<std::string> output_remarks(const RunResult& run, const OutputResult& output);

/// "3 launches gave the same bits; compute-sanitizer ran it", or "" if neither was tried.
std::string repeats_text(const RunResult& run);

/// An element of that dtype, with the digits that tell it from its neighbours.
std::string number_text(DType dtype, double value);

/// "out[3, 17]".
std::string element_text(std::string_view tensor, const std::vector<int64_t>& coordinates);

/// "(3, 1, 0)", less the axes beyond the first that `grid` does not use.
std::string program_text(const std::vector<int64_t>& program, const std::array<int64_t, 3>& grid);

/// "512 B", "16 KiB", "1.5 MiB".
std::string bytes_text(int64_t bytes);

/// "94.2 µs", "1.35 ms", "2.10 s".
std::string duration_text(double microseconds);

}  // namespace tilescope
