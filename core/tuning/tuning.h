#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/binary.h"
#include "core/tuning/options.h"

// What a search found (docs/tuning.md).

namespace tilescope {

/// Only a candidate that passed can win.
enum class TrialOutcome { Pass, Unchecked, Wrong, Crashed, Hung, TooLarge, Failed, Untried };

/// As reports spell it: "pass", "too-large".
std::string_view name_of(TrialOutcome outcome);

struct Candidate {
  Settings sets;
  std::string toolchain;
  bool as_written = false;  ///< It is the launch's own configuration.
  TrialOutcome outcome = TrialOutcome::Untried;
  std::string detail;  ///< Why it did not pass.
  std::optional<Resources> resources;
  std::optional<double> time_us;
  int timed_launches = 0;
  bool finalist = false;          ///< Its time was taken in turns with the other finalists.
  bool resumed = false;           ///< Its first trial was that of an earlier search.
  std::optional<size_t> same_as;  ///< An earlier candidate with the same code, whose results these are.
  std::string triton_config;      ///< "" for another language, and for one that was not built.

  bool operator==(const Candidate&) const = default;
};

/// The candidates for one problem size on one model of GPU.
struct Ranking {
  Settings size;
  std::string device_name;  ///< "" for the CPU, where nothing is timed.
  std::string arch;
  int devices = 0;        ///< How many shared the work.
  std::string reference;  ///< What the candidates were checked against.
  std::vector<Candidate> candidates;
  std::optional<size_t> best;

  bool operator==(const Ranking&) const = default;
};

struct TunedName {
  std::string name;
  std::string section;  ///< Of a launch file: "args", "let", "options", "globals", or "" for the top.

  bool operator==(const TunedName&) const = default;
};

struct Tuning {
  std::string space;  ///< "file", "autotune", "auto" or "vary".
  std::vector<TunedName> names;
  std::string launch_file;  ///< "" if there is none.
  std::vector<Ranking> rankings;

  bool operator==(const Tuning&) const = default;
};

void transfer(JsonArchive& json, Candidate& candidate);
void transfer(JsonArchive& json, Tuning& tuning);

/// The two halves of "NAME=EXPR".
std::string setting_name(std::string_view setting);
std::string setting_value(std::string_view setting);

/// The last value that `sets` give the name; "" if they give none.
std::string value_in(const Settings& sets, std::string_view name);

}  // namespace tilescope
