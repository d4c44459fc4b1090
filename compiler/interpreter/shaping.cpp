#include "compiler/interpreter/shaping.h"

namespace tilescope::interpreter {
namespace {

using ir::Opcode;

int64_t stride_of(const ir::Shape& shape, size_t axis) {
  int64_t stride = 1;
  for (size_t later = axis + 1; later < shape.size(); ++later) stride *= shape[later];
  return stride;
}

/// How far apart in the operand of a broadcast or permute are neighbours along an axis of the result.
int64_t source_stride(const Step& step, size_t axis) {
  const ir::Shape& source = step.in[0]->type->shape;
  if (step.op->opcode == Opcode::Permute) return stride_of(source, step.op->list(ir::Attr::Order)[axis]);
  return source[axis] == 1 ? 0 : stride_of(source, axis);
}

/// Fills the result from `axis` inwards, and returns the end of what it wrote.
Word* gather(const Step& step, size_t axis, const Word* source, Word* target) {
  const ir::Shape& shape = step.out[0]->type->shape;
  const int64_t extent = shape[axis];
  const int64_t stride = source_stride(step, axis);
  if (axis + 1 < shape.size()) {
    for (int64_t i = 0; i < extent; ++i) target = gather(step, axis + 1, source + i * stride, target);
    return target;
  }
  if (stride == 0) return std::fill_n(target, extent, Word{*source});
  if (stride == 1) return std::copy_n(source, extent, target);
  for (int64_t i = 0; i < extent; ++i) target[i] = source[i * stride];
  return target + extent;
}

}  // namespace

void run_shaping(const Step& step) {
  const std::span<const Word> in = step.in[0]->words;
  const std::span<Word> out = step.out[0]->words;
  if (step.op->opcode == Opcode::Join) {
    for (size_t i = 0; i < out.size(); ++i) out[i] = step.in[i % 2]->words[i / 2];
  } else if (step.op->opcode == Opcode::Split) {
    for (size_t i = 0; i < in.size(); ++i) step.out[i % 2]->words[i / 2] = in[i];
  } else if (in.size() == 1) {
    std::ranges::fill(out, Word{in[0]});
  } else if (step.op->opcode == Opcode::Reshape) {
    std::ranges::copy(in, out.begin());
  } else {
    gather(step, 0, in.data(), out.data());
  }
}

}  // namespace tilescope::interpreter
