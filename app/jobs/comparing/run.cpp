#include "app/jobs/comparing/run.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/jobs/comparing/workers.h"
#include "app/jobs/compile.h"
#include "app/jobs/running/sides.h"
#include "core/diff/comparison.h"

namespace tilescope::jobs {
namespace {

/// As the `last_stage` of a diff: each side's `file` is a saved build to run, and `sets` holds the file that it is of.
constexpr std::string_view kRunOnly = "run";

class GroupRun {
 public:
  GroupRun(Variants& variants, const JobRequest& request, const SavedRunner& execute)
      : variants_(variants), request_(request), execute_(execute) {
    result_.sides.resize(variants.reports.size());
    for (size_t i = 0; i < variants.reports.size(); ++i) {
      if (was_built(variants.reports[i])) {
        saved_[i] = report_to_json(variants.reports[i]);
        members_.push_back(i);
      } else {
        result_.sides[i].problem = "it was not built";
      }
    }
  }

  RunComparison run() {
    while (!members_.empty()) {
      const Report answer = run_together(members_);
      if (!has_result(answer)) {
        drop_those_that_stop(answer);
      } else if (const std::optional<size_t> crashed = answer.comparison->run->interrupted_by) {
        take_side(answer, *crashed);
        members_.erase(members_.begin() + *crashed);
      } else {
        for (size_t i = 0; i < members_.size(); ++i) take_side(answer, i);
        result_.baseline = members_[answer.comparison->run->baseline];
        break;
      }
    }
    return result_;
  }

 private:
  /// No such file exists. A saved report's launch seeks its files around this, so it lies beside the original.
  std::string saved_name(size_t variant) const { return fmt::format("{}.{}.json", variants_.files[variant], variant); }
  static bool has_result(const Report& answer) { return answer.comparison && answer.comparison->run; }

  Report run_together(const std::vector<size_t>& members) const {
    JobRequest request{.kind = JobKind::Diff,
                       .file = saved_name(members.front()),
                       .no_cache = request_.no_cache,
                       .last_stage = std::string(kRunOnly),
                       .device = request_.device,
                       .seed = request_.seed,
                       .full = request_.full,
                       .python = request_.python,
                       .timeout_seconds = request_.timeout_seconds};
    for (const size_t i : members) {
      request.diff.sides.push_back({.label = variants_.reports[i].label, .file = saved_name(i)});
      request.unsaved[saved_name(i)] = saved_.at(i);
      request.diff.sides.back().sets = {variants_.files[i]};
    }
    return execute_(request);
  }

  void take_outcome(size_t variant, const Report& ran) {
    Report& report = variants_.reports[variant];
    report.run = ran.run;
    report.status = ran.status;
    for (const Diagnostic& found : ran.diagnostics) {
      if (std::ranges::count(report.diagnostics, found) == 0) report.diagnostics.push_back(found);
    }
  }

  void take_side(const Report& answer, size_t member) {
    const RunComparison& run = *answer.comparison->run;
    take_outcome(members_[member], answer.variants[member]);
    result_.sides[members_[member]] = run.sides[member];
    result_.device = run.device;
    result_.device_name = run.device_name;
  }

  /// A worker that died or was killed cannot say whose turn it was, so each side is tried alone.
  void drop_those_that_stop(const Report& stopped) {
    const bool was_refused = stopped.status == ExitStatus::BadInput || stopped.status == ExitStatus::MachineLacks;
    const auto drop = [&](size_t variant, const Report& why) {
      take_outcome(variant, why);
      result_.sides[variant].problem = first_error_line(why);
      std::erase(members_, variant);
    };
    const std::vector<size_t> suspects = members_;
    if (!was_refused && suspects.size() > 1) {
      for (const size_t variant : suspects) {
        if (const Report alone = run_together({variant}); !has_result(alone)) drop(variant, alone);
      }
    }
    if (members_ != suspects) return;
    for (const size_t variant : suspects) drop(variant, stopped);
  }

  Variants& variants_;
  const JobRequest& request_;
  const SavedRunner& execute_;
  std::map<size_t, std::string> saved_;
  std::vector<size_t> members_;  ///< The variants that are still to be run.
  RunComparison result_;
};

}  // namespace

RunComparison run_variants(Variants& variants, const JobRequest& request, const JobObserver& observer) {
  return run_variants(variants, request,
                      [&](const JobRequest& job) { return std::move(execute_apart({{"", job}}, observer).front()); });
}

RunComparison run_variants(Variants& variants, const JobRequest& request, const SavedRunner& execute) {
  return GroupRun(variants, request, execute).run();
}

bool is_run_of_variants(const JobRequest& request) { return request.last_stage == kRunOnly; }

void run_saved_variants(const JobRequest& request, Report& report, const JobObserver& observer) {
  const std::vector<Side>& saved = request.diff.sides;
  const std::optional<int> gpu_sm = gpu_sm_of(request);
  const BuildGoal goal{gpu_sm ? "cubin" : "tile", gpu_sm};
  std::vector<Report> builds(saved.size(), {.kind = JobKind::Run});
  std::vector<std::optional<ir::Kernel>> kernels(saved.size());
  std::vector<BuiltSide> sides;
  for (size_t i = 0; i < saved.size(); ++i) {
    try {
      kernels[i] =
          build({.kind = JobKind::Run, .file = saved[i].file, .unsaved = request.unsaved}, goal, builds[i], {});
    } catch (const Failure& failure) {
      builds[i].fail(failure);
    }
    builds[i].label = saved[i].label;
    sides.push_back({&builds[i], kernels[i] ? &*kernels[i] : nullptr, saved[i].sets.at(0)});
  }
  Comparison comparison;
  comparison.run = run_sides(sides, request, {.progress = observer.progress});
  report.comparison = std::make_shared<const Comparison>(std::move(comparison));
  for (const Report& ran : builds) {
    report.variants.push_back(
        {.kind = JobKind::Run, .status = ran.status, .diagnostics = ran.diagnostics, .run = ran.run});
  }
}

}  // namespace tilescope::jobs
