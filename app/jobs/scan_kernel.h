#pragma once

#include <optional>
#include <string>

#include "app/jobs/comparing/workers.h"
#include "app/jobs/scan.h"
#include "core/json_archive.h"

namespace tilescope::jobs {

/// One kernel of a scan, as it goes to a core here or behind a runner.
struct ScanOrder {
  size_t index = 0;
  JobRequest build;  ///< With the kernel's file and name.
  bool flags = false;
  double timeout_seconds = 0;
};

struct ScanOutcome {
  size_t index = 0;
  std::string toolchain;
  std::string arch;
  std::vector<std::string> guessed;
  std::vector<ScannedBuild> builds;
  /// A failure that is the machine's or the command's, and so would be that of every kernel.
  std::optional<Diagnostic> obstacle;
};

ScanOutcome scan_kernel(const ScanOrder& order, WarmWorker& worker);

void transfer(JsonArchive& json, ScannedBuild& build);
void transfer(JsonArchive& json, ScanOrder& order);
void transfer(JsonArchive& json, ScanOutcome& outcome);

}  // namespace tilescope::jobs
