#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/profile/figures.h"
#include "core/report_text.h"
#include "profiler/advice/rules.h"
#include "profiler/analysis/places.h"

namespace tilescope::profiler {
namespace {

constexpr int kMostRegisters = 255;
constexpr int kRegistersOfBlock = 65536;
constexpr double kCostOfLocalAccess = 3;  // In ordinary instructions.

std::string cure(const Subject& subject) {
  const Report& build = subject.build;
  const int threads = build.binary->threads;
  // Once a block has all of the SM's registers, more threads only divide them further.
  const bool has_room = 2 * threads * build.resources->registers <= kRegistersOfBlock;
  std::string triton = "use a smaller tile, or walk it in a loop";
  if (const std::optional<int> limit = build.launch->options.maxnreg; limit && *limit < kMostRegisters) {
    triton = fmt::format("raise maxnreg from {}, or {}", *limit, triton);
  } else if (has_room) {
    triton = fmt::format("raise num_warps to {}, or {}", threads / 16, triton);
  }
  return subject.in_own_terms(
      {triton, "use a smaller tile, or walk it in a loop; lower the kernel's occupancy hint if it has one",
       build.resources->registers < kMostRegisters
           ? "loosen __launch_bounds__ or -maxrregcount, or keep fewer values in each thread"
           : "keep fewer values in each thread: unroll less, or spread the work over more threads"});
}

/// What a loop carries has the loop's own line. If the loop has a single dot, most of that is the dot's sum.
SourcePosition place_to_blame(const Subject& subject, int index) {
  const auto place_of_step = [&](int step) { return place_of(subject.build, *subject.program.steps[step].line); };
  SourcePosition place = place_of_step(index);
  for (const SassLoop& loop : subject.program.loops) {
    if (!std::ranges::binary_search(loop.steps, index) || place_of_step(loop.latch) != place) continue;
    std::set<std::tuple<std::string, int, int>> dots;
    for (const int step : loop.steps) {
      if (subject.program.steps[step].kind == diff::InstructionClass::Tensor) dots.insert(key_of(place_of_step(step)));
    }
    if (dots.size() == 1) return std::make_from_tuple<SourcePosition>(*dots.begin());
  }
  return place;
}

}  // namespace

void find_spills(const Subject& subject, Findings& findings) {
  const Report& build = subject.build;
  if (!build.resources || !build.binary || !build.launch) return;
  const bool is_array = build.resources->spill_bytes == 0;
  bool loads_in_loop = false;
  std::vector<int> steps;
  std::map<std::pair<std::string, int>, double> weights;
  int in_loops = 0;
  for (int index = 0; index < subject.program.steps.size(); ++index) {
    const SassStep& step = subject.program.steps[index];
    if (step.kind != diff::InstructionClass::LocalMemory) continue;
    const SourcePosition place = place_to_blame(subject, index);
    steps.push_back(index);
    weights[{place.file, place.line}] += step.weight();
    in_loops += step.depth > 0 ? 1 : 0;
    loads_in_loop |= step.depth > 0 && step.instruction.opcode.base() == "LDL";
  }
  // The slow path of a sine, which hardly ever runs, fills an array in a loop and reads it afterwards.
  if (steps.empty() || (is_array && (!loads_in_loop || subject.is_tile_language()))) return;

  const auto& [file, line] =
      std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; })->first;
  std::string evidence = is_array ? "ptxas spilled nothing, so it is an array with an index that is not constant"
                                  : fmt::format("each thread has {} registers and spills {}",
                                                build.resources->registers, bytes_text(build.resources->spill_bytes));
  evidence += fmt::format(", with {} loads and stores, {} of them in loops", steps.size(), in_loops);
  if (const std::optional<double> bytes = figure(subject.profile(), "local_bytes")) {
    evidence += fmt::format("; they move {}", bytes_text(*bytes));
  }
  const std::optional<double> stalls = subject.stalls_caused_by(steps);
  if (stalls) evidence += fmt::format("; {} of the samples wait at them or for them", percent(*stalls));
  findings.push_back(
      {{"spills",
        {file, line},
        is_array ? "an array lives in local memory, and is used most of all here"
                 : "values that do not fit in registers go through local memory, most of all here",
        evidence,
        is_array ? "index it only by constants and unrolled counters, or keep it in shared memory" : cure(subject)},
       stalls.value_or(std::min(kCostOfLocalAccess * subject.share_of_code(steps), 1.0))});
}

}  // namespace tilescope::profiler
