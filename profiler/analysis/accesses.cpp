#include "profiler/analysis/accesses.h"

#include <algorithm>
#include <map>

#include "core/diff/sass_access.h"
#include "profiler/analysis/places.h"

namespace tilescope::profiler {
namespace {

constexpr int kSectorBytes = 32;
constexpr int kBanks = 32;
constexpr int kBankBytes = 4;

/// The distinct units of `unit` bytes in which some lanes' addresses lie.
std::vector<uint64_t> units_of(const WarpAccess& access, int unit, int first_lane = 0, int lanes = kLanes) {
  std::vector<uint64_t> units;
  for (int lane = first_lane; lane < first_lane + lanes; ++lane) {
    if (has_lane(access.lanes, lane)) units.push_back(access.addresses[lane] / unit);
  }
  std::ranges::sort(units);
  units.erase(std::unique(units.begin(), units.end()), units.end());
  return units;
}

/// The sums behind one Access's averages.
class Tally {
 public:
  void add(const WarpAccess& seen, int bytes, Access& access) {
    if (seen.is_shared) {
      conflicts_ += bank_conflicts(seen, bytes);
      access.facts.bank_conflicts = conflicts_ / ++shared_turns_;
      return;
    }
    const SectorCount count = count_sectors(seen, bytes);
    sectors_.touched += count.touched;
    sectors_.fewest += count.fewest;
    ++global_turns_;
    for (const uint64_t unit : units_of(seen, bytes)) used_.push_back(unit * bytes);
    access.facts.sectors = sectors_.touched / global_turns_;
    access.facts.ideal_sectors = sectors_.fewest / global_turns_;
    access.unaligned_by |= seen.unaligned_by;
    access.starts_unaligned |= has_lane(seen.lanes, 0) && seen.addresses[0] % 16 != 0;
    for (int lane = 1; lane < kLanes; ++lane) {
      if (!has_lane(seen.lanes, lane) || !has_lane(seen.lanes, lane - 1)) continue;
      const int64_t stride = seen.addresses[lane] - seen.addresses[lane - 1];
      if (const int times = ++strides_[stride]; !access.lane_stride || times > strides_[*access.lane_stride]) {
        access.lane_stride = stride;
      }
    }
  }

  std::optional<double> density(int bytes) {
    if (used_.empty()) return std::nullopt;
    std::ranges::sort(used_);
    double used = bytes;
    double touched = kSectorBytes;
    for (size_t i = 1; i < used_.size(); ++i) {
      if (used_[i] != used_[i - 1]) used += bytes;
      if (used_[i] / kSectorBytes != used_[i - 1] / kSectorBytes) touched += kSectorBytes;
    }
    return used / touched;
  }

 private:
  SectorCount sectors_;
  std::vector<uint64_t> used_;
  double global_turns_ = 0;
  double conflicts_ = 0;
  double shared_turns_ = 0;
  std::map<int64_t, int> strides_;
};

std::vector<const WarpAccess*> turns_of(const WarpTrace& trace, const SassStep& step, const diff::SassAccess& kind) {
  const auto seen = trace.find(step.line->ptx_line.value_or(0));
  if (seen == trace.end() || kind.bits == 0) return {};
  std::vector<const WarpAccess*> turns;
  for (const WarpAccess& turn : seen->second) {
    if (kind.kind.find(turn.is_shared ? "shared" : "global") != std::string_view::npos) turns.push_back(&turn);
  }
  return turns;
}

/// ptxas makes loads, stores and an atomic of the statements that write a tensor map. They move none of the data.
bool writes_tensor_map(const Listing* ptx, const SassStep& step) {
  const int line = step.line->ptx_line.value_or(0);
  return ptx != nullptr && line >= 1 && line <= ptx->lines.size() &&
         ptx->lines[line - 1].text.find("tensormap.") != std::string::npos;
}

}  // namespace

SectorCount count_sectors(const WarpAccess& access, int bytes) {
  // An access is aligned to its size, so none straddles two sectors.
  const int used = units_of(access, bytes).size() * bytes;
  return {static_cast<int>(units_of(access, kSectorBytes).size()), (used + kSectorBytes - 1) / kSectorBytes};
}

double bank_conflicts(const WarpAccess& access, int bytes) {
  // Wide accesses are served a half or a quarter of the warp at a time, and only lanes of one part can conflict.
  const int unit = std::max(bytes, kBankBytes);
  const int lanes = kBanks * kBankBytes / unit;
  double passes = 0;
  int parts = 0;
  for (int first = 0; first < kLanes; first += lanes) {
    std::array<int, kBanks> loads{};
    for (const uint64_t place : units_of(access, unit, first, lanes)) ++loads[place % lanes];
    passes += std::ranges::max(loads);
    parts += std::ranges::max(loads) > 0 ? 1 : 0;
  }
  return passes / parts;
}

std::vector<Access> find_accesses(const Report& build, const SassProgram& program) {
  const WarpTrace trace = trace_warps(build);
  // One place may read several tensors, and instructions with unknown addresses must not borrow the others' figures.
  using Key = std::tuple<std::tuple<std::string, int, int>, std::string_view, int, bool, std::string>;
  std::map<Key, std::pair<Access, Tally>> groups;
  for (int index = 0; index < program.steps.size(); ++index) {
    const SassStep& step = program.steps[index];
    if (step.kind != diff::InstructionClass::GlobalMemory && step.kind != diff::InstructionClass::SharedMemory)
      continue;
    const std::optional<diff::SassAccess> kind = diff::sass_access(step.instruction.opcode);
    if (!kind || step.does_nothing() || (kind->bits > 0 && writes_tensor_map(build.stage("ptx"), step))) continue;
    const std::vector<const WarpAccess*> turns = turns_of(trace, step, *kind);
    const auto global = std::ranges::find(turns, false, &WarpAccess::is_shared);
    const std::string tensor = global == turns.end() ? "" : (*global)->tensor;
    const SourcePosition place = place_of(build, *step.line);

    auto& [access, tally] = groups[{key_of(place), kind->kind, -kind->bits, turns.empty(), tensor}];
    if (access.steps.empty()) access.facts = {place, std::string(kind->kind), tensor, kind->bits};
    ++access.facts.instructions;
    access.facts.in_loop |= step.depth > 0;
    access.steps.push_back(index);
    access.weight += step.weight();
    for (const WarpAccess* turn : turns) tally.add(*turn, kind->bits / 8, access);
  }
  std::vector<Access> accesses;
  for (auto& [key, group] : groups) {
    auto& [access, tally] = group;
    access.density = tally.density(access.facts.bits / 8);
    accesses.push_back(std::move(access));
  }
  return accesses;
}

}  // namespace tilescope::profiler
