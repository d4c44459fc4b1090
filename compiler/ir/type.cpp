#include "compiler/ir/type.h"

namespace tilescope::ir {

int64_t Type::element_count() const {
  int64_t count = 1;
  for (int64_t extent : shape) count *= extent;
  return count;
}

std::string to_string(const Type& type) {
  std::string text = type.pointer ? "*" : "";
  text += name_of(type.dtype);
  for (int axis = 0; axis < type.rank(); ++axis) text += (axis == 0 ? "[" : ",") + std::to_string(type.shape[axis]);
  return type.is_scalar() ? text : text + "]";
}

}  // namespace tilescope::ir
