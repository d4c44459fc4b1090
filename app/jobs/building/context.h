#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/jobs/building/target_gpu.h"
#include "compiler/cache/cache.h"
#include "compiler/frontend/frontend.h"
#include "core/report.h"

namespace tilescope::jobs {

/// What the steps of one build share.
struct BuildContext {
  using Clock = std::chrono::steady_clock;

  const JobRequest& request;
  Report& report;
  const JobObserver& observer;
  std::string last_stage;  ///< One of `kAllStages`, or "" for all.
  cache::Cache cache;

  bool wants(std::string_view stage) const;
  frontend::Request source_request() const;

  void add_stage(Listing listing) const;
  void add_diagnostics(const std::vector<Diagnostic>& diagnostics) const;
  void record_time(std::string stage, double milliseconds) const;
  void record_time(std::string stage, Clock::time_point start) const;
  void record_findings(frontend::Findings findings) const;

  /// Calls one of the front end's functions, and records its findings whether it throws or not.
  template <class Result>
  Result read_source(Result (*read)(const frontend::Request&, frontend::Findings&),
                     const std::string& triton_folder = {}) const {
    frontend::Request wanted = source_request();
    wanted.triton_folder = triton_folder;
    frontend::Findings findings;
    try {
      Result result = read(wanted, findings);
      record_findings(std::move(findings));
      return result;
    } catch (const Failure&) {
      record_findings(std::move(findings));
      throw;
    }
  }
};

}  // namespace tilescope::jobs
