#pragma once

#include <cmath>

#include "core/dtype.h"

namespace tilescope {

/// The largest relative error of rounding to a floating dtype.
inline double unit_roundoff(DType dtype) { return std::ldexp(0.5, -float_format(dtype).mantissa_bits); }

/// The value of a floating dtype that is nearest to `value`.
inline double rounded_to(DType dtype, double value) { return decode_float(dtype, encode_float(dtype, value)); }

}  // namespace tilescope
