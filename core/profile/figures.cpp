#include "core/profile/figures.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/profile/profile.h"

namespace tilescope {
namespace {

/// The names that chips have for one metric.
using Names = std::vector<std::string>;

/// `scale` times the sum of the terms, over the divisor if there is one.
struct Recipe {
  std::string key;
  std::string label;
  std::string unit;
  std::vector<Names> terms;
  Names divisor;
  double scale = 1;
};

Recipe throughput(std::string key, std::string label, Names names) {
  for (std::string& name : names) name += ".avg.pct_of_peak_sustained_elapsed";
  return {std::move(key), std::move(label), "%", {std::move(names)}};
}

Recipe sectors_per_request(std::string key, std::string label, std::string_view operation) {
  return {std::move(key),
          std::move(label),
          "",
          {{fmt::format("l1tex__t_sectors_pipe_lsu_mem_global_op_{}.sum", operation)}},
          {fmt::format("l1tex__t_requests_pipe_lsu_mem_global_op_{}.sum", operation)}};
}

const std::vector<Recipe>& recipes() {
  constexpr double kSectorBytes = 32;
  static const std::vector<Recipe> all{
      throughput("sm", "SM throughput", {"sm__throughput"}),
      throughput("tensor", "tensor pipes busy", {"sm__pipe_tensor_cycles_active"}),
      throughput("dram", "DRAM throughput", {"dram__throughput", "gpu__dram_throughput"}),
      throughput("l2", "L2 throughput", {"lts__throughput"}),
      throughput("l1", "L1 throughput", {"l1tex__throughput"}),
      {"issue", "issue slots used", "%", {{"smsp__issue_active.avg.pct_of_peak_sustained_active"}}},
      {"occupancy", "achieved occupancy", "%", {{"sm__warps_active.avg.pct_of_peak_sustained_active"}}},
      {"dram_read", "read from DRAM", "B", {{"dram__bytes_read.sum", "dram__bytes_op_read.sum"}}},
      {"dram_written", "written to DRAM", "B", {{"dram__bytes_write.sum", "dram__bytes_op_write.sum"}}},
      {"l2_hit_rate", "L2 hit rate", "%", {{"lts__t_sector_hit_rate.pct"}}},
      {"l1_hit_rate", "L1 hit rate", "%", {{"l1tex__t_sector_hit_rate.pct"}}},
      sectors_per_request("load_sectors_per_request", "sectors for each global load", "ld"),
      sectors_per_request("store_sectors_per_request", "sectors for each global store", "st"),
      {"bank_conflicts",
       "shared memory's time lost to bank conflicts",
       "%",
       {{"l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"}},
       {"l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"},
       100},
      {"local_bytes",
       "local memory traffic",
       "B",
       {{"l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum"}, {"l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum"}},
       {},
       kSectorBytes},
      {"instructions", "warp instructions executed", "", {{"smsp__inst_executed.sum"}}},
  };
  return all;
}

std::optional<double> first_of(const Profile& profile, const Names& names) {
  for (const std::string& name : names) {
    if (const std::optional<double> value = profile.counter(name)) return value;
  }
  return std::nullopt;
}

std::optional<double> value_of(const Profile& profile, const Recipe& recipe) {
  double sum = 0;
  for (const Names& term : recipe.terms) {
    const std::optional<double> value = first_of(profile, term);
    if (!value) return std::nullopt;
    sum += *value;
  }
  const std::optional<double> divisor = recipe.divisor.empty() ? 1 : first_of(profile, recipe.divisor);
  if (!divisor || *divisor == 0) return std::nullopt;
  return recipe.scale * sum / *divisor;
}

}  // namespace

std::vector<Figure> figures_of(const Profile& profile) {
  std::vector<Figure> figures;
  if (profile.counters.empty()) return figures;
  for (const Recipe& recipe : recipes()) {
    const bool is_moot = first_of(profile, recipe.divisor) == 0.0;
    figures.push_back({recipe.key, recipe.label, recipe.unit, value_of(profile, recipe), is_moot});
  }
  return figures;
}

std::optional<double> figure(const Profile& profile, std::string_view key) {
  const auto recipe = std::ranges::find(recipes(), key, &Recipe::key);
  return recipe != recipes().end() ? value_of(profile, *recipe) : std::nullopt;
}

std::vector<Names> metrics_of_figures() {
  std::vector<Names> metrics{{"gpu__time_duration.sum"}};
  for (const Recipe& recipe : recipes()) {
    metrics.insert(metrics.end(), recipe.terms.begin(), recipe.terms.end());
    if (!recipe.divisor.empty()) metrics.push_back(recipe.divisor);
  }
  return metrics;
}

std::string_view RooflinePoint::bound() const {
  if (!share_of_bandwidth || (!share_of_arithmetic && intensity > 0)) return "";
  return *share_of_bandwidth >= share_of_arithmetic.value_or(0) ? "memory" : "arithmetic";
}

std::vector<RooflinePoint> roofline_of(const Profile& profile) {
  std::vector<RooflinePoint> points;
  if (!profile.timing || profile.timing->median_us <= 0) return points;
  for (const Work& work : profile.work) {
    if (work.bytes <= 0) continue;
    const double seconds = profile.timing->median_us * 1e-6;
    RooflinePoint point{work.origin, work.unit, work.operations / work.bytes, work.operations / seconds,
                        work.bytes / seconds};
    if (const auto peak = profile.peak(work.unit)) point.share_of_arithmetic = point.operations_per_second / *peak;
    if (const auto peak = profile.peak("dram")) point.share_of_bandwidth = point.bytes_per_second / *peak;
    points.push_back(std::move(point));
  }
  return points;
}

std::string rate_text(double value, std::string_view unit) {
  constexpr std::array<std::string_view, 7> kPrefixes{"", "k", "M", "G", "T", "P", "E"};
  size_t prefix = 0;
  for (; std::abs(value) >= 999.5 && prefix + 1 < kPrefixes.size(); ++prefix) value /= 1000;
  const std::string suffix = fmt::format("{}{}", kPrefixes[prefix], unit);
  return fmt::format("{:.3g}{}{}", value, suffix.empty() ? "" : " ", suffix);
}

}  // namespace tilescope
