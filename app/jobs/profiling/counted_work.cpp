#include "app/jobs/profiling/counted_work.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/toolchain/scan.h"
#include "core/profile/figures.h"

namespace tilescope::jobs {
namespace {

using toolchain::contains;

constexpr std::string_view kTensorPrefix = "sm__ops_path_tensor_src_";
constexpr std::string_view kScalarPrefix = "smsp__sass_thread_inst_executed_op_";

struct TensorFormat {
  std::string_view name;  ///< In a metric's name.
  std::string_view unit;  ///< The Peak that it counts towards.
};

/// Empty for any other metric.
TensorFormat tensor_format_of(std::string_view metric) {
  constexpr std::array<TensorFormat, 5> kFormats{
      {{"fp16", "f16"}, {"bf16", "f16"}, {"tf32", "tf32"}, {"fp8", "f8"}, {"int8", "i8"}}};
  // These count a part of what another does.
  if (!metric.starts_with(kTensorPrefix) || contains(metric, "sparsity") || contains(metric, "realtime")) return {};
  for (const TensorFormat& format : kFormats) {
    if (contains(metric.substr(0, metric.find("_dst_")), format.name)) return format;
  }
  return {};
}

std::string_view unit_of(std::string_view metric) {
  if (!metric.starts_with(kScalarPrefix)) return tensor_format_of(metric).unit;
  return metric[kScalarPrefix.size()] == 'd' ? "f64" : "f32";
}

/// With no PTX, anything may be there.
bool may_have(const Listing* ptx, std::string_view first, std::string_view second = "") {
  return ptx == nullptr || std::ranges::any_of(ptx->lines, [&](const ListingLine& line) {
           return contains(line.text, first) && contains(line.text, second);
         });
}

}  // namespace

std::vector<std::string> arithmetic_metrics(const Listing* ptx, const profiler::cupti::Chip& chip) {
  std::vector<std::string> metrics;
  const auto has_mma = [&](std::string_view type) { return may_have(ptx, "mma", type); };
  const bool has_fp8 = has_mma(".e4m3") || has_mma(".e5m2") || has_mma("::f8");
  // The assembler may do fp8 products in f16.
  const std::map<std::string_view, bool> wanted{{"fp16", has_mma(".f16") || has_mma("::f16") || has_fp8},
                                                {"bf16", has_mma(".bf16") || has_mma("::f16")},
                                                {"tf32", has_mma("tf32")},
                                                {"fp8", has_fp8},
                                                {"int8", has_mma(".s32") || has_mma("::i8")},
                                                {"", false}};
  for (const auto& [name, kind] : chip.metrics) {
    if (wanted.at(tensor_format_of(name).name)) metrics.push_back(name + ".sum");
  }
  if (!metrics.empty() && ptx != nullptr) return metrics;
  for (const char* operation : {"fadd", "fmul", "ffma", "dadd", "dmul", "dfma"}) {
    const std::string name = fmt::format("{}{}_pred_on", kScalarPrefix, operation);
    if (chip.metrics.contains(name) && (operation[0] == 'f' || may_have(ptx, ".f64"))) metrics.push_back(name + ".sum");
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
