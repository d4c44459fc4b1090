#include "core/diff/limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/diff/beside_code.h"
#include "core/diff/comparison.h"
#include "core/json_archive.h"
#include "core/report_text.h"
#include "core/text.h"

namespace tilescope {
namespace {

constexpr std::array<std::string_view, 6> kMetricNames{"registers", "spills", "shared", "code", "results", "time"};

/// What one of `unit` is worth, or 0 if the metric has no such unit. A bare time could be meant as either kind.
double unit_size(Metric metric, std::string_view unit) {
  if (unit == "%") return 1;
  if (metric == Metric::Time) return unit == "us" || unit == "µs" ? 1 : unit == "ms" ? 1000 : 0;
  if (metric == Metric::Registers) return unit.empty() ? 1 : 0;
  return unit.empty() || unit == "B" ? 1 : unit == "KiB" ? 1024 : 0;
}

bool read_allowance(std::string_view text, Limit& limit) {
  if (limit.metric == Metric::Code) return false;
  if (limit.metric == Metric::Results) {
    limit.exact = text == "exact";
    return limit.exact;
  }
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), limit.allowance);
  const std::string_view unit = trim(text.substr(end - text.data()));
  const double size = unit_size(limit.metric, unit);
  limit.percent = unit == "%";
  limit.allowance *= size;
  return error == std::errc() && size > 0 && std::isfinite(limit.allowance) && limit.allowance >= 0;
}

std::string_view spellings(Metric metric) {
  constexpr std::array<std::string_view, 6> kSpellings{
      "registers, registers=8 or registers=5%", "spills, spills=64 or spills=10%", "shared, shared=4KiB or shared=10%",
      "code, which takes no allowance",         "results or results=exact",        "time, time=5% or time=2us"};
  return kSpellings[static_cast<size_t>(metric)];
}

/// The change is known to lie between `low` and `high`.
Shift shift_of(const Limit& limit, double baseline, double low, double high) {
  const double allowed = limit.percent ? baseline * limit.allowance / 100 : limit.allowance;
  return low > allowed ? Shift::Worse : high < -allowed ? Shift::Better : Shift::None;
}

Reading measure_resource(const Limit& limit, const Report& baseline, const Report& side) {
  if (!baseline.resources || !side.resources) {
    return {Shift::Unmeasured, std::string(baseline.resources ? "it" : "the baseline") + " has no binary"};
  }
  const auto field = limit.metric == Metric::Registers ? &Resources::registers
                     : limit.metric == Metric::Spills  ? &Resources::spill_bytes
                                                       : &Resources::shared_bytes;
  const int before = *baseline.resources.*field;
  const int after = *side.resources.*field;
  const std::string_view unit = limit.metric == Metric::Registers ? "registers"
                                : limit.metric == Metric::Spills  ? "bytes spilled"
                                                                  : "bytes shared";
  const double change = static_cast<double>(after) - before;
  return {shift_of(limit, before, change, change),
          before == after ? fmt::format("{} {}", after, unit) : fmt::format("{} to {} {}", before, after, unit)};
}

Reading measure_code(const Report& baseline, const Report& side) {
  const std::string& stage = side.stages.back().name;
  if (stage != baseline.stages.back().name) {
    return {Shift::Unmeasured, "it ends in " + stage + " and the baseline in " + baseline.stages.back().name};
  }
  if (!baseline.binary || !side.binary) return {Shift::Unmeasured, "there are not two binaries to compare"};
  if (same_final_code(baseline, side)) return {Shift::None, "the same code"};
  if (baseline.arch != side.arch) return {Shift::Worse, "code for " + side.arch + ", not " + baseline.arch};
  const DiffCounts counts = diff_listings(baseline.stages.back(), side.stages.back()).counts;
  if (!is_same_code(counts.likeness)) return {Shift::Worse, stage + ": " + counts_text(counts)};
  return {Shift::Worse,
          "the same " + stage + ", but a difference in " + join(differences_beside_code(baseline, side), ", ")};
}

bool failed_run(const Report& report) { return report.run && report.run->verdict == Verdict::Fail; }

Reading measure_results(const Limit& limit, const Report& baseline, const Report& side, const SideDifference& run) {
  if (failed_run(side) && baseline.run && !failed_run(baseline)) return {Shift::Worse, "fails: " + side.run->summary};
  const auto wrong = std::ranges::find(run.outputs, false, &OutputDifference::within_tolerance);
  if (wrong != run.outputs.end()) return {Shift::Worse, difference_text(*wrong)};
  const OutputsVerdict verdict = run.outputs_verdict();
  if (verdict == OutputsVerdict::Unknown) {
    return {Shift::Unmeasured, run.problem.empty() ? "not every output was compared" : run.problem};
  }
  if (verdict == OutputsVerdict::Identical) return {Shift::None, "identical outputs"};
  const auto changed = std::ranges::find_if(
      run.outputs, [](const OutputDifference& output) { return output.differing > 0 && output.repeatable; });
  if (changed != run.outputs.end()) return {limit.exact ? Shift::Worse : Shift::None, difference_text(*changed)};
  // What is left was only sampled, or differs from itself.
  const OutputDifference& open = *std::ranges::find(run.outputs, false, &OutputDifference::identical);
  if (!limit.exact) return {Shift::None, difference_text(open)};
  return {Shift::Unmeasured, difference_text(open) + (open.differing == 0 ? "; --full compares them all" : "")};
}

Reading measure_time(const Limit& limit, const SideDifference& run) {
  if (!run.time) return {Shift::Unmeasured, run.problem.empty() ? "only a GPU gives a time" : run.problem};
  const TimeDifference& time = *run.time;
  const double base = time.baseline_us;
  const Shift shift = shift_of(limit, base, base * (time.ratio_low - 1), base * (time.ratio_high - 1));
  const bool may_cross = time.verdict == TimeVerdict::Slower && shift == Shift::None &&
                         shift_of(limit, base, base * (time.ratio_high - 1), 0) == Shift::Worse;
  return {shift, difference_text(time) + (may_cross ? "; the limit lies within the uncertainty" : "")};
}

}  // namespace

Limit parse_limit(std::string_view text, std::string_view option) {
  const size_t equals = text.find('=');
  const std::string_view name = trim(text.substr(0, equals));
  const auto* const known = std::ranges::find(kMetricNames, name);
  if (known == kMetricNames.end()) {
    const std::vector<std::string> names(kMetricNames.begin(), kMetricNames.end());
    throw InputError(
        "usage", fmt::format("{} takes {}, not '{}'{}", option, join(names, ", "), name, suggest_nearest(name, names)));
  }
  Limit limit{std::string(text), static_cast<Metric>(known - kMetricNames.begin())};
  if (equals != std::string_view::npos && !read_allowance(trim(text.substr(equals + 1)), limit)) {
    throw InputError("usage", fmt::format("{} cannot read '{}'; write {}", option, text, spellings(limit.metric)));
  }
  return limit;
}

Reading measure(const Limit& limit, const Report& baseline, const Report& side, const SideDifference* run) {
  // A build that a GPU refused still has its code and resources.
  const auto has_code = [](const Report& build) { return was_built(build) || (build.binary && !build.stages.empty()); };
  if (!has_code(baseline)) return {Shift::Unmeasured, "the baseline was not built"};
  if (!has_code(side)) return {Shift::Unmeasured, "it was not built"};
  if (limit.metric == Metric::Code) return measure_code(baseline, side);
  if (!limit.needs_run()) return measure_resource(limit, baseline, side);
  if (run == nullptr) return {Shift::Unmeasured, "it was not run beside the baseline"};
  return limit.metric == Metric::Time ? measure_time(limit, *run) : measure_results(limit, baseline, side, *run);
}

std::vector<LimitCheck> check_limits(const std::vector<Limit>& limits, const std::vector<Report>& variants,
                                     const RunComparison* run) {
  using State = LimitCheck::State;
  const bool ran = run != nullptr && run->baseline == 0 && run->sides.size() == variants.size();
  std::vector<LimitCheck> checks;
  for (int i = 1; i < variants.size(); ++i) {
    for (const Limit& limit : limits) {
      Reading reading = measure(limit, variants.front(), variants[i], ran ? &run->sides[i] : nullptr);
      const State state = reading.shift == Shift::Unmeasured ? State::Unmeasured
                          : reading.shift == Shift::Worse    ? State::Crossed
                                                             : State::Kept;
      checks.push_back({limit.text, i, state, std::move(reading.detail)});
    }
  }
  return checks;
}

void transfer(JsonArchive& json, LimitCheck& check) {
  json.required("limit", check.limit);
  json.required("variant", check.variant);
  json.member("state", [&] { transfer_enum(json, check.state, {"kept", "crossed", "unmeasured"}); }, true);
  json.field("detail", check.detail);
}

}  // namespace tilescope
