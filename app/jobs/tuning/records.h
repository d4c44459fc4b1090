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
  /// Keeps only what the candidate itself is to blame or to thank for.
  void store(const std::string& code, const Report& trial) const;

 private:
  std::string key_of(const std::string& code, bool has_hung) const;

  cache::Cache cache_;
  std::string problem_;
  double timeout_seconds_;
  bool reuses_;
};

}  // namespace tilescope::jobs
