#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/dtype.h"

namespace tilescope {

/// Unchecked: nothing independent was compared.
enum class Verdict { Pass, Fail, Unchecked };
enum class ReferenceKind { None, Interpreter, Python, Files, Toolchain };

/// As reports spell them: "pass", "interpreter".
std::string_view name_of(Verdict verdict);
std::string_view name_of(ReferenceKind kind);
std::optional<Verdict> parse_verdict(std::string_view name);
std::optional<ReferenceKind> parse_reference_kind(std::string_view name);

struct Coverage {
  int64_t programs = 0;  ///< In the grid.
  int64_t checked = 0;   ///< Those whose results were compared.

  bool operator==(const Coverage&) const = default;
};

/// An element passes if it is within `atol + rtol * |expected|` of the reference.
struct Tolerance {
  double rtol = 0;
  double atol = 0;
  std::string origin;  ///< "exact", "given", "measured" or "a-priori".
  std::string detail;  ///< How it was found, in words.

  bool operator==(const Tolerance&) const = default;
};

struct OutputResult {
  std::string name;
  DType dtype = DType::F32;
  bool passed = true;
  int64_t elements = 0;
  int64_t compared = 0;
  int64_t mismatched = 0;     ///< Outside the tolerance, non-finite ones included.
  double max_abs_error = 0;   ///< Always finite, as are the next two: they leave out non-finite elements.
  double relative_error = 0;  ///< The norm of the error over the norm of the reference.
  double tolerance_used = 0;  ///< The largest share of its tolerance that an element took; above 1 fails.
  Tolerance tolerance;
  int64_t near_ties = 0;  ///< Elements that pass only because a comparison or a rounding step may fall either way.
  /// Why it failed: "logic", "precision", "toolchain", "fault", "reference" or "unknown" (docs/findings.md); else "".
  std::string cause;

  bool operator==(const OutputResult&) const = default;
};

/// What a run adds to a report. Its findings are among the report's diagnostics.
struct RunResult {
  Verdict verdict = Verdict::Unchecked;
  std::string summary;      ///< One sentence to show beside the verdict: against what, how much, and any guesses.
  std::string device;       ///< "cpu" or "cuda:0".
  std::string device_name;  ///< "NVIDIA H100 80GB HBM3"; "interpreter" on the CPU.
  uint64_t seed = 0;
  ReferenceKind reference = ReferenceKind::None;
  Coverage coverage;
  std::vector<OutputResult> outputs;
  std::optional<double> time_us;  ///< On a GPU: the median kernel time with L2 flushed.
  int timed_launches = 0;
  int repeats = 0;                   ///< On a GPU: how many launches were compared with each other.
  std::vector<std::string> varying;  ///< The outputs whose bits differed among those.
  bool sanitized = false;            ///< compute-sanitizer ran the launch to its end.

  bool operator==(const RunResult&) const = default;
};

}  // namespace tilescope
