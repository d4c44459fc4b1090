#pragma once

#include <string>

#include "compiler/frontend/launch_scope.h"

namespace tilescope::frontend {

/// Evaluates and checks a `{ ... }` value called `name`: a tensor, a scalar of a fixed type, or a tensor descriptor.
LaunchValue read_table(const Node& table, const std::string& name, LaunchScope& scope);

struct DataFile {
  std::string path;
  std::string key;
};

/// Reads "x.npy" or "weights.safetensors:key". The file is not opened.
DataFile read_data_file(const Node& node, const LaunchFile& file);

}  // namespace tilescope::frontend
