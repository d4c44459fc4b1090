#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/diagnostic.h"

// What NVRTC does not tell about a source: its includes, its templates and the names of its kernels' parameters.
// Nothing is preprocessed, so disabled code counts and code made by macros does not.

namespace tilescope::toolchain {

struct Include {
  std::string name;
  bool is_quoted = false;
};

struct CppParameter {
  std::string type;  ///< "const float *"; for a template's, "typename" or "int".
  std::string name;  ///< "" if it has none.
  bool is_optional = false;
};

/// The definition of a `__global__` function.
struct KernelDefinition {
  std::string name;  ///< With its namespaces.
  bool is_template = false;
  std::vector<CppParameter> template_parameters;
  std::vector<CppParameter> parameters;
  SourcePosition position;  ///< Of its name.
  int last_line = 0;
};

struct CudaSource {
  /// A string that a macro stands for counts too, since `#include MACRO` may name it.
  std::vector<Include> includes;
  std::vector<KernelDefinition> kernels;
};

CudaSource scan_cuda(std::string_view text, const std::string& file);

}  // namespace tilescope::toolchain
