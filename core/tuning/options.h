#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tilescope {

class JsonArchive;

/// "NAME=EXPR" for each of several names, as `--set` takes them.
using Settings = std::vector<std::string>;

/// The values to try for one name.
struct TuneAxis {
  std::string name;
  std::vector<std::string> values;

  bool operator==(const TuneAxis&) const = default;
};

struct TuneOptions {
  /// "file", "autotune" or "auto". With "" it is `varied`, else the first of those three that has anything.
  std::string space;
  std::vector<TuneAxis> varied;         ///< They multiply the space, and replace its values for the same names.
  std::vector<std::string> toolchains;  ///< With none, the request's.
  std::vector<Settings> sizes;          ///< Each is a problem with a ranking of its own.
  bool restart = false;                 ///< Reuse no earlier results.

  bool operator==(const TuneOptions&) const = default;
};

/// One step of a search on a device. The request's `file` is the saved build that sets the problem, and the sides of
/// its `diff` are the candidates.
struct TrialOptions {
  enum class Step {
    Prepare,  ///< Makes the inputs, the expected values and their tolerances, which the worker keeps.
    Try,      ///< Validates one candidate, and times it briefly.
    Race,     ///< Times several in turns.
    Confirm,  ///< Checks one as `run` would.
  };

  Step step = Step::Prepare;
  std::optional<double> best_us;  ///< Try: the time to beat.

  bool operator==(const TrialOptions&) const = default;
};

/// Read "BLOCK=64,128" and "M=512,N=512". Throw InputError (`usage`).
TuneAxis parse_axis(std::string_view text);
Settings parse_size(std::string_view text);

void transfer(JsonArchive& json, TuneOptions& options);
void transfer(JsonArchive& json, TrialOptions& options);

}  // namespace tilescope
