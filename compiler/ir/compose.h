#pragma once

// Operations on tiles that need no op of their own. Like the builder, they check nothing.

#include "compiler/ir/builder.h"

namespace tilescope::ir {

/// `a`, then `b`, along `axis`. Both are tiles of one type.
Value concatenate(Builder& build, Value a, Value b, int axis);

/// The lower or the upper half of a tile along `axis`, whose extent is at least 2.
Value half_of(Builder& build, Value tile, int axis, bool upper);

/// Part `index` of the parts of `extent` into which `tile` divides along `axis`. `index` is an i32 scalar.
Value extract(Builder& build, Value tile, int axis, int64_t extent, Value index);
/// The same for a constant index, which moves less data.
Value extract(Builder& build, Value tile, int axis, int64_t extent, int64_t index);

}  // namespace tilescope::ir
