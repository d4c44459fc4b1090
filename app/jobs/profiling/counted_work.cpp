#include "app/jobs/profiling/counted_work.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/profile/figures.h"

namespace tilescope::jobs {
namespace {

constexpr std::string_view kTensorPrefix = "sm__ops_path_tensor_src_";
constexpr std::string_view kScalarPrefix = "smsp__sass_thread_inst_executed_op_";

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// The Peak that a metric's operations count towards, or "".
std::string_view unit_of(std::string_view metric) {
  if (metric.starts_with(kScalarPrefix)) return metric[kScalarPrefix.size()] == 'd' ? "f64" : "f32";
  // These count a part of what another does.
  if (!metric.starts_with(kTensorPrefix) || contains(metric, "sparsity") || contains(metric, "realtime")) return "";
  const std::string_view operands = metric.substr(0, metric.find("_dst_"));
  using Pair = std::pair<std::string_view, std::string_view>;
  for (const auto& [word, unit] :
       {Pair{"fp16", "f16"}, {"bf16", "f16"}, {"tf32", "tf32"}, {"fp8", "f8"}, {"int8", "i8"}}) {
    if (contains(operands, word)) return unit;
  }
  return "";
}

/// With no PTX, anything may be there.
bool may_have(const Report& build, std::string_view first, std::string_view second = "") {
  const Listing* ptx = build.stage("ptx");
  return ptx == nullptr || std::ranges::any_of(ptx->lines, [&](const ListingLine& line) {
           return contains(line.text, first) && contains(line.text, second);
         });
}

}  // namespace

std::vector<std::string> arithmetic_metrics(const Report& build, const profiler::cupti::Chip& chip) {
  std::vector<std::string> metrics;
  // The assembler may do fp8 products in f16.
  const std::map<std::string_view, bool> wanted{
      {"f16", may_have(build, "mma.", ".sync") || may_have(build, "mma.", "::")},
      {"tf32", may_have(build, "mma", "tf32")},
      {"f8", may_have(build, "mma", "m3") || may_have(build, "mma", "m2")},
      {"i8", may_have(build, "mma", "s32") || may_have(build, "mma", "i8")},
      {"", false}};
  for (const auto& [name, kind] : chip.metrics) {
    if (name.starts_with(kTensorPrefix) && wanted.at(unit_of(name))) metrics.push_back(name + ".sum");
  }
  if (!metrics.empty() && build.stage("ptx") != nullptr) return metrics;
  for (const char* operation : {"fadd", "fmul", "ffma", "dadd", "dmul", "dfma"}) {
    const std::string name = fmt::format("{}{}_pred_on", kScalarPrefix, operation);
    if (chip.metrics.contains(name) && (operation[0] == 'f' || may_have(build, ".f64")))
      metrics.push_back(name + ".sum");
  }
  return metrics;
}

std::optional<Work> work_from_counters(const Profile& profile, const std::vector<std::string>& arithmetic) {
  const std::optional<double> read = figure(profile, "dram_read");
  const std::optional<double> written = figure(profile, "dram_written");
  if (!read || !written || arithmetic.empty()) return std::nullopt;
  std::map<std::string_view, double> by_unit;
  for (const std::string& metric : arithmetic) {
    const std::optional<double> count = profile.counter(metric);
    if (!count) return std::nullopt;
    by_unit[unit_of(metric)] += (contains(metric, "fma_") ? 2 : 1) * *count;
  }
  Work work{"counters", "f32", 0, *read + *written};
  for (const auto& [unit, operations] : by_unit) {
    if (operations > work.operations) work = {"counters", std::string(unit), operations, work.bytes};
  }
  return work;
}

}  // namespace tilescope::jobs
