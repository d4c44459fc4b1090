#include "compiler/interpreter/word.h"

#include <limits>
#include <vector>

#include "compiler/interpreter/simd.h"

namespace tilescope::interpreter {

Codec::Codec(DType dtype)
    : dtype_(dtype),
      narrow_float_(is_float(dtype) && dtype != DType::F64),
      sign_shift_(bit_width(dtype) - 1),
      mask_(UINT64_MAX >> (63 - sign_shift_)),
      integer_sign_(is_signed_integer(dtype) ? uint64_t{1} << sign_shift_ : 0) {
  if (!narrow_float_) return;
  const FloatFormat& format = float_format(dtype);
  dropped_ = 52 - format.mantissa_bits;
  dropped_scale_ = std::ldexp(1.0, dropped_);
  first_normal_ = uint64_t{1} << format.mantissa_bits;
  first_special_ = encode_float(dtype, format.max) + 1;
  rebias_ = static_cast<Word>(1023 - format.exponent_bias) << 52;
  smallest_normal_ = decode_float(dtype, first_normal_);
  largest_ = format.max;
  overflow_ = is_fp8(dtype) ? format.max : std::numeric_limits<double>::infinity();
}

bool Codec::fit(std::span<Word> words) const {
  if (mask_ == UINT64_MAX) return false;
  return vectorised([*this, words] {
    Word changes = 0;
    if (dtype_ == DType::F32) {
      for (Word& word : words) word = round_f32(word);
    } else if (narrow_float_) {
      for (Word& word : words) word = round_narrow(word);
    } else {
      for (Word& word : words) {
        changes |= word ^ wrap(word);
        word = wrap(word);
      }
    }
    return changes != 0;
  });
}

void Codec::decode(std::span<Word> bits) const {
  vectorised([*this, bits] {
    if (narrow_float_) {
      for (Word& word : bits) word = decode_narrow(word);
    } else if (dtype_ == DType::Bool) {
      for (Word& word : bits) word = static_cast<Word>(word != 0);
    } else if (integer_sign_ != 0) {
      for (Word& word : bits) word = wrap(word);
    }
  });
}

void Codec::encode_nearest(const Word* words, std::span<Word> bits) const {
  vectorised([*this, words, bits] {
    if (!narrow_float_) {
      for (size_t i = 0; i < bits.size(); ++i) bits[i] = words[i] & mask_;
      return;
    }
    for (size_t i = 0; i < bits.size(); ++i) {
      bits[i] = encode_narrow((words[i] & kExponent) == kExponent ? words[i] : round_narrow(words[i]));
    }
  });
}

void fill_words(std::span<Word> words, Word word) {
  vectorised([=] {
    for (Word& each : words) each = word;
  });
}

const Codec& codec_of(DType dtype) {
  static const std::vector<Codec> codecs = [] {
    std::vector<Codec> all;
    for (int i = 0; i <= static_cast<int>(DType::F64); ++i) all.emplace_back(static_cast<DType>(i));
    return all;
  }();
  return codecs[static_cast<size_t>(dtype)];
}

}  // namespace tilescope::interpreter
