#pragma once

#include <string>
#include <vector>

#include "compiler/frontend/frontend.h"
#include "core/run_result.h"

namespace tilescope::emulator {

struct CheckOptions {
  std::string arch = "sm_90";
  uint64_t seed = 0;
  bool own_reference = false;  ///< Also compare with the launch's [reference], if it has one.
};

struct CheckResult {
  std::vector<OutputResult> outputs;  ///< Against the interpreter.
  std::vector<std::string> failures;  ///< Empty if the launch passed.
};

/// Compiles a launch, runs the code in the emulator, and compares its results with the interpreter's by the rules of
/// `tilescope run`. ptxas must accept the code too. Whatever goes wrong is among the failures.
CheckResult check_launch(const frontend::Request& request, const CheckOptions& options);

}  // namespace tilescope::emulator
