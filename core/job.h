#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/listing.h"

namespace tilescope {

enum class JobKind { Compile, Run, Doctor };

/// "compile", "run" or "doctor".
std::string_view name_of(JobKind kind);
std::optional<JobKind> parse_job_kind(std::string_view name);

/// What the embedded compiler makes, in order. All but "cubin" are listings.
constexpr std::array<std::string_view, 6> kEmbeddedStages{"tile", "layout", "llvm", "ptx", "cubin", "sass"};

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

  std::string last_stage;  ///< Compile: stop after this one of `kEmbeddedStages`.

  std::string device;  ///< "cpu", "cuda" or "cuda:N".
  uint64_t seed = 0;
  bool full = false;
  std::string save;  ///< An absolute path to a folder for the tensors.
  std::string python;
  double timeout_seconds = 10;  ///< How long one GPU launch may take. 0 means no limit.

  bool operator==(const JobRequest&) const = default;
};

/// What a job is doing now. Each one replaces the one before.
struct Progress {
  std::string phase;  ///< For people: "assembling", "computing the reference".
  /// Set while GPU kernels are in flight: if no other message follows within this time, they are taken to be endless
  /// and the worker is killed.
  std::optional<double> kernel_deadline_seconds;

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
