#pragma once

#include <memory>
#include <vector>

#include "app/jobs/tuning/problem.h"
#include "profiler/devices.h"

namespace tilescope::jobs {

/// One call's request and its listener.
struct TrialCall {
  const JobRequest& request;
  const JobObserver& observer;
  Report& report;
};

/// A device that is set up for one problem. Each step (see TrialOptions) fills the call's report.
class Bench {
 public:
  virtual ~Bench() = default;

  virtual Problem& problem() = 0;
  virtual void try_out(const SavedBuild& candidate, const TrialCall& call) = 0;
  virtual void race(const std::vector<SavedBuild>& candidates, const TrialCall& call) = 0;
  virtual void confirm(const SavedBuild& candidate, const TrialCall& call) = 0;
};

std::unique_ptr<Bench> make_gpu_bench(SavedBuild anchor, const profiler::DeviceInfo& device, const TrialCall& call);

/// It interprets each candidate's source, and times nothing.
std::unique_ptr<Bench> make_cpu_bench(SavedBuild anchor, const TrialCall& call);

}  // namespace tilescope::jobs
