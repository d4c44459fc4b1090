#include "compiler/interpreter/special_functions.h"

#include <cmath>
#include <limits>
#include <numbers>

namespace tilescope::interpreter {
namespace {

constexpr double kErfSlope = 2 * std::numbers::inv_sqrtpi;
constexpr int kNewtonSteps = 10;

}  // namespace

double sin_pi(double x) {
  const double turn = std::remainder(x, 2.0);
  return std::sin(std::numbers::pi * (std::abs(turn) > 0.5 ? std::copysign(1.0, turn) - turn : turn));
}

double cos_pi(double x) { return std::sin(std::numbers::pi * (0.5 - std::abs(std::remainder(x, 2.0)))); }

double scaled_erfc(double x) {
  if (x < 10) return std::exp(x * x) * std::erfc(x);
  double denominator = x;  // Laplace's continued fraction.
  for (int k = 24; k > 0; --k) denominator = x + 0.5 * k / denominator;
  return std::numbers::inv_sqrtpi / denominator;
}

double erf_inverse(double y) {
  if (std::abs(y) > 0.5) return std::copysign(erfc_inverse(1 - std::abs(y)), y);
  double x = y / kErfSlope;
  for (int i = 0; i < kNewtonSteps; ++i) x -= (std::erf(x) - y) * std::exp(x * x) / kErfSlope;
  return x;
}

double erfc_inverse(double y) {
  if (y == 0) return std::numeric_limits<double>::infinity();
  if (y > 1.5) return -erfc_inverse(2 - y);
  if (y >= 0.5) return erf_inverse(1 - y);
  // Newton's method on log erfc, which neither underflows nor overshoots.
  double x = std::sqrt(-std::log(y));
  for (int i = 0; i < kNewtonSteps; ++i) {
    x += (std::log(scaled_erfc(x)) - x * x - std::log(y)) * scaled_erfc(x) / kErfSlope;
  }
  return x;
}

double bessel_i(int order, double x) {
  double term = order == 0 ? 1 : x / 2;
  double sum = term;
  for (int k = 1; std::isfinite(sum) && std::abs(term) > std::abs(sum) * 0x1p-60; ++k) {
    term *= x * x / (4.0 * k * (k + order));
    sum += term;
  }
  return std::isnan(x) ? x : sum;
}

}  // namespace tilescope::interpreter
