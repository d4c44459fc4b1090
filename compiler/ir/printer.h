#pragma once

#include <functional>
#include <string>

#include "compiler/ir/kernel.h"
#include "core/listing.h"

namespace tilescope::ir {

struct PrintOptions {
  /// Text to put after the type of a value where it is defined, such as the name of its layout.
  std::function<std::string(Value)> annotate;
};

/// The kernel as the "tile" stage: one op a line, each linked to its source.
Listing print(const Kernel& kernel, const PrintOptions& options = {});

/// The same as one string, which `parse` reads back.
std::string to_string(const Kernel& kernel);

}  // namespace tilescope::ir
