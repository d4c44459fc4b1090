#pragma once

#include "compiler/frontend/triton/emitter.h"

/// Triton's rules for the shapes of tiles.
namespace tilescope::triton {

constexpr int64_t kMaxTileElements = int64_t{1} << 20;

/// Fails unless every extent is a power of two and the tile is within Triton's size limit.
void check_shape(Emitter& e, const ir::Shape& shape);
/// A possibly negative axis, counted from the front.
int wrap_axis(Emitter& e, int64_t axis, int rank);

/// Stretches a scalar or a tile to `shape`, first adding leading axes if it has too few.
ir::Value broadcast_to(Emitter& e, ir::Value value, const ir::Shape& shape);
/// Stretches all of `values` to their common shape, as NumPy would.
void broadcast_together(Emitter& e, const std::vector<ir::Value*>& values);

ir::Value reshape(Emitter& e, ir::Value value, const ir::Shape& shape);
ir::Value expand_dims(Emitter& e, ir::Value value, int axis);
ir::Value permute(Emitter& e, ir::Value value, const std::vector<int64_t>& order);
/// 0, 1, 2... along `axis`, in a tile of that rank whose other extents are 1.
ir::Value indices_along(Emitter& e, const ir::Shape& shape, int axis);

}  // namespace tilescope::triton
