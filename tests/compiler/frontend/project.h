#pragma once

#include <string>
#include <vector>

#include "compiler/frontend/frontend.h"
#include "compiler/frontend/launch_value.h"

namespace tilescope::frontend {

/// A source and perhaps a launch file, neither of them on disk.
class Project {
 public:
  static constexpr const char* kSource = "/project/k.py";
  static constexpr const char* kLaunchFile = "/project/k.toml";

  /// `source` starts on line 3, after the imports.
  explicit Project(const std::string& source, const std::string& launch_file = "") {
    request.file = launch_file.empty() ? kSource : kLaunchFile;
    request.unsaved[kSource] = "import triton\nimport triton.language as tl\n" + source;
    if (!launch_file.empty()) request.unsaved[kLaunchFile] = launch_file;
  }

  Program load(const std::vector<std::string>& settings = {}) {
    request.settings = settings;
    return load_program(request, findings);
  }

  /// The code is "none" if it loads.
  Diagnostic error(const std::vector<std::string>& settings = {}) {
    try {
      load(settings);
    } catch (const InputError& failure) {
      return failure.diagnostic();
    }
    return {.code = "none"};
  }

  Request request;
  Findings findings;
};

/// An argument or a let, as a launch file would spell it.
inline std::string spelled(const Launch& launch, const std::string& name) {
  for (const auto* entries : {&launch.args, &launch.lets, &launch.globals}) {
    for (const NamedValue& entry : *entries) {
      if (entry.name == name) return spell(entry.value);
    }
  }
  return "absent";
}

}  // namespace tilescope::frontend
