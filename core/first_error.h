#pragma once

#include <span>

#include "core/diagnostic.h"

namespace tilescope {

/// Null if there is none.
inline const Diagnostic* first_error(std::span<const Diagnostic> diagnostics) {
  for (const Diagnostic& each : diagnostics) {
    if (each.severity == Severity::Error) return &each;
  }
  return nullptr;
}

}  // namespace tilescope
