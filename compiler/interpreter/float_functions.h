#pragma once

// Inline and free of branches, so that loops over them vectorise.

#include "compiler/interpreter/word.h"

namespace tilescope::interpreter {

// As on a GPU, -0 is below +0.

inline double min_number(double a, double b) {
  const double lower = a < b || std::isnan(b) ? a : b;
  return a == b ? as_real(as_word(a) | as_word(b)) : lower;
}

inline double max_number(double a, double b) {
  const double higher = a > b || std::isnan(b) ? a : b;
  return a == b ? as_real(as_word(a) & as_word(b)) : higher;
}

/// To 1e-13, and exact for whole numbers. Results below 2^-1000 are zero, as they are far below that in f32.
[[gnu::always_inline]] inline double quick_exp2(double x) {
  constexpr double kShifter = 0x1.8p52;  // Adding it leaves the nearest integer in the low bits.
  constexpr double kReach = 1000;
  const double shifted = x + kShifter;
  const double r = (x - (shifted - kShifter)) * 0.6931471805599453;
  const double r2 = r * r;
  const double r4 = r2 * r2;
  const double low = (1 + r) + r2 * (1. / 2 + r * (1. / 6));
  const double middle = (1. / 24 + r * (1. / 120)) + r2 * (1. / 720 + r * (1. / 5040));
  const double high = (1. / 40320 + r * (1. / 362880)) + r2 * (1. / 3628800 + r * (1. / 39916800));
  const double power = (low + r4 * (middle + r4 * high)) * as_real((as_word(shifted) + 1023) << 52);
  const double capped = x > kReach ? HUGE_VAL : power;
  return x < -kReach ? 0 : capped;
}

}  // namespace tilescope::interpreter
