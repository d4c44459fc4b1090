#pragma once

#include <map>
#include <optional>
#include <string>

#include "app/export/formula.h"
#include "core/report.h"

namespace tilescope::exporting {

/// An extent or a stride that a kernel is passed with an array or a descriptor: "x.shape.0", "x.base.stride.1".
struct ArrayPart {
  std::string owner;
  bool is_stride = false;
  size_t axis = 0;
};

std::optional<ArrayPart> array_part(const std::string& name);

/// What a build's code takes for granted, beyond the types of its parameters. Each name is that of a parameter.
struct Assumptions {
  std::map<std::string, int64_t> divisors;
  Names constants;           ///< Passed, though the code holds their values.
  bool keeps_signs = false;  ///< An integer that is not negative in this launch never is.
  /// The tensors that it may write; nothing where there is no tile IR to tell.
  std::optional<Names> written;
};

Assumptions assumptions_of(const Report& report);

}  // namespace tilescope::exporting
