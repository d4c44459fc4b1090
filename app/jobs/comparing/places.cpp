#include "app/jobs/comparing/places.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/jobs/comparing/run.h"
#include "app/jobs/remote/connection.h"
#include "app/jobs/remote/work_queue.h"
#include "app/jobs/running/sides.h"
#include "core/diff/comparison.h"

namespace tilescope::jobs {
namespace {

/// The baseline and some other sides, to be run together.
struct Share {
  std::vector<size_t> members;
  Variants variants;
  std::optional<RunComparison> run;
};

std::vector<Share> share_out(const Variants& variants, size_t places) {
  std::vector<size_t> built;
  for (size_t i = 0; i < variants.reports.size(); ++i) {
    if (was_built(variants.reports[i])) built.push_back(i);
  }
  if (built.empty()) return {};
  std::vector<Share> shares(std::clamp<size_t>(built.size() - 1, 1, places), {.members = {built.front()}});
  for (size_t i = 1; i < built.size(); ++i) shares[(i - 1) % shares.size()].members.push_back(built[i]);
  return shares;
}

void run_share(Share& share, const Variants& all, const JobRequest& request, DeviceWorker& worker,
               const JobObserver& observer) {
  share.variants = {};
  for (const size_t i : share.members) {
    share.variants.reports.push_back(all.reports[i]);
    share.variants.files.push_back(all.files[i]);
  }
  share.run = run_variants(share.variants, request, [&](const JobRequest& job) {
    Report answer = worker.execute(job, observer);
    if (runner_failed(answer)) throw MachineError(answer.diagnostics.back().code, answer.diagnostics.back().message);
    return answer;
  });
}

/// The baseline runs in every share, and has passed only if it passed in all.
void take_share(const Share& share, bool is_only_share, Variants& variants, RunComparison& whole) {
  const RunComparison& run = *share.run;
  for (size_t i = 0; i < share.members.size(); ++i) {
    const Report& ran = share.variants.reports[i];
    Report& report = variants.reports[share.members[i]];
    for (const Diagnostic& found : ran.diagnostics) {
      if (std::ranges::count(report.diagnostics, found) == 0) report.diagnostics.push_back(found);
    }
    if (ran.status < report.status || (report.run && ran.status == report.status)) continue;
    report.status = ran.status;
    report.run = ran.run;
    SideDifference& side = whole.sides[share.members[i]] = run.sides[i];
    if (run.baseline != 0 && !is_only_share && side.problem.empty()) side = {"the baseline did not run beside it"};
  }
  whole.baseline = share.members[is_only_share ? run.baseline : 0];
  if (!whole.device.empty()) return;
  whole.device = run.device;
  whole.device_name = run.device_name;
}

std::string model_of(const PlaceFacts& facts) { return facts.gpu ? facts.gpu->name : "no GPU"; }

}  // namespace

DiffPlaces::DiffPlaces(const JobRequest& request, const JobObserver& observer)
    : request_(request), observer_(observer) {
  if (!is_elsewhere(request.device)) return;
  const std::vector<Place>& places = places_.emplace(request.device, observer).all();
  for (;; ++first_place_) {
    try {
      first_ = std::make_unique<DeviceWorker>(places[first_place_]);
      facts_ = first_->connect(observer);
      return;
    } catch (const MachineError& error) {
      if (first_place_ + 1 == places.size()) throw;
      losses_.emplace_back(error.diagnostic()).severity = Severity::Warning;
    }
  }
}

std::optional<int> DiffPlaces::gpu_sm() const {
  if (!places_) return gpu_sm_of(request_);
  return facts_.gpu ? std::optional(facts_.gpu->sm) : std::nullopt;
}

Variants DiffPlaces::build(const std::vector<Side>& sides, JobRequest request, std::optional<int> gpu_sm) const {
  request.device = facts_.build_for;
  Variants variants = build_sides(sides, request, gpu_sm, observer_);
  for (Report& report : variants.reports) report.arch_from_gpu = report.arch_from_gpu && !places_;
  return variants;
}

void DiffPlaces::require_same_model(const PlaceFacts& facts, const Place& place) const {
  if (model_of(facts) == model_of(facts_)) return;
  const std::string name = place.runner.empty() ? place.device : runner_name(place.runner);
  throw MachineError("other-gpu",
                     fmt::format("{} was not used: it has {}, whose times cannot be compared with those of {}", name,
                                 model_of(facts), model_of(facts_)));
}

RunComparison DiffPlaces::run(Variants& variants) {
  if (!places_) return run_variants(variants, request_, observer_);
  const std::span places = std::span(places_->all()).subspan(first_place_);
  std::vector<Share> shares = share_out(variants, places.size());
  WorkQueue queue(shares.size());
  std::vector<Diagnostic> losses = queue.run(places.size(), [&](size_t lane) {
    DeviceWorker own(places[lane]);
    DeviceWorker& worker = lane == 0 ? *first_ : own;
    require_same_model(worker.connect(observer_, queue.all_done()), places[lane]);
    while (const std::optional<size_t> index = queue.take(lane)) {
      run_share(shares[*index], variants, request_, worker, observer_);
      queue.finish(*index);
    }
  });

  RunComparison whole;
  for (const Report& report : variants.reports) {
    whole.sides.push_back({was_built(report) ? "no runner was left to run it" : "it was not built"});
  }
  for (const Share& share : shares) {
    if (share.run) take_share(share, shares.size() == 1, variants, whole);
  }
  for (Diagnostic& loss : losses) {
    if (queue.all_done().stop_requested()) loss.severity = Severity::Warning;
    losses_.push_back(std::move(loss));
  }
  return whole;
}

}  // namespace tilescope::jobs
