#include "compiler/ir/compose.h"

#include <functional>
#include <numeric>

namespace tilescope::ir {
namespace {

int64_t elements_from(const Shape& shape, int axis) {
  return std::accumulate(shape.begin() + axis, shape.end(), int64_t{1}, std::multiplies());
}

Value swap_last_two(Builder& build, Value tile) {
  const Type& type = build.type(tile);
  return build.emit(Opcode::Permute, {tile}, type.with_shape({type.shape[0], type.shape[2], type.shape[1]}),
                    {{Attr::Order, Shape{0, 2, 1}}});
}

}  // namespace

Value concatenate(Builder& build, Value a, Value b, int axis) {
  Type type = build.type(a);
  const int64_t inner = elements_from(type.shape, axis);
  const Shape flat{type.element_count() / inner, inner};
  const Value pairs =
      build.emit(Opcode::Join, {build.reshape(a, flat), build.reshape(b, flat)}, type.with_shape({flat[0], inner, 2}));
  type.shape[axis] *= 2;
  return build.reshape(swap_last_two(build, pairs), type.shape);
}

Value half_of(Builder& build, Value tile, int axis, bool upper) {
  Type type = build.type(tile);
  type.shape[axis] /= 2;
  const int64_t inner = elements_from(type.shape, axis);
  const Type half = type.with_shape({type.element_count() / inner, inner});
  const Value pairs = swap_last_two(build, build.reshape(tile, {half.shape[0], 2, inner}));
  return build.reshape(build.create(Opcode::Split, {pairs}, {half, half}).results[upper ? 1 : 0], type.shape);
}

Value extract(Builder& build, Value tile, int axis, int64_t extent, Value index) {
  Type type = build.type(tile);
  if (type.shape[axis] == extent) return tile;
  type.shape[axis] = extent;
  const Value first = build.binary(Opcode::Mul, index, build.constant({DType::I32}, extent));
  const Value steps = build.emit(Opcode::Arange, {}, {DType::I32, {extent}}, {{Attr::Start, int64_t{0}}});
  Shape placed(type.shape.size(), 1);
  placed[axis] = extent;
  const Value line = build.reshape(build.binary(Opcode::Add, build.broadcast(first, {extent}), steps), placed);
  return build.emit(Opcode::Gather, {tile, build.broadcast(line, type.shape)}, type, {{Attr::Axis, int64_t{axis}}});
}

Value extract(Builder& build, Value tile, int axis, int64_t extent, int64_t index) {
  for (int64_t parts = build.type(tile).shape[axis] / extent / 2; parts > 0; parts /= 2) {
    tile = half_of(build, tile, axis, (index & parts) != 0);
  }
  return tile;
}

}  // namespace tilescope::ir
