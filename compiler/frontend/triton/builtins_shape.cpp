// Functions that rearrange the elements of tiles.

#include <algorithm>
#include <numeric>

#include "compiler/frontend/triton/arithmetic.h"
#include "compiler/frontend/triton/builtins.h"
#include "compiler/frontend/triton/shapes.h"

namespace tilescope::triton {
namespace {

using ir::Opcode;

ir::Value join_pair(Call& call, std::string_view first, std::string_view second) {
  Emitter& e = call.e;
  ir::Value a = call.tensor(first);
  ir::Value b = call.tensor(second);
  broadcast_together(e, {&a, &b});
  if (e.type(a) != e.type(b)) {
    call.reject(second, "of dtype " + describe(e.type(a).with_shape({})), call.value(second), "convert it with .to()");
  }
  ir::Shape shape = e.shape(a);
  shape.push_back(2);
  check_shape(e, shape);
  return e.emit(Opcode::Join, {a, b}, e.type(a).with_shape(shape));
}

std::vector<ir::Value> split_pair(Emitter& e, ir::Value value) {
  ir::Type half = e.type(value);
  half.shape.pop_back();
  return e.builder().create(Opcode::Split, {value}, {half, half}).results;
}

Value split(Call& call) {
  const ir::Value input = call.tensor("a");
  if (call.e.type(input).is_scalar() || call.e.shape(input).back() != 2) {
    call.reject("a", "a tile whose last extent is 2", call.value("a"), "reshape it first");
  }
  return wrap_all(call.e, split_pair(call.e, input));
}

Value interleave(Call& call) {
  const ir::Value pairs = join_pair(call, "a", "b");
  ir::Shape shape = call.e.shape(pairs);
  if (shape.size() > 1) {
    shape.pop_back();
    shape.back() *= 2;
  }
  return call.result(reshape(call.e, pairs, shape));
}

Value concatenate(Call& call) {
  Emitter& e = call.e;
  const ir::Shape shape = e.shape(call.tensor("input"));
  if (shape.size() != 1) call.reject("input", "a tile of rank 1", call.value("input"), "use tl.join and tl.reshape");
  if (e.shape(call.tensor("other")) != shape) call.reject("other", "of shape " + describe(shape), call.value("other"));
  return call.result(reshape(e, permute(e, join_pair(call, "input", "other"), {1, 0}), {2 * shape[0]}));
}

/// Reversing an axis inverts every bit of its index. Each round inverts the lowest bit and rotates it to the top.
Value flip(Call& call) {
  Emitter& e = call.e;
  ir::Value value = call.tensor("x");
  const ir::Shape shape = e.shape(value);
  const int axis = wrap_axis(e, call.has("dim") ? call.integer("dim") : -1, e.type(value).rank());
  const int64_t inner = std::accumulate(shape.begin() + axis + 1, shape.end(), int64_t{1}, std::multiplies());
  const int64_t outer = e.type(value).element_count() / inner / shape[axis];
  for (int64_t done = 1; done < shape[axis]; done *= 2) {
    value = permute(e, reshape(e, value, {outer, shape[axis] / 2, 2, inner}), {0, 1, 3, 2});
    const std::vector<ir::Value> halves = split_pair(e, value);
    value = permute(e, e.emit(Opcode::Join, {halves[1], halves[0]}, e.type(value)), {0, 3, 1, 2});
  }
  return call.result(reshape(e, value, shape));
}

/// A bitonic network over the last axis: runs that double in length are merged, in alternating directions.
Value sort(Call& call) {
  Emitter& e = call.e;
  ir::Value value = call.numbers("x");
  const ir::Type type = e.type(value);
  if (wrap_axis(e, call.has("dim") ? call.integer("dim") : -1, type.rank()) != type.rank() - 1) {
    call.reject("dim", "the last axis", call.value("dim"), "transpose the tile first");
  }
  for (int64_t run = 2; run <= type.shape.back(); run *= 2) {
    for (int64_t gap = run / 2; gap > 0; gap /= 2) {
      const ir::Shape pairs{type.element_count() / (2 * gap), gap};
      value = permute(e, reshape(e, value, {pairs[0], 2, gap}), {0, 2, 1});
      const std::vector<ir::Value> x = split_pair(e, value);
      ir::Value swaps = compare(e, call.flag("descending") ? Opcode::Lt : Opcode::Gt, x[0], x[1]);
      if (run < type.shape.back()) {
        const ir::Value odd_run = bitwise(e, Opcode::And, indices_along(e, pairs, 0), WideInt{run / (2 * gap)});
        swaps = bitwise(e, Opcode::Xor, swaps, cast(e, odd_run, DType::Bool));
      }
      value = e.emit(Opcode::Join, {where(e, swaps, x[1], x[0]), where(e, swaps, x[0], x[1])}, e.type(value));
      value = permute(e, value, {0, 2, 1});
    }
  }
  return call.result(reshape(e, value, type.shape));
}

Value transpose(Call& call) {
  const ir::Value input = call.tensor("input");
  std::vector<int64_t> order = call.integers("dims");
  if (order.empty()) {
    const int rank = call.e.type(input).rank();
    if (rank < 2) call.reject("input", "a tile of rank 2 or more", call.value("input"), "add an axis with [:, None]");
    order.resize(rank);
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[rank - 2], order[rank - 1]);
  }
  return call.result(permute(call.e, input, order));
}

Value add_axes(Call& call) {
  const ir::Value input = call.tensor("input");
  ir::Shape shape = call.e.shape(input);
  std::vector<int64_t> axes = call.integers("axis");
  for (int64_t& axis : axes) axis = wrap_axis(call.e, axis, static_cast<int>(shape.size() + axes.size()));
  std::ranges::sort(axes);
  if (std::ranges::adjacent_find(axes) != axes.end()) call.reject("axis", "distinct axes", call.value("axis"));
  for (int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  return call.result(reshape(call.e, input, shape));
}

Value change_shape(Call& call) { return call.result(reshape(call.e, call.tensor("input"), call.shape("shape"))); }

Value ravel(Call& call) {
  const ir::Value input = call.tensor("x");
  return call.result(reshape(call.e, input, {call.e.type(input).element_count()}));
}

Value broadcast(Call& call) {
  ir::Value a = call.tensor("input");
  ir::Value b = call.tensor("other");
  broadcast_together(call.e, {&a, &b});
  return wrap_all(call.e, {a, b});
}

constexpr Builtin kBuiltins[] = {
    {"reshape", "input, *shape, can_reorder?", change_shape},
    {"view", "input, *shape", change_shape},
    {"ravel", "x, can_reorder?", ravel},
    {"item", "input", [](Call& call) { return call.result(reshape(call.e, call.tensor("input"), {})); }},
    {"expand_dims", "input, axis", add_axes},
    {"broadcast", "input, other", broadcast},
    {"broadcast_to", "input, *shape",
     [](Call& call) { return call.result(broadcast_to(call.e, call.tensor("input"), call.shape("shape"))); }},
    {"trans", "input, *dims", transpose},
    {"permute", "input, *dims",
     [](Call& call) { return call.result(permute(call.e, call.tensor("input"), call.integers("dims"))); }},
    {"join", "a, b", [](Call& call) { return call.result(join_pair(call, "a", "b")); }},
    {"split", "a", split},
    {"interleave", "a, b", interleave},
    {"cat", "input, other, can_reorder?", concatenate},
    {"flip", "x, dim?", flip},
    {"sort", "x, dim?, descending?", sort},
};

}  // namespace

std::span<const Builtin> shape_builtins() { return kBuiltins; }

}  // namespace tilescope::triton
