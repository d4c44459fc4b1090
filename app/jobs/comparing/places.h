#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "app/jobs/comparing/builds.h"
#include "app/jobs/remote/device_worker.h"
#include "app/jobs/remote/places.h"
#include "core/run_comparison.h"

namespace tilescope::jobs {

/// Where the sides of a diff or a bisection run: on this machine's device, or at the places that the request names.
/// Several places share the sides out. Each times its share in turns with the baseline, and one with another model of
/// GPU than the first gets none.
class DiffPlaces {
 public:
  /// Waits for the first place that answers, and throws if none does. The observer must outlive this.
  DiffPlaces(const JobRequest& request, const JobObserver& observer);

  /// As `gpu_sm_of`.
  std::optional<int> gpu_sm() const;
  /// As `build_sides`, for the GPU and driver that will run them.
  Variants build(const std::vector<Side>& sides, JobRequest request, std::optional<int> gpu_sm) const;
  /// As `run_variants`. Sides that no place was left to run have that as their problem.
  RunComparison run(Variants& variants);

  /// What became of the places that dropped out: warnings, or errors if some side could not be run for it.
  const std::vector<Diagnostic>& losses() const { return losses_; }

 private:
  void require_same_model(const PlaceFacts& facts, const Place& place) const;

  JobRequest request_;
  const JobObserver& observer_;
  std::optional<Places> places_;
  size_t first_place_ = 0;
  std::unique_ptr<DeviceWorker> first_;
  PlaceFacts facts_;
  std::vector<Diagnostic> losses_;
};

}  // namespace tilescope::jobs
