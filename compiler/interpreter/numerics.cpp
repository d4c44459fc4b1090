#include "compiler/interpreter/numerics.h"

#include <algorithm>

namespace tilescope::interpreter {
namespace {

DType coarser(DType a, DType b) {
  return a == b || float_format(a).mantissa_bits <= float_format(b).mantissa_bits ? a : b;
}

}  // namespace

void Numerics::merge(const Numerics& other) {
  if (!other.rounded) return;
  terms = std::max(terms, other.terms);
  narrowest = coarser(narrowest, other.narrowest);
  accumulator = coarser(accumulator, other.accumulator);
  rounded = true;
  tf32 |= other.tf32;
  approximate |= other.approximate;
}

void Numerics::round_to(DType dtype) {
  narrowest = coarser(narrowest, dtype);
  rounded = true;
}

void Numerics::accumulate(DType dtype, int64_t count) {
  round_to(dtype);
  accumulator = coarser(accumulator, dtype);
  terms += count;
}

}  // namespace tilescope::interpreter
