#include "profiler/tolerance.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/roundoff.h"

namespace tilescope::profiler {
namespace {

/// With fewer elements the gap may be small by luck.
constexpr int64_t kFewestSamples = 32;
constexpr double kTf32Error = 0x1p-10;

struct Allowance {
  double relative = 0;
  double absolute = 0;
};

Allowance larger(Allowance a, Allowance b) {
  return {std::max(a.relative, b.relative), std::max(a.absolute, b.absolute)};
}

Allowance smaller(Allowance a, Allowance b) {
  return {std::min(a.relative, b.relative), std::min(a.absolute, b.absolute)};
}

double smallest_normal(DType dtype) { return std::ldexp(1.0, 1 - float_format(dtype).exponent_bias); }

double root_of_terms(const Arithmetic& arithmetic) { return std::sqrt(static_cast<double>(arithmetic.terms)); }

/// What an element that cancels to nearly zero was made of: the RMS, unless huge values such as a mask's -1e9
/// are all that makes it large.
double typical_magnitude(const ToleranceBasis& basis) {
  return std::min(basis.scale.rms, std::max(48 * basis.scale.lower_quartile, basis.input_scale));
}

/// How a correct GPU may differ from the interpreter, which no measurement on the CPU can show.
Allowance hardware_floor(const ToleranceBasis& basis) {
  const Arithmetic& arithmetic = basis.arithmetic;
  // exp(x) is an exp2 of a rounded product, so its error grows with |x|, which is at most 88.
  double roundings = (arithmetic.approximate ? 128 : 8) + 2 * root_of_terms(arithmetic);
  // Tensor cores truncate as they accumulate, so their errors add up instead of cancelling.
  if (arithmetic.dot) roundings += static_cast<double>(arithmetic.terms) / 2;
  double share = roundings * unit_roundoff(arithmetic.working) + unit_roundoff(arithmetic.intermediate);
  // Hopper's keep 13 bits of each term, and of the sum after every 32 terms.
  if (arithmetic.fp8_dot) share += 0x1p-13 * (root_of_terms(arithmetic) + static_cast<double>(arithmetic.terms) / 32);
  const double flushed_to_zero = 4 * smallest_normal(arithmetic.working);
  return {share, share * typical_magnitude(basis) + flushed_to_zero};
}

Allowance measured(const Gap& gap, const Arithmetic& arithmetic) {
  // The error of a sum has tails that a sample misses; that of a few operations is bounded.
  const double multiple = arithmetic.terms > 8 ? 8 : 3;
  return {std::min(multiple, 4.0) * gap.relative, multiple * gap.absolute};
}

Allowance a_priori(const ToleranceBasis& basis) {
  const Arithmetic& arithmetic = basis.arithmetic;
  const double share = 4 * unit_roundoff(arithmetic.intermediate) + (arithmetic.tf32_dot ? 8 * kTf32Error : 0) +
                       2 * root_of_terms(arithmetic) * unit_roundoff(arithmetic.accumulator);
  const double typical = typical_magnitude(basis);
  return {share, share * std::clamp(basis.scale.peak / 8, typical, 16 * typical)};
}

/// The most that a kernel's own numerics are excused.
Allowance ceiling(const ToleranceBasis& basis) {
  const Arithmetic& arithmetic = basis.arithmetic;
  const double coarsest = std::max(unit_roundoff(arithmetic.intermediate), arithmetic.tf32_dot ? kTf32Error : 0);
  const double share = std::clamp(32 * coarsest, 8 * std::sqrt(unit_roundoff(arithmetic.working)), 0.125);
  // A result that should cancel to zero still carries the rounding of its inputs.
  const double residue = (16 + 4 * root_of_terms(arithmetic)) * unit_roundoff(arithmetic.working) * basis.input_scale;
  return {share, share * basis.scale.peak + residue};
}

/// Of the arithmetic that the author must have expected.
double usual_roundoff(const ToleranceBasis& basis) {
  return unit_roundoff(basis.output == DType::F64 ? DType::F64 : basis.arithmetic.working);
}

Allowance rounding_to(DType dtype) { return {unit_roundoff(dtype), unit_roundoff(dtype) * smallest_normal(dtype)}; }

Tolerance float_tolerance(const ToleranceBasis& basis) {
  Tolerance tolerance{.origin = "a-priori", .detail = fmt::format("rounding to {}", name_of(basis.output))};
  const auto allow = [&](Allowance allowance) {
    tolerance.rtol += allowance.relative;
    tolerance.atol += allowance.absolute;
  };
  allow(rounding_to(basis.output));
  const Arithmetic& arithmetic = basis.arithmetic;
  if (arithmetic.exact) return tolerance;

  const bool enough = basis.gap && basis.gap->samples >= kFewestSamples;
  Allowance own = basis.gap ? measured(*basis.gap, arithmetic) : Allowance{};
  if (!enough) own = larger(own, a_priori(basis));
  const Allowance most = ceiling(basis);
  allow(smaller(own, most));
  allow(hardware_floor(basis));
  tolerance.detail += fmt::format(", {} arithmetic", name_of(arithmetic.intermediate));
  if (arithmetic.terms > 1) tolerance.detail += fmt::format(" over {} terms", arithmetic.terms);
  if (enough) {
    tolerance.origin = "measured";
    tolerance.detail += fmt::format(", and the source's own error on {} elements", basis.gap->samples);
  }
  if (own.relative > most.relative || own.absolute > most.absolute) tolerance.detail += ", up to the ceiling";

  if (basis.reference_is_a_run) {
    return {2 * tolerance.rtol, 2 * tolerance.atol, tolerance.origin, tolerance.detail + "; as much for the reference"};
  }
  const bool coarser = is_float(basis.reference) && unit_roundoff(basis.reference) > unit_roundoff(basis.output);
  if (coarser || (basis.scale.fits_output && basis.output != DType::F64)) {
    allow(rounding_to(coarser ? basis.reference : basis.output));
    tolerance.detail += "; the reference is rounded too";
  }
  return tolerance;
}

}  // namespace

Tolerance derive_tolerance(const ToleranceBasis& basis) {
  Tolerance tolerance = is_float(basis.output) ? float_tolerance(basis)
                                               : Tolerance{.origin = "exact", .detail = "integers must be equal"};
  if (!basis.rtol && !basis.atol) return tolerance;
  const std::string rest =
      basis.rtol && basis.atol ? "" : fmt::format("; {}: {}", basis.rtol ? "atol" : "rtol", tolerance.detail);
  return {basis.rtol.value_or(tolerance.rtol), basis.atol.value_or(tolerance.atol), "given", "from [reference]" + rest};
}

Yardsticks yardsticks_of(const ToleranceBasis& basis) {
  const double typical = typical_magnitude(basis);
  // The rounding of a plateau's elements must not count towards `atol`.
  return {basis.scale.plateau > 0 ? typical : basis.scale.rms, typical, 8 * usual_roundoff(basis) * basis.input_scale};
}

bool loses_much(const ToleranceBasis& basis) {
  if (!basis.gap) return false;
  const double usual = (256 + 8 * root_of_terms(basis.arithmetic)) * usual_roundoff(basis);
  return basis.gap->share() > std::max(2 * unit_roundoff(basis.output), usual);
}

double loss_ceiling(DType output, double meant) {
  return std::clamp(8 * std::max(unit_roundoff(output), meant), 0x1p-9, 0.125);
}

}  // namespace tilescope::profiler
