#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/job.h"
#include "core/report.h"

// Compiles every entry kernel under some paths. This is no job of a worker's: it hands Compile jobs to workers of its
// own, so that a crash or a hang costs one kernel.

namespace tilescope::jobs {

struct ScanRequest {
  std::vector<std::string> paths;  ///< Absolute: Python files, and folders to search.
  JobRequest build;                ///< The toolchain, target and last stage of every build.
  bool flags = false;              ///< Also build with the guessed flags all off, and all on.
  double timeout_seconds = 0;      ///< For one build; 0 for no limit.
};

struct ScannedBuild {
  std::string flags;              ///< "guessed", "off" or "on".
  std::vector<std::string> sets;  ///< What `compile` needs to make the same build.
  bool ok = false;
  std::vector<Diagnostic> diagnostics;
};

struct ScannedKernel {
  std::string file;
  std::string name;
  Language language = Language::Triton;
  int line = 0;
  std::vector<std::string> guessed;
  std::vector<ScannedBuild> builds;  ///< As guessed first. Flags that would give the same build are not tried again.

  /// The first build that failed, or null.
  const ScannedBuild* failure() const;
};

struct Scan {
  std::string toolchain;  ///< That of a build that got furthest.
  std::string arch;
  std::vector<ScannedKernel> kernels;    ///< By file, then by line.
  std::vector<ScannedKernel> unscanned;  ///< Those that no runner was left for.
  std::vector<Diagnostic> diagnostics;   ///< About files, and kernels that were left out.
};

/// Called by one thread at a time.
struct ScanObserver {
  /// Is told of each kernel, with how many are done and how many there are.
  std::function<void(const ScannedKernel&, size_t, size_t)> finished;
  /// What the runners are doing until then.
  std::function<void(const Progress&)> waiting;
};

/// Builds on this machine's cores, or on those behind the runners of the build's `device`. What a lost runner had
/// begun goes to the others. Throws what would stop every kernel alike: a wrong path or option, a missing toolchain.
Scan scan(const ScanRequest& request, const ScanObserver& observer);

}  // namespace tilescope::jobs
