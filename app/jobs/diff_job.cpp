#include "app/jobs/diff_job.h"

#include <algorithm>

#include "app/jobs/comparing/places.h"
#include "app/jobs/comparing/run.h"
#include "core/diff/comparison.h"
#include "core/file.h"
#include "core/text.h"

namespace tilescope::jobs {
namespace {

[[noreturn]] void refuse_one_side() {
  throw InputError("usage",
                   "a diff needs two or more sides; give another file, repeat --toolchain or --arch, or add --vary "
                   "NAME=A,B");
}

/// A side that was to be run and was not must not pass for one that agrees.
void report_unrun_sides(const RunComparison& run, Report& report) {
  for (size_t i = 0; i < report.variants.size(); ++i) {
    const Report& variant = report.variants[i];
    if (run.sides[i].problem.empty() || variant.status != ExitStatus::Success) continue;
    const std::string message = variant.label + ": " + run.sides[i].problem;
    report.diagnostics.push_back({variant.run ? Severity::Warning : Severity::Error, "not-compared", message});
    if (!variant.run) report.status = std::max(report.status, ExitStatus::MachineLacks);
  }
}

void report_limits(const std::vector<LimitCheck>& checks, Report& report) {
  using State = LimitCheck::State;
  for (const LimitCheck& check : checks) {
    const std::string& label = report.variants[check.variant].label;
    if (check.state == State::Crossed) {
      report.diagnostics.push_back(
          {Severity::Error, "limit-crossed", label + " crosses '" + check.limit + "': " + check.detail});
    } else if (check.state == State::Unmeasured) {
      report.diagnostics.push_back({Severity::Error, "limit-unmeasured",
                                    "'" + check.limit + "' was not measured for " + label + ": " + check.detail});
      if (report.status == ExitStatus::Success) report.status = ExitStatus::MachineLacks;
    }
  }
  if (std::ranges::count(checks, State::Crossed, &LimitCheck::state) > 0) report.status = ExitStatus::CheckFailed;
}

/// A gate on a file of several kernels must not be taken for one on them all.
void warn_of_unchecked_kernels(Report& report) {
  const auto chosen = std::ranges::find(report.diagnostics, "kernel-chosen", &Diagnostic::code);
  if (chosen == report.diagnostics.end()) return;
  report.diagnostics.push_back({Severity::Warning, "kernel-chosen",
                                "the limits were held against " + report.kernel +
                                    " alone, and no other kernel was compared; run the diff with --kernel for each"});
}

void conclude(Comparison comparison, const std::vector<Limit>& limits, Report& report) {
  summarize_variants(report);
  for (const Report& variant : report.variants) report.status = std::max(report.status, variant.status);
  if (comparison.run) report_unrun_sides(*comparison.run, report);
  comparison.limits = check_limits(limits, report.variants, comparison.run ? &*comparison.run : nullptr);
  report_limits(comparison.limits, report);
  if (!limits.empty()) warn_of_unchecked_kernels(report);
  report.comparison = std::make_shared<const Comparison>(std::move(comparison));
}

/// New limits are held against what the report has measured. Without any, it is as it was saved.
void reopen(const std::string& file, const std::vector<Limit>& limits, Report& report) {
  Report saved = report_from_json(read_file(file), file);
  if (saved.variants.empty() || !saved.comparison) refuse_one_side();
  if (limits.empty()) {
    report = std::move(saved);
    report.kind = JobKind::Diff;
  } else {
    report.variants = std::move(saved.variants);
    conclude(*saved.comparison, limits, report);
  }
}

}  // namespace

void diff(const JobRequest& request, Report& report, const JobObserver& observer) {
  if (is_run_of_variants(request)) return run_saved_variants(request, report, observer);
  std::vector<Limit> limits;
  for (const std::string& text : request.diff.fail_on) limits.push_back(parse_limit(text, "--fail-on"));
  std::vector<Side> sides = request.diff.sides;
  if (sides.empty()) sides.emplace_back();
  for (Side& side : sides) {
    if (side.file.empty()) side.file = request.file;
  }
  const auto is_saved = [](const Side& side) { return side.file.ends_with(".json"); };
  if (std::ranges::all_of(sides, is_saved) && !request.sets.empty()) {
    throw InputError("usage", "a saved report is used as it is, so --set cannot change it", {sides.front().file});
  }
  if (sides.size() == 1 && !is_saved(sides.front())) refuse_one_side();
  if (sides.size() == 1 && !request.diff.run) return reopen(sides.front().file, limits, report);

  const bool runs = request.diff.run || std::ranges::any_of(limits, &Limit::needs_run);
  DiffPlaces places(request, observer);
  Variants variants = places.build(sides, request, runs ? places.gpu_sm() : std::nullopt);
  if (variants.reports.size() < 2) refuse_one_side();
  observer.progress({"comparing"});
  Comparison comparison = compare_builds(variants.reports);
  if (runs) comparison.run = places.run(variants);
  report.diagnostics = places.losses();
  report.variants = std::move(variants.reports);
  conclude(std::move(comparison), limits, report);
}

void summarize_variants(Report& report) {
  const std::vector<Report>& variants = report.variants;
  const auto built = std::ranges::find_if(variants, was_built);
  const Report& first = built != variants.end() ? *built : variants.front();
  report.kernel = first.kernel;
  report.toolchain = first.toolchain;
  report.arch = first.arch;
  report.arch_from_gpu = first.arch_from_gpu;
  std::vector<Diagnostic> distinct;
  for (const Report& variant : variants) {
    for (const Guess& guess : variant.guesses) {
      if (std::ranges::count(report.guesses, guess) == 0) report.guesses.push_back(guess);
    }
    for (const Diagnostic& found : variant.diagnostics) {
      // A comparison of code needs no launch, and one that runs says so as an error.
      if (found.code == "no-launch" && found.severity == Severity::Note) continue;
      if (std::ranges::count(distinct, found) == 0) distinct.push_back(found);
    }
  }
  for (Diagnostic& found : distinct) {
    std::vector<std::string> labels;
    for (const Report& variant : variants) {
      if (std::ranges::count(variant.diagnostics, found) > 0) labels.push_back(variant.label);
    }
    const bool is_named = labels.size() == 1 && found.message.starts_with(labels.front());
    if (labels.size() < variants.size() && !is_named) found.message.insert(0, join(labels, ", ") + ": ");
    report.diagnostics.push_back(std::move(found));
  }
}

}  // namespace tilescope::jobs
