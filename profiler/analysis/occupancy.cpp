#include "profiler/analysis/occupancy.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/text.h"

namespace tilescope::profiler {
namespace {

constexpr int kWarpSize = 32;
constexpr int kPartitions = 4;          // A warp's registers all lie in one quarter of the SM.
constexpr int kRegistersPerLane = 512;  // In one partition.
constexpr int kRegisterUnit = 8;
constexpr int kFewestRegisters = 24;  // ptxas accepts no lower limit.
constexpr int kSharedUnit = 128;
constexpr int kReservedSharedBytes = 1024;

struct Multiprocessor {
  int sm;
  int warps;
  int blocks;
  int shared_kib;
};

constexpr std::array<Multiprocessor, 10> kMultiprocessors{{
    {80, 64, 32, 164},
    {86, 48, 16, 100},
    {87, 48, 16, 164},
    {89, 48, 24, 100},
    {90, 64, 32, 228},
    {100, 64, 32, 228},
    {103, 64, 32, 228},
    {110, 48, 24, 228},
    {120, 48, 24, 100},
    {121, 48, 24, 100},
}};

int64_t divide_up(int64_t value, int64_t unit) { return (value + unit - 1) / unit; }

/// What `resource` must shrink to for `blocks` to fit, or "" if it cannot.
std::string shrunk(const Multiprocessor& chip, const BlockNeeds& needs, std::string_view resource, int blocks) {
  const int64_t warps = divide_up(needs.threads, kWarpSize);
  if (resource == "registers") {
    const int most = kRegistersPerLane / divide_up(blocks * warps, kPartitions) / kRegisterUnit * kRegisterUnit;
    return most < kFewestRegisters ? "" : fmt::format("at most {} registers, from {}", most, needs.registers);
  }
  if (resource == "shared memory") {
    const int most = chip.shared_kib * 1024 / blocks / kSharedUnit * kSharedUnit - kReservedSharedBytes;
    return fmt::format("at most {} bytes of shared memory, from {}", most, needs.shared_bytes);
  }
  return "";
}

}  // namespace

std::optional<Occupancy> occupancy_of(int sm, const BlockNeeds& needs) {
  const auto* chip = std::ranges::find(kMultiprocessors, sm, &Multiprocessor::sm);
  if (chip == kMultiprocessors.end() || needs.threads <= 0) return std::nullopt;
  const int warps = divide_up(needs.threads, kWarpSize);
  const int64_t registers = divide_up(std::max(needs.registers, 1), kRegisterUnit) * kRegisterUnit;
  const int64_t shared =
      divide_up(std::max<int64_t>(needs.shared_bytes, 0) + kReservedSharedBytes, kSharedUnit) * kSharedUnit;

  Occupancy occupancy{.threads = needs.threads, .most_warps = chip->warps};
  occupancy.limits = {{"registers", static_cast<int>(kRegistersPerLane / registers * kPartitions / warps)},
                      {"shared memory", static_cast<int>(chip->shared_kib * 1024 / shared)},
                      {"warps", chip->warps / warps},
                      {"blocks", chip->blocks}};
  occupancy.blocks = std::ranges::min(occupancy.limits, {}, &OccupancyLimit::blocks).blocks;
  occupancy.warps = occupancy.blocks * warps;

  std::vector<std::string> limiters;
  std::vector<std::string> changes;
  for (const OccupancyLimit& limit : occupancy.limits) {
    if (limit.blocks != occupancy.blocks) continue;
    limiters.push_back(limit.resource);
    changes.push_back(shrunk(*chip, needs, limit.resource, occupancy.blocks + 1));
  }
  occupancy.limiter = join(limiters, " and ");
  if (std::ranges::count(changes, "") == 0) occupancy.one_more_block = join(changes, ", and ");
  return occupancy;
}

std::optional<Occupancy> occupancy_of(const Report& build) {
  if (!build.binary || !build.resources) return std::nullopt;
  // `threads` is the real block even where `block` is the single thread that cuTile's launches name.
  std::optional<Occupancy> occupancy =
      occupancy_of(sm_of(build), {build.binary->threads, build.resources->registers, build.resources->shared_bytes});
  if (!occupancy || !build.launch) return occupancy;
  double blocks = 1;
  for (int axis = 0; axis < 3; ++axis)
    blocks *= static_cast<double>(build.launch->grid[axis]) * build.binary->cluster[axis];
  occupancy->grid_blocks = static_cast<int64_t>(std::clamp(blocks, 0.0, 0x1p62));
  return occupancy;
}

int sm_of(const Report& build) {
  const std::string& arch = build.binary ? build.binary->arch : build.arch;
  int sm = 0;
  if (arch.starts_with("sm_")) std::from_chars(arch.data() + 3, arch.data() + arch.size(), sm);
  return sm;
}

}  // namespace tilescope::profiler
