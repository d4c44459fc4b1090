#pragma once

#include <string>
#include <string_view>

#include "core/report.h"

namespace tilescope::cli {

/// Throws InputError if `output` is the file `input`, by whatever name or link.
void refuse_overwrite(const std::string& output, const std::string& input);

/// Writes the file that -o names. Throws InputError if that fails, or if it is an input of the report's builds.
void write_output(const std::string& output, std::string_view bytes, const Report& report);

}  // namespace tilescope::cli
