#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/listing.h"

namespace tilescope {

enum class JobKind { Compile, Run, Doctor, Toolchains, Diff, Bisect, Inspect, Profile, Outline, Tune, Trial };

/// The name of the command: "compile".
std::string_view name_of(JobKind kind);
std::optional<JobKind> parse_job_kind(std::string_view name);

/// What the embedded compiler makes, in order. All but "cubin" are listings.
constexpr std::array<std::string_view, 6> kEmbeddedStages{"tile", "layout", "llvm", "ptx", "cubin", "sass"};

/// The stages of all toolchains, so ordered that each toolchain makes its own from left to right.
constexpr std::array<std::string_view, 9> kAllStages{"tile", "layout", "ttir",  "ttgir", "tileir",
                                                     "llvm", "ptx",    "cubin", "sass"};

/// One build of a diff. An empty field is taken from the request, and `sets` come after the request's.
struct Side {
  std::string label;  ///< What tells it from the other sides: "triton@3.4", "sm_80", "BLOCK=64".
  std::string file;
  std::string toolchain;
  std::string arch;
  std::vector<std::string> sets;

  bool operator==(const Side&) const = default;
};

struct DiffOptions {
  std::vector<Side> sides;
  bool run = false;
  std::vector<std::string> fail_on;  ///< Limits: "registers", "time=5%".

  bool operator==(const DiffOptions&) const = default;
};

struct BisectOptions {
  std::string good;
  std::string bad;
  std::string on;  ///< "results", "registers", "spills", "code", or "time", with an optional limit: "time=5%".

  bool operator==(const BisectOptions&) const = default;
};

struct ProfileOptions {
  std::string mode;                  ///< How launches are timed: "cold", "hot" or "graph".
  std::vector<std::string> metrics;  ///< Counters to collect besides the usual ones, by NVIDIA's names.
  std::vector<std::string> skip;     ///< Parts to leave out: "counters", "samples", "peaks".
  std::string baseline;              ///< An absolute path to a saved profile, which may be among the unsaved texts.

  bool operator==(const ProfileOptions&) const = default;
};

/// What to do before listing the toolchains.
struct ToolchainChange {
  std::string action;   ///< "add", "install", "remove", "available" (list what can be installed), or "".
  std::string subject;  ///< An absolute path to add, a part to install, or an id to remove.
  std::string name;     ///< Add: the name that stands in for the version.

  bool operator==(const ToolchainChange&) const = default;
};

/// A question about a launch: about the worker's last run of it, or about one of its programs.
struct InspectQuery {
  std::string what;  ///< "map", "element" or "program".

  std::string tensor;            ///< Map and element: the output.
  std::vector<int64_t> region;   ///< Map: the first row and column, and the counts of rows and columns.
  std::vector<int64_t> element;  ///< Element: its coordinates.

  std::vector<int64_t> program;     ///< Program: its id.
  std::vector<int64_t> iterations;  ///< Program: which turn of each loop, counted from 0.
  std::string file;                 ///< Program: the place that is asked about.
  int line = 0;
  int column = 0;
  std::string name;  ///< Program: the variable there, if any.

  bool operator==(const InspectQuery&) const = default;
};

/// A question about sources that needs no launch: which kernels files hold, or where a name is defined.
struct OutlineQuery {
  std::vector<std::string> files;  ///< Those whose kernels are wanted.
  SourcePosition name;             ///< Of the name whose definition is wanted; line 0 for none.

  bool operator==(const OutlineQuery&) const = default;
};

struct TuneOptions;   // core/tuning/options.h
struct TrialOptions;  // core/tuning/options.h

/// One piece of work for a worker. An empty string asks for the default.
struct JobRequest {
  JobKind kind = JobKind::Compile;
  /// Rises with each request to one worker, which skips a queued request once a newer one has arrived.
  uint64_t generation = 0;

  std::string file;  ///< An absolute path to a source, a launch file or a saved report.
  std::string kernel;
  std::string arch;
  std::string toolchain;
  std::vector<std::string> sets;               ///< "NAME=EXPR".
  std::map<std::string, std::string> unsaved;  ///< Texts that stand in for files, by absolute path.
  bool no_cache = false;

  std::string last_stage;  ///< Compile: stop after this one of `kAllStages`.
  bool passes = false;     ///< Compile: keep the IR after each pass that changed it.

  std::string device;  ///< "cpu", "cuda" or "cuda:N".
  uint64_t seed = 0;
  bool full = false;
  bool sanitize = false;  ///< Run: also under compute-sanitizer.
  std::string save;       ///< An absolute path to a folder for the tensors.
  std::string python;
  double timeout_seconds = 10;  ///< How long one GPU launch may take. 0 means no limit.

  DiffOptions diff;
  BisectOptions bisect;
  ToolchainChange change;
  InspectQuery inspect;
  ProfileOptions profile;
  OutlineQuery outline;
  std::shared_ptr<const TuneOptions> tune;
  std::shared_ptr<const TrialOptions> trial;

  bool operator==(const JobRequest&) const = default;
};

/// What a job is doing now. Each one replaces the one before.
struct Progress {
  std::string phase;  ///< For people: "assembling", "computing the reference".
  /// Set while GPU kernels are in flight: if no other message follows within this time, they are taken to be endless
  /// and the worker is killed.
  std::optional<double> kernel_deadline_seconds;
  std::optional<double> fraction;  ///< How much of the phase is done, from 0 to 1, where that is known.

  bool operator==(const Progress&) const = default;
};

struct Report;

/// How a job speaks before its report is ready.
struct JobObserver {
  std::function<void(const Progress&)> progress = [](const Progress&) {};
  std::function<void(const Listing&)> stage = [](const Listing&) {};
  /// What is known of the build so far, for the report on a job that never ends.
  std::function<void(const Report&)> draft = [](const Report&) {};
};

}  // namespace tilescope
