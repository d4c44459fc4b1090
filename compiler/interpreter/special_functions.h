#pragma once

namespace tilescope::interpreter {

// What libdevice has and the C++ library lacks, to nearly a double's precision.

/// sin(pi x) and cos(pi x), exact at multiples of a half.
double sin_pi(double x);
double cos_pi(double x);
double erf_inverse(double y);
double erfc_inverse(double y);
/// exp(x^2) erfc(x).
double scaled_erfc(double x);
/// The modified Bessel function of the first kind, of order 0 or 1.
double bessel_i(int order, double x);

}  // namespace tilescope::interpreter
