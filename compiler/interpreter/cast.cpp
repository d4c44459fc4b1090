#include "compiler/interpreter/cast.h"

#include <functional>

#include "compiler/interpreter/lanes.h"

namespace tilescope::interpreter {
namespace {

/// Bits that a double cannot hold are folded into its last one, so that rounding it to a narrower format is correct.
double to_odd(uint64_t magnitude) {
  constexpr uint64_t kLow = 0x7FF;
  return static_cast<double>(magnitude >> 53 == 0 ? magnitude : (magnitude | ((magnitude & kLow) + kLow)) & ~kLow);
}

void integer_to_float(const Step& step, DType from, bool rounded_again) {
  if (bit_width(from) < 64 || !rounded_again) {
    if (from == DType::U64) return map_unary<Word>(step, [](Word a) { return static_cast<double>(a); });
    return map_unary<int64_t>(step, [](int64_t a) { return static_cast<double>(a); });
  }
  map_unary<Word>(step, [from](Word a) { return from == DType::I64 && as_signed(a) < 0 ? -to_odd(-a) : to_odd(a); });
}

bool always_exact(DType from, DType to) {
  const FloatFormat& target = float_format(to);
  if (!is_float(from)) return bit_width(from) <= target.mantissa_bits + 1;
  return float_format(from).mantissa_bits <= target.mantissa_bits && float_format(from).max <= target.max;
}

void cast_to_float(const Step& step, DType from, DType to, Precision precision) {
  Register& result = *step.out[0];
  if (is_float(from)) {
    map_unary<Word>(step, std::identity());
  } else {
    integer_to_float(step, from, precision == Precision::Declared && to != DType::F64);
  }
  if (always_exact(from, to)) return;
  result.numerics.round_to(to);
  const bool toward_zero = step.op->integer(ir::Attr::TowardZero) != 0;
  // A bitcast would round an unrounded value to nearest, and so see the wrong bits.
  if (precision == Precision::Float64 && !(toward_zero && step.feeds_bitcast)) {
    if (!is_fp8(to)) return;
    const double largest = float_format(to).max;
    for (Word& word : result.words) word = as_word(std::clamp(as_real(word), -largest, largest));
  } else if (toward_zero) {
    for (Word& word : result.words) word = codec_of(to).decode(encode_float(to, as_real(word), Rounding::TowardZero));
  } else {
    codec_of(to).fit(result.words);
  }
}

}  // namespace

Word float_to_integer(double value, DType dtype) {
  if (std::isnan(value)) return 0;
  const bool wide = bit_width(dtype) == 64;
  if (is_signed_integer(dtype)) {
    if (!wide) return static_cast<int64_t>(std::clamp(value, -0x1p31, 0x1p31 - 1));
    return value >= 0x1p63 ? INT64_MAX : static_cast<int64_t>(std::max(value, -0x1p63));
  }
  if (!wide) return static_cast<int64_t>(std::clamp(value, 0.0, 0x1p32 - 1));
  return value >= 0x1p64 ? UINT64_MAX : static_cast<Word>(std::max(value, 0.0));
}

bool run_cast(const Step& step) {
  const DType from = step.in[0]->type->dtype;
  const DType to = step.out[0]->type->dtype;
  if (is_float(to)) {
    cast_to_float(step, from, to, step.precision);
    return false;
  }
  const Codec source = codec_of(from);
  if (is_float(from) && to == DType::Bool) {
    map_unary<Word>(step, [source](Word a) { return as_real(source.nearest(a)) != 0; });
  } else if (is_float(from)) {
    map_unary<Word>(step, [source, to](Word a) { return float_to_integer(as_real(source.nearest(a)), to); });
  } else if (to == DType::Bool) {
    map_unary<Word>(step, [](Word a) { return a != 0; });
  } else {
    map_unary<Word>(step, std::identity());
  }
  return codec_of(to).fit(step.out[0]->words);
}

void run_bitcast(const Step& step) {
  if (step.out[0]->type->pointer) return map_unary<Word>(step, std::identity());
  const Codec source = codec_of(step.in[0]->type->dtype);
  const Codec target = codec_of(step.out[0]->type->dtype);
  map_unary<Word>(step, [source, target](Word a) { return target.decode(source.encode(source.nearest(a))); });
}

}  // namespace tilescope::interpreter
