// Functions that rearrange the elements of tiles.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "compiler/frontend/triton/arithmetic.h"
#include "compiler/frontend/triton/builtins.h"
#include "compiler/frontend/triton/shapes.h"
#include "compiler/ir/compose.h"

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
  const ir::Value first = call.tensor("input");
  const ir::Value second = call.tensor("other");
  const int axis = wrap_axis(e, call.has("dim") ? call.integer("dim") : 0, e.type(first).rank());
  if (e.type(second) != e.type(first)) call.reject("other", describe(e.type(first)), call.value("other"));
  ir::Shape shape = e.shape(first);
  shape[axis] *= 2;
  check_shape(e, shape);
  ir::Builder build = e.builder();
  return call.result(ir::concatenate(build, first, second, axis));
}

Value gather(Call& call) {
  Emitter& e = call.e;
  const ir::Value source = call.tensor("src");
  const ir::Value indices = call.numbers("index");
  const int64_t axis = wrap_axis(e, call.integer("axis"), e.type(source).rank());
  ir::Shape shape = e.shape(source);
  if (e.shape(indices).size() == shape.size()) shape[axis] = e.shape(indices)[axis];
  if (is_float(e.dtype(indices)) || e.shape(indices) != shape) {
    call.reject("index",
                fmt::format("integers that differ from shape {} only along axis {}", describe(e.shape(source)), axis),
                call.value("index"));
  }
  return call.result(e.emit(Opcode::Gather, {source, cast(e, indices, DType::I32)}, e.type(source).with_shape(shape),
                            {{ir::Attr::Axis, axis}}));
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

/// The elements that are `gap` apart, as two matrices.
std::vector<ir::Value> partners(Emitter& e, ir::Value value, int64_t gap) {
  return split_pair(e, permute(e, reshape(e, value, {e.type(value).element_count() / (2 * gap), 2, gap}), {0, 2, 1}));
}

/// Sorts each bitonic run of that length. With `alternate`, every other run goes the other way. The shape is lost.
ir::Value merge_runs(Emitter& e, ir::Value value, int64_t run, bool descending, bool alternate) {
  for (int64_t gap = run / 2; gap > 0; gap /= 2) {
    const std::vector<ir::Value> x = partners(e, value, gap);
    const ir::Shape pairs = e.shape(x[0]);
    ir::Value swaps = compare(e, descending ? Opcode::Lt : Opcode::Gt, x[0], x[1]);
    if (alternate) {
      const ir::Value odd_run = bitwise(e, Opcode::And, indices_along(e, pairs, 0), WideInt{run / (2 * gap)});
      swaps = bitwise(e, Opcode::Xor, swaps, cast(e, odd_run, DType::Bool));
    }
    value = e.emit(Opcode::Join, {where(e, swaps, x[1], x[0]), where(e, swaps, x[0], x[1])},
                   e.type(value).with_shape({pairs[0], gap, 2}));
    value = permute(e, value, {0, 2, 1});
  }
  return value;
}

ir::Shape shape_to_sort(Call& call) {
  const ir::Type& type = call.e.type(call.numbers("x"));
  if (wrap_axis(call.e, call.has("dim") ? call.integer("dim") : -1, type.rank()) != type.rank() - 1) {
    call.reject("dim", "the last axis", call.value("dim"), "transpose the tile first");
  }
  return type.shape;
}

/// The first `count` of each sorted row, by a bitonic network. Runs double in length up to `count`; from there on, the
/// better of each two opposite runs are kept and sorted again.
Value first_in_order(Call& call, int64_t count, bool descending) {
  Emitter& e = call.e;
  ir::Value value = call.numbers("x");
  ir::Shape shape = e.shape(value);
  for (int64_t run = 2; run <= count; run *= 2) value = merge_runs(e, value, run, descending, run < shape.back());
  while (shape.back() > count) {
    shape.back() /= 2;
    const std::vector<ir::Value> x = partners(e, value, count);
    value = elementwise(e, descending ? Opcode::Max : Opcode::Min, x);
    value = merge_runs(e, value, count, descending, count < shape.back());
  }
  return call.result(reshape(e, value, shape));
}

Value sort(Call& call) { return first_in_order(call, shape_to_sort(call).back(), call.flag("descending")); }

Value top_k(Call& call) {
  const int64_t count = call.integer("k");
  const int64_t extent = shape_to_sort(call).back();
  if (count < 1 || extent % count != 0) {
    call.reject("k", fmt::format("a power of two up to {}", extent), call.value("k"));
  }
  return first_in_order(call, count, call.flag("descending", true));
}

Value bitonic_merge(Call& call) {
  const ir::Shape shape = shape_to_sort(call);
  const ir::Value merged = merge_runs(call.e, call.numbers("x"), shape.back(), call.flag("descending"), false);
  return call.result(reshape(call.e, merged, shape));
}

Value squeeze(Call& call) {
  const ir::Value input = call.tensor("x");
  ir::Shape shape = call.e.shape(input);
  const int axis = wrap_axis(call.e, call.integer("dim"), call.e.type(input).rank());
  if (shape[axis] != 1) call.reject("dim", "an axis of extent 1 in " + describe(shape), call.value("dim"));
  shape.erase(shape.begin() + axis);
  return call.result(reshape(call.e, input, shape));
}

Value unsqueeze(Call& call) {
  const ir::Value input = call.tensor("x");
  return call.result(expand_dims(call.e, input, wrap_axis(call.e, call.integer("dim"), call.e.type(input).rank() + 1)));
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
    {"cat", "input, other, can_reorder?, dim?", concatenate},
    {"flip", "x, dim?", flip},
    {"sort", "x, dim?, descending?", sort},
    {"topk", "x, k, dim?, descending?", top_k},
    {"bitonic_merge", "x, dim?, descending?", bitonic_merge},
    {"gather", "src, index, axis", gather},
    {"squeeze", "x, dim", squeeze},
    {"unsqueeze", "x, dim", unsqueeze},
};

}  // namespace

std::span<const Builtin> shape_builtins() { return kBuiltins; }

}  // namespace tilescope::triton
