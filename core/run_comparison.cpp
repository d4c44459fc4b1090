#include "core/run_comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/report_json.h"
#include "core/report_text.h"

namespace tilescope {

OutputsVerdict SideDifference::outputs_verdict() const {
  if (!std::ranges::all_of(outputs, &OutputDifference::within_tolerance)) return OutputsVerdict::Different;
  const auto unseen = [](const OutputDifference& output) { return output.compared == 0 && output.elements > 0; };
  if (!problem.empty() || outputs.empty() || std::ranges::any_of(outputs, unseen)) return OutputsVerdict::Unknown;
  return std::ranges::all_of(outputs, &OutputDifference::identical) ? OutputsVerdict::Identical
                                                                    : OutputsVerdict::WithinTolerance;
}

std::string_view name_of(TimeVerdict verdict) {
  constexpr std::array<std::string_view, 3> kNames{"no difference", "faster", "slower"};
  return kNames[static_cast<size_t>(verdict)];
}

std::string_view name_of(OutputsVerdict verdict) {
  constexpr std::array<std::string_view, 4> kNames{"unknown", "identical", "within tolerance", "different"};
  return kNames[static_cast<size_t>(verdict)];
}

std::string difference_text(const OutputDifference& output) {
  if (output.identical()) return fmt::format("{}: identical in all {} elements", output.name, output.elements);
  if (output.compared == 0) return output.name + ": not compared";
  const std::string_view sampled = output.compared < output.elements ? " sampled" : "";
  if (output.differing == 0) return fmt::format("{}: the same in {}{} elements", output.name, output.compared, sampled);
  std::string text =
      fmt::format("{}: {} of {}{} elements differ", output.name, output.differing, output.compared, sampled);
  if (output.max_abs_difference > 0) {
    text += fmt::format(", by at most {:.3g} ({:.3g}%)", output.max_abs_difference, 100 * output.max_rel_difference);
  }
  text +=
      output.within_tolerance() ? ", within tolerance" : fmt::format(", {} beyond tolerance", output.beyond_tolerance);
  return output.repeatable ? text : text + "; it also varies from launch to launch";
}

std::string difference_text(const TimeDifference& time) {
  const auto percent = [](double ratio) { return 100 * (ratio - 1); };
  const std::string change = time.verdict == TimeVerdict::Slower   ? fmt::format("{:.1f}% slower", percent(time.ratio))
                             : time.verdict == TimeVerdict::Faster ? fmt::format("{:.1f}% faster", -percent(time.ratio))
                                                                   : "no difference";
  return fmt::format("{} to {}: {} ({:+.1f}% to {:+.1f}%)", duration_text(time.baseline_us),
                     duration_text(time.time_us), change, percent(time.ratio_low), percent(time.ratio_high));
}

void transfer(JsonArchive& json, OutputDifference& output) {
  json.required("name", output.name);
  json.field("dtype", output.dtype);
  if (!json.reading()) {
    bool identical = output.identical();
    bool within_tolerance = output.within_tolerance();
    json.field("identical", identical);
    json.field("within_tolerance", within_tolerance);
  }
  json.field("elements", output.elements);
  json.field("compared", output.compared);
  json.field("differing", output.differing);
  json.field("beyond_tolerance", output.beyond_tolerance);
  json.field("max_abs_difference", output.max_abs_difference);
  json.field("max_rel_difference", output.max_rel_difference);
  json.field("repeatable", output.repeatable);
}

void transfer(JsonArchive& json, TimeDifference& time) {
  json.member("verdict", [&] { transfer_enum(json, time.verdict, {"no difference", "faster", "slower"}); });
  json.field("baseline_us", time.baseline_us);
  json.field("time_us", time.time_us);
  json.field("ratio", time.ratio);
  json.field("ratio_low", time.ratio_low);
  json.field("ratio_high", time.ratio_high);
  json.field("launches", time.launches);
}

void transfer(JsonArchive& json, SideDifference& side) {
  transfer_nullable(json, "problem", side.problem);
  if (!json.reading()) {
    std::string verdict(name_of(side.outputs_verdict()));
    json.field("outputs_verdict", verdict);
  }
  json.field("outputs", side.outputs);
  json.field("time", side.time);
}

void transfer(JsonArchive& json, RunComparison& comparison) {
  json.field("device", comparison.device);
  json.field("device_name", comparison.device_name);
  json.field("baseline", comparison.baseline);
  json.required("sides", comparison.sides);
  json.sparse("interrupted_by", comparison.interrupted_by);
  json.expect(comparison.sides.empty() || comparison.baseline < comparison.sides.size(),
              "have one side as its baseline");
  json.expect(!comparison.interrupted_by || *comparison.interrupted_by < comparison.sides.size(),
              "be interrupted by one of its sides");
}

}  // namespace tilescope
