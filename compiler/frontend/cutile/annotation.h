#pragma once

#include <vector>

#include "compiler/frontend/cutile/objects.h"

namespace tilescope::cutile {

/// How a parameter's annotation asks for it to be passed.
struct Policy {
  bool is_constant = false;
  DType scalars = DType::I32;
  DType indices = DType::I32;  ///< Of an array's extents and strides.
  python::Values static_extents;
  python::Values static_strides;
  std::vector<Policy> items;  ///< Of a tuple. The last also holds for any after it.

  const Policy& item(size_t index) const { return items.empty() ? *this : items[std::min(index, items.size() - 1)]; }
};

/// Fails if only running Python could tell what the annotation is, since it decides how arithmetic wraps.
Policy read_policy(Emitter& e, const python::Function& kernel, const python::ast::Parameter& parameter);

}  // namespace tilescope::cutile
