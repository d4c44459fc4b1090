#pragma once

#include <fmt/core.h>

#include "core/profile/figures.h"
#include "core/profile/tables.h"
#include "core/report_text.h"

// How the tables of a profile write their values.

namespace tilescope {

/// `unit` is "%", "B", "µs", "KiB" for bytes in binary multiples, a rate such as "B/s", or "".
Cell number_cell(std::optional<double> value, std::string_view unit = "");
/// In binary multiples, for what is allocated.
inline Cell size_cell(int64_t bytes) { return {bytes_text(bytes), static_cast<double>(bytes)}; }
/// "add.py:12".
Cell place_cell(const SourcePosition& position);
/// That line of the report's sources, without its indentation.
Cell code_cell(const Report& report, const SourcePosition& position);

/// Of the part of the report's profile.
std::string why_missing(const Report& report, std::string_view part);

/// Those that need no GPU.
std::vector<Table> analysis_tables(const Report& report);

}  // namespace tilescope
