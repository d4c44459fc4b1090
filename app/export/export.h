#pragma once

#include <string>
#include <vector>

#include "core/export_result.h"

namespace tilescope::exporting {

/// An empty string asks for the default.
struct Request {
  std::string form;
  std::string name;
  std::string path;
  std::string input;                  ///< The file that was named, which is never replaced.
  std::vector<std::string> settings;  ///< The `--set`s that the report was built with.
  bool fixed_sizes = false;
  bool force = false;  ///< Replace files that hold something else.
  uint64_t seed = 0;
};

/// Throws InputError for a request that no build could satisfy.
void check_request(const Request& request);

/// Writes the report's kernel, and adds notes to the report. Throws InputError, before it has written anything if a
/// file is in the way (code `exists`).
ExportResult export_kernel(Report& report, const Request& request);

}  // namespace tilescope::exporting
