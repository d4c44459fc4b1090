#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/codegen/backend.h"

namespace tilescope::codegen {

struct LlvmParameter {
  std::string name;  ///< "" for one that has only a number.
  bool is_pointer = false;
  std::optional<DType> dtype;  ///< Of a scalar. Integers have no sign in LLVM, and are given as signed.
};

struct LlvmKernel {
  std::string symbol;
  std::vector<LlvmParameter> parameters;
  int line = 0;
};

struct CompiledLlvm {
  DeviceCode code;  ///< Only its LLVM IR, PTX, passes, warnings and times.
  std::vector<LlvmKernel> kernels;
  std::string llvm_version;
};

/// Textual LLVM IR to PTX. As with `llc`, the module is taken to be optimised already; libdevice is linked and inlined
/// if it is called. The module's own debug information is replaced by the lines of `file`. Throws InputError.
CompiledLlvm compile_llvm_text(const std::string& text, const std::string& file, const BackendOptions& options);

}  // namespace tilescope::codegen
