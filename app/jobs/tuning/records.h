#pragma once

#include <optional>
#include <string>

#include "compiler/cache/cache.h"
#include "core/report.h"

namespace tilescope::jobs {

/// The finished trials of one problem on one model of GPU. Each is on disk at once, so that any search that is cut off
/// can go on. A trial is found by its code, and so by everything that went into the build.
class TrialRecords {
 public:
  /// `device` tells the GPU's model and driver.
  TrialRecords(const Report& anchor, const JobRequest& request, const std::string& device);

  std::optional<Report> find(const std::string& code) const;
  /// Keeps only what the candidate itself is to blame or to thank for, in place of what was known of it.
  void store(const std::string& code, const Report& trial) const;

 private:
  cache::Cache cache_;
  std::string problem_;
  std::string timeout_;  ///< A hang counts only under the same one.
  bool reuses_;
};

}  // namespace tilescope::jobs
