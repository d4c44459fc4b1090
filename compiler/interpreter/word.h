#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>

#include "core/dtype.h"

namespace tilescope::interpreter {

/// One element of a tile, whatever its dtype: a sign- or zero-extended integer, an address, or the bits of a double.
/// So moving data needs no dtypes, and both precisions share their arithmetic.
using Word = uint64_t;

inline double as_real(Word word) { return std::bit_cast<double>(word); }
inline Word as_word(double real) { return std::bit_cast<Word>(real); }
inline int64_t as_signed(Word word) { return static_cast<int64_t>(word); }

/// Converts between the words and the bits of one dtype. Inline and light on branches, for use in inner loops.
class Codec {
 public:
  explicit Codec(DType dtype);

  /// Keeps a NaN's payload, so that bits survive a trip through a float.
  Word decode(uint64_t bits) const {
    if (narrow_float_) return decode_narrow(bits);
    return dtype_ == DType::Bool ? static_cast<Word>(bits != 0) : wrap(bits);
  }

  /// `word` must be exact in the dtype.
  uint64_t encode(Word word) const { return narrow_float_ ? encode_narrow(word) : word & mask_; }

  /// The same for many, in place.
  void decode(std::span<Word> bits) const;
  /// The bits of the nearest element to each word.
  void encode_nearest(const Word* words, std::span<Word> bits) const;

  /// Makes results exact in the dtype: floats are rounded to nearest even, and integers wrapped. Tells whether an
  /// integer changed.
  bool fit(std::span<Word> words) const;

  /// The same for one word, except that what is exact already stays as it is, even a NaN or an fp8 infinity.
  Word nearest(Word word) const {
    if (!narrow_float_) return wrap(word);
    if ((word & kExponent) == kExponent) return word;
    return dtype_ == DType::F32 ? round_f32(word) : round_narrow(word);
  }

 private:
  static constexpr Word kSign = Word{1} << 63;
  static constexpr Word kExponent = Word{0x7FF} << 52;

  Word wrap(Word word) const { return ((word & mask_) ^ integer_sign_) - integer_sign_; }
  static Word round_f32(Word word) { return as_word(static_cast<float>(as_real(word))); }

  // Subnormals go through the first normal binade, which has their spacing.
  Word decode_narrow(uint64_t bits) const {
    const uint64_t magnitude = bits & (mask_ >> 1);
    const Word shifted = magnitude << dropped_;
    const Word subnormal = as_word(as_real(shifted + as_word(smallest_normal_)) - smallest_normal_);
    const Word finite = magnitude >= first_normal_ ? shifted + rebias_ : subnormal;
    return (bits >> sign_shift_) << 63 | (magnitude >= first_special_ ? kExponent | shifted : finite);
  }

  uint64_t encode_narrow(Word word) const {
    const Word magnitude = word & ~kSign;
    const Word subnormal = as_word(as_real(magnitude) + smallest_normal_) - as_word(smallest_normal_);
    const Word finite = (magnitude >= as_word(smallest_normal_) ? magnitude - rebias_ : subnormal) >> dropped_;
    const Word special = first_special_ | ((magnitude >> dropped_) & (first_normal_ - 1));
    return (word >> 63) << sign_shift_ | (magnitude >= kExponent ? special : finite);
  }

  Word round_narrow(Word word) const {
    const double magnitude = std::min(as_real(word & ~kSign), 2 * largest_);
    // Adding a number whose last place is the dtype's makes the processor round there.
    const double shifter = std::max(as_real(as_word(magnitude) & kExponent), smallest_normal_) * dropped_scale_;
    const double rounded = (magnitude + shifter) - shifter;
    return as_word(rounded > largest_ ? overflow_ : rounded) | (word & kSign);
  }

  DType dtype_;
  bool narrow_float_;
  int sign_shift_;
  uint64_t mask_;
  uint64_t integer_sign_;

  // The rest is for floats narrower than f64.
  int dropped_ = 0;  ///< The mantissa bits that a double has beyond the dtype's.
  double dropped_scale_ = 0;
  uint64_t first_normal_ = 0;
  uint64_t first_special_ = 0;  ///< Infinity, or NaN where there is no infinity.
  Word rebias_ = 0;
  double smallest_normal_ = 0;
  double largest_ = 0;
  double overflow_ = 0;
};

const Codec& codec_of(DType dtype);

void fill_words(std::span<Word> words, Word word);

}  // namespace tilescope::interpreter
