#pragma once

#include <string>
#include <vector>

#include "app/export/plan.h"

// The three forms in which a kernel leaves Tilescope (docs/exporting.md).

namespace tilescope::exporting {

struct File {
  std::string name;
  std::string bytes;
};

/// A Python module. Throws InputError for a launch that PyTorch cannot express.
std::string torch_operator(const Plan& plan);
std::string torch_signature(const Plan& plan);

/// The files of a folder.
std::vector<File> c_launcher(const Plan& plan);
std::string c_signature(const Plan& plan);

/// A Python script. The report needs a launch, but its build may have failed. `notes` gains what is left out.
std::string reproducer(const Report& report, uint64_t seed, std::vector<Diagnostic>& notes);

}  // namespace tilescope::exporting
