#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/run_result.h"

// How several builds of one launch differ when they run on the same inputs (docs/validation.md).

namespace tilescope {

class JsonArchive;

/// One output of a side, against the baseline's.
struct OutputDifference {
  std::string name;
  DType dtype = DType::F32;
  int64_t elements = 0;
  int64_t compared = 0;           ///< Fewer than `elements` if the interpreter ran only a sample.
  int64_t differing = 0;          ///< In any bit.
  int64_t beyond_tolerance = 0;   ///< Further apart than two results that each pass can be, or finite in only one.
  double max_abs_difference = 0;  ///< This and the next are finite: they leave out non-finite elements.
  double max_rel_difference = 0;  ///< Of the larger magnitude of the two, so at most 2.
  /// False if either side differs from itself between launches, as with float atomics: then bits prove nothing.
  bool repeatable = true;

  bool identical() const { return differing == 0 && compared == elements; }
  bool within_tolerance() const { return beyond_tolerance == 0; }
  bool operator==(const OutputDifference&) const = default;
};

enum class TimeVerdict { NoDifference, Faster, Slower };

/// A side's kernel time against the baseline's, from launches that took turns.
struct TimeDifference {
  double baseline_us = 0;  ///< Medians.
  double time_us = 0;
  double ratio = 1;      ///< The side's time over the baseline's.
  double ratio_low = 1;  ///< The 99% confidence interval of `ratio`, widened by what the timer cannot resolve.
  double ratio_high = 1;
  int launches = 0;                                 ///< Of each.
  TimeVerdict verdict = TimeVerdict::NoDifference;  ///< NoDifference while the interval holds 1.

  bool operator==(const TimeDifference&) const = default;
};

/// How far a side's outputs are from the baseline's, in rising order. Unknown: they could not be compared.
enum class OutputsVerdict { Unknown, Identical, WithinTolerance, Different };

struct SideDifference {
  /// Why the side did not run, or its outputs were not compared; "" if they were. It may still have a `time`.
  std::string problem;
  std::vector<OutputDifference> outputs;
  std::optional<TimeDifference> time;  ///< Only on a GPU.

  /// The worst among `outputs`. Identical only if every bit of every output was compared.
  OutputsVerdict outputs_verdict() const;
  bool operator==(const SideDifference&) const = default;
};

struct RunComparison {
  std::string device;  ///< As in RunResult.
  std::string device_name;
  /// The side that the others are held against: the first, or if that did not run, the first that did.
  size_t baseline = 0;
  /// One for each side, in order. The baseline's has no outputs and no time.
  std::vector<SideDifference> sides;
  /// The side whose crash left this process without a GPU before the others were run or timed. Another process that
  /// leaves it out would finish them.
  std::optional<size_t> interrupted_by;

  bool operator==(const RunComparison&) const = default;
};

/// "no difference", "faster", "slower".
std::string_view name_of(TimeVerdict verdict);
/// "unknown", "identical", "within tolerance", "different".
std::string_view name_of(OutputsVerdict verdict);

/// "out: 12 of 4096 elements differ, by at most 0.0039 (0.78%), within tolerance".
std::string difference_text(const OutputDifference& output);
/// "265 µs to 290 µs: 9.4% slower (+8.9% to +9.9%)", "265 µs to 265 µs: no difference (-0.4% to +0.5%)".
std::string difference_text(const TimeDifference& time);

void transfer(JsonArchive& json, OutputDifference& output);
void transfer(JsonArchive& json, TimeDifference& time);
void transfer(JsonArchive& json, SideDifference& side);
void transfer(JsonArchive& json, RunComparison& comparison);

}  // namespace tilescope
