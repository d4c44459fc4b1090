#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "profiler/advice/rules.h"
#include "profiler/analysis/places.h"

namespace tilescope::profiler {
namespace {

constexpr double kShortestMicroseconds = 10;  // Below this, most of the time is the launch's own.
constexpr double kLeastBytesOfBlock = 64 * 1024;
constexpr double kLeastIdleShare = 0.25;

/// Where the kernel first asks which block it is, or else its first line.
SourcePosition grid_position(const Report& build) {
  SourcePosition start;
  for (const auto& [stage, mark] : {std::pair{"tile", "program_id"},
                                    {"ttir", "get_program_id"},
                                    {"tileir", "get_tile_block_id"},
                                    {"sass", "SR_CTAID"}}) {
    const Listing* listing = build.stage(stage);
    if (listing == nullptr) continue;
    for (const ListingLine& line : listing->lines) {
      if (line.source.line == 0) continue;
      if (line.text.find(mark) != std::string::npos) return place_of(build, line);
      if (start.line == 0) start = place_of(build, line);
    }
  }
  return start;
}

/// Whether the grid is the author's, and its blocks run long enough for their number to matter.
bool can_judge(const Subject& subject) {
  const std::optional<Occupancy>& occupancy = subject.occupancy();
  if (!occupancy || occupancy->blocks == 0 || occupancy->grid_blocks == 0 || subject.multiprocessors().value_or(0) < 1)
    return false;
  if (std::ranges::count(subject.build.guesses, "grid", &Guess::name) > 0) return false;
  const std::optional<Timing>& timing = subject.profile().timing;
  return timing ? timing->median_us >= kShortestMicroseconds
                : subject.tensor_bytes() / occupancy->grid_blocks >= kLeastBytesOfBlock;
}

std::string gpu_text(const Subject& subject) {
  return fmt::format("{} SMs{}", *subject.multiprocessors(),
                     subject.occupancy()->multiprocessors ? "" : " (assumed, with no GPU to ask)");
}

}  // namespace

void find_partial_wave(const Subject& subject, Findings& findings) {
  if (!can_judge(subject)) return;
  const Occupancy& occupancy = *subject.occupancy();
  const int64_t wave = int64_t{occupancy.blocks} * *subject.multiprocessors();
  // Blocks that have an SM to themselves speed up, so what is surely lost is the SMs' uneven share of blocks.
  const double mean = static_cast<double>(occupancy.grid_blocks) / *subject.multiprocessors();
  const double idle = 1 - mean / std::ceil(mean);
  if (occupancy.grid_blocks <= wave || idle < kLeastIdleShare) return;
  const std::string aim =
      fmt::format("so that there are at most {} blocks, or many times more", occupancy.grid_blocks / wave * wave);
  findings.push_back(
      {{"partial-wave", grid_position(subject.build), "the last wave of blocks leaves most of the GPU idle",
        fmt::format("{} hold {} blocks at once, so the last wave has {} of the grid's {}; with equal blocks, SMs idle "
                    "for {} of the time",
                    gpu_text(subject), wave, occupancy.grid_blocks % wave, occupancy.grid_blocks, percent(idle)),
        subject.in_own_terms(
            {"change the block sizes " + aim, "change the tile shape " + aim, "change the work of a block " + aim})},
       idle});
}

void find_small_grid(const Subject& subject, Findings& findings) {
  if (!can_judge(subject)) return;
  const int64_t blocks = subject.occupancy()->grid_blocks;
  const double idle = 1 - static_cast<double>(blocks) / *subject.multiprocessors();
  if (idle < 0.5) return;
  const std::string aim = fmt::format(", to get at least {} blocks", *subject.multiprocessors());
  findings.push_back(
      {{"small-grid", grid_position(subject.build), "the grid is too small to fill the GPU",
        fmt::format("it has {} block{} for {}, so {} of them have no work", blocks, blocks == 1 ? "" : "s",
                    gpu_text(subject), percent(idle)),
        subject.in_own_terms(
            {"use smaller blocks, or split a reduction over another tl.program_id and add up the parts" + aim,
             "use smaller tiles, or split a reduction over another ct.bid and add up the parts" + aim,
             "give each block less work, or split a reduction over blocks and add up the parts" + aim})},
       idle});
}

}  // namespace tilescope::profiler
