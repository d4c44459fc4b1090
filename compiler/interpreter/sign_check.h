#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/interpreter/plan.h"

namespace tilescope::interpreter {

/// Finds where consecutive indices are below zero at a `//` or `%` for which the compiler takes them not to be.
class SignCheck {
 public:
  explicit SignCheck(const ir::Kernel& kernel) : kernel_(kernel) {}

  /// For a division or a remainder that has run: "takes -16 % 16", if compiled code may differ there.
  std::optional<std::string> describe_hidden_negative(const Step& step);

 private:
  bool is_doubted(ir::Value value);

  const ir::Kernel& kernel_;
  std::vector<bool> doubted_;  ///< By value. Empty until a dividend is negative, as in most runs none ever is.
};

}  // namespace tilescope::interpreter
