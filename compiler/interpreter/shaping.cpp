#include "compiler/interpreter/shaping.h"

#include "compiler/interpreter/simd.h"

namespace tilescope::interpreter {
namespace {

using ir::Opcode;

constexpr int64_t kBand = 8;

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
  if (axis + 2 < shape.size()) {
    for (int64_t i = 0; i < extent; ++i) target = gather(step, axis + 1, source + i * stride, target);
    return target;
  }
  const int64_t rows = axis + 1 < shape.size() ? extent : 1;
  const int64_t columns = shape.back();
  const int64_t column_stride = source_stride(step, shape.size() - 1);
  vectorised([=] {
    for (int64_t row = 0; row < rows; ++row) {
      const Word* __restrict from = source + row * stride;
      Word* __restrict to = target + row * columns;
      if (column_stride == 0) {
        for (int64_t i = 0; i < columns; ++i) to[i] = from[0];
      } else if (column_stride == 1) {
        for (int64_t i = 0; i < columns; ++i) to[i] = from[i];
      } else if (row % kBand == 0) {
        // A band of rows at a time uses up each cache line that it fetches.
        for (int64_t i = 0; i < columns; ++i) {
          for (int64_t k = 0; k < std::min(kBand, rows); ++k)
            to[k * columns + i] = from[k * stride + i * column_stride];
        }
      }
    }
  });
  return target + rows * columns;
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
    fill_words(out, in[0]);
  } else if (step.op->opcode == Opcode::Reshape) {
    std::ranges::copy(in, out.begin());
  } else {
    gather(step, 0, in.data(), out.data());
  }
}

size_t gathered_element(const Step& step, size_t i) {
  const size_t axis = step.op->integer(ir::Attr::Axis);
  const ir::Shape& shape = step.out[0]->type->shape;
  const size_t extent = step.in[0]->type->shape[axis];
  const size_t inner = stride_of(shape, axis);
  return (i / inner / shape[axis] * extent + step.in[1]->words[i] % extent) * inner + i % inner;
}

}  // namespace tilescope::interpreter
