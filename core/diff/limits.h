#pragma once

#include <string>
#include <string_view>
#include <vector>

// What `diff --fail-on` and `bisect --on` watch (docs/comparing.md).

namespace tilescope {

class JsonArchive;
struct Report;
struct RunComparison;
struct SideDifference;

enum class Metric { Registers, Spills, Shared, Code, Results, Time };

struct Limit {
  std::string text;  ///< As it was written: "time=5%".
  Metric metric = Metric::Code;
  double allowance = 0;  ///< In registers, bytes or microseconds, unless it is a percentage of the baseline.
  bool percent = false;
  bool exact = false;  ///< Results: any bit counts, not only a difference beyond the tolerance.

  bool needs_run() const { return metric == Metric::Results || metric == Metric::Time; }
};

/// Reads "registers", "registers=8", "shared=4KiB", "time=5%", "time=2us" or "results=exact". Throws InputError, which
/// names `option`.
Limit parse_limit(std::string_view text, std::string_view option);

/// How a side stands to the baseline, once the allowance and the uncertainty are taken off. Other code, and other
/// results, are Worse.
enum class Shift { Unmeasured, None, Better, Worse };

struct Reading {
  Shift shift = Shift::Unmeasured;
  std::string detail;  ///< "128 to 168 registers", or why it could not be measured.
};

/// `run` is the side's against this baseline, or null if they were not run.
Reading measure(const Limit& limit, const Report& baseline, const Report& side, const SideDifference* run);

/// One limit on one side.
struct LimitCheck {
  enum class State { Kept, Crossed, Unmeasured };

  std::string limit;
  int variant = 0;  ///< An index into Report::variants.
  State state = State::Unmeasured;
  std::string detail;

  bool operator==(const LimitCheck&) const = default;
};

/// Holds each later variant against the first, whether or not they were built. `run` may be null.
std::vector<LimitCheck> check_limits(const std::vector<Limit>& limits, const std::vector<Report>& variants,
                                     const RunComparison* run);

void transfer(JsonArchive& json, LimitCheck& check);

}  // namespace tilescope
