#pragma once

#include <cstdint>
#include <optional>

#include "core/run_result.h"
#include "profiler/compare.h"

namespace tilescope::profiler {

/// What is known of the arithmetic behind one output. docs/validation.md explains how it becomes a tolerance.
struct Arithmetic {
  bool exact = false;               ///< Values are only moved.
  DType working = DType::F32;       ///< f64 if nothing coarser takes part, else f32.
  DType intermediate = DType::F32;  ///< The coarsest format of a value that is computed and then used again.
  DType accumulator = DType::F32;
  int64_t terms = 0;         ///< The longest chain of accumulation.
  bool approximate = false;  ///< Functions such as exp, which a GPU does not round correctly.
  bool dot = false;
  bool tf32_dot = false;
  bool fp8_dot = false;
};

struct ToleranceBasis {
  DType output = DType::F32;
  DType reference = DType::F64;
  Arithmetic arithmetic;
  Scale scale;                      ///< Of the reference.
  double input_scale = 0;           ///< The largest typical magnitude among the floating inputs.
  std::optional<Gap> gap;           ///< Between declared-precision and float64 runs of the source.
  bool reference_is_a_run = false;  ///< It comes from another build, and so has errors of the same size.
  std::optional<double> rtol;
  std::optional<double> atol;
};

Tolerance derive_tolerance(const ToleranceBasis& basis);

/// What the gap of an output is measured by. Needs all of `basis` but that.
Yardsticks yardsticks_of(const ToleranceBasis& basis);

/// Whether the source's own error is far above the rounding of the output.
bool loses_much(const ToleranceBasis& basis);

/// The share of its size by which the source's own error may move an output. If its cause is a single rounding, that
/// one's unit roundoff is `meant`; else 0.
double loss_ceiling(DType output, double meant);

}  // namespace tilescope::profiler
