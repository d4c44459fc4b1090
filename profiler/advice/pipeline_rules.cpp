#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/profile/figures.h"
#include "core/report_text.h"
#include "core/text.h"
#include "profiler/advice/rules.h"
#include "profiler/analysis/occupancy.h"
#include "profiler/analysis/places.h"
#include "profiler/analysis/shared_buffers.h"
#include "profiler/analysis/tile_text.h"

namespace tilescope::profiler {
namespace {

constexpr int kUsualStages = 3;
constexpr double kBusyTensorPercent = 60;
constexpr double kLeastWaiting = 0.2;
constexpr int kPartitions = 4;  // Each has its own tensor core, and needs a second warp to cover the first one's waits.

/// What one turn of a loop fetches from global memory, in bits for each thread.
struct Fetches {
  int waited_for = 0;
  int narrow = 0;  ///< The part of those that is too narrow for an asynchronous copy.
  int ahead = 0;
  bool has_bulk_copy = false;
};

/// Whether a loop of the `layout` stage hands what is loaded at `place` straight on to its next turn.
bool is_loaded_a_turn_ahead(const Report& build, const SourcePosition& place) {
  const Listing* layout = build.stage("layout");
  if (layout == nullptr) return false;
  std::set<std::string_view> loaded;
  for (const ListingLine& line : layout->lines) {
    const std::string_view text = trim(line.text);
    if (op_name(text) == "load" && place_of(build, line) == place) loaded.insert(text.substr(0, text.find(' ')));
    if (op_name(text) != "yield") continue;
    for (std::string_view rest = text_after(text, " "); !rest.empty(); rest = text_after(rest, ", ")) {
      // A branch may yield a load too, but that has no twin for the first turn.
      if (loaded.size() > 1 && loaded.contains(rest.substr(0, rest.find(',')))) return true;
    }
  }
  return false;
}

Fetches fetches_of(const Subject& subject, const SassLoop& loop) {
  Fetches fetches;
  for (const Access& access : subject.accesses) {
    const AccessFacts& facts = access.facts;
    const int count =
        std::ranges::count_if(access.steps, [&](int index) { return std::ranges::binary_search(loop.steps, index); });
    if (count > 0 && facts.kind == "global load" && is_loaded_a_turn_ahead(subject.build, facts.position)) {
      fetches.ahead += count * facts.bits;
    } else if (facts.kind == "global load") {
      fetches.waited_for += count * facts.bits;
      fetches.narrow += facts.bits < 32 ? count * facts.bits : 0;
    } else if (facts.kind == "global to shared") {
      fetches.ahead += count * facts.bits;
      fetches.has_bulk_copy |= count > 0 && facts.bits == 0;
    }
  }
  return fetches;
}

/// The loops that hold tensor-core instructions outside any inner loop.
std::vector<const SassLoop*> dot_loops(const SassProgram& program) {
  std::vector<const SassLoop*> loops;
  for (const SassLoop& loop : program.loops) {
    const auto is_own_dot = [&](int index) {
      return program.steps[index].kind == diff::InstructionClass::Tensor &&
             program.steps[index].depth == loop.depth + 1;
    };
    if (std::ranges::any_of(loop.steps, is_own_dot)) loops.push_back(&loop);
  }
  return loops;
}

SourcePosition position_of(const Subject& subject, const SassLoop& loop) {
  return place_of(subject.build, *subject.program.steps[loop.latch].line);
}

/// The build's deepest pipeline.
struct Pipeline {
  int stages = 0;
  int64_t stage_bytes = 0;
  SourcePosition position;
};

Pipeline pipeline_of(const Report& build) {
  Pipeline pipeline;
  const std::vector<StagedBuffer> buffers = find_shared_buffers(build);
  for (const StagedBuffer& found : buffers) {
    if (found.stages > pipeline.stages) pipeline = {found.stages, 0, found.buffer.position};
    if (found.stages > 0 && found.stages == pipeline.stages) pipeline.stage_bytes += found.buffer.bytes / found.stages;
  }
  // Loops that follow each other use the same bytes.
  if (pipeline.stages > 0)
    pipeline.stage_bytes = std::min<int64_t>(pipeline.stage_bytes, build.resources->shared_bytes / pipeline.stages);
  return pipeline;
}

/// What an SM would hold with another number of stages. Buffers outside the pipeline may share its bytes, and keep
/// theirs.
int blocks_with(const Subject& subject, const Pipeline& pipeline, int stages) {
  const Report& build = subject.build;
  int64_t bytes = build.resources->shared_bytes + (stages - pipeline.stages) * pipeline.stage_bytes;
  for (const StagedBuffer& found : find_shared_buffers(build)) {
    if (found.stages == 0) bytes = std::max(bytes, found.buffer.bytes);
  }
  const std::optional<Occupancy> occupancy =
      occupancy_of(sm_of(build), {build.binary->threads, build.resources->registers, bytes});
  return occupancy ? occupancy->blocks : 0;
}

bool can_judge(const Subject& subject) {
  const Report& build = subject.build;
  return subject.occupancy() && build.resources && build.binary && build.launch &&
         !subject.reaches("tensor", kBusyTensorPercent);
}

std::string tensor_activity(const Subject& subject) {
  const std::optional<double> busy = figure(subject.profile(), "tensor");
  return busy ? fmt::format("; the tensor cores are at {:.0f}% of their peak", *busy) : "";
}

std::string pipelining(const Subject& subject) {
  const int stages = subject.build.launch->options.num_stages;
  const std::string conditions =
      "a load runs ahead only in an innermost `for` loop with a constant step, if it feeds the dot directly, is masked "
      "with zeros if at all, and has an address that depends on no other load in the loop";
  return subject.in_own_terms({stages < 2 ? fmt::format("raise num_stages from {} to {}", stages, kUsualStages)
                                          : conditions + "; check the loop's own num_stages too",
                               "fetch the operands with ct.load in a `for` loop, and pass them straight to ct.mma",
                               "fetch the next turn's tiles into a second __shared__ buffer with cuda::memcpy_async "
                               "while this turn multiplies"});
}

}  // namespace

void find_shallow_pipelines(const Subject& subject, Findings& findings) {
  if (!can_judge(subject)) return;
  for (const SassLoop* loop : dot_loops(subject.program)) {
    const Fetches fetches = fetches_of(subject, *loop);
    const std::optional<double> waiting = subject.stalls_for("long_scoreboard", loop->steps);
    // Loads that are too narrow get their own advice, and more stages would not help them.
    if (2 * fetches.narrow > fetches.waited_for || waiting.value_or(1) < kLeastWaiting) continue;
    const std::string measured = waiting ? fmt::format("; {} of the samples wait for global memory in it{}",
                                                       percent(*waiting), tensor_activity(subject))
                                         : "";
    Advice advice{"shallow-pipeline", position_of(subject, *loop)};
    // A thread-level kernel may prefetch into registers, which looks the same until it is measured.
    if (!fetches.has_bulk_copy && fetches.waited_for > fetches.ahead && (waiting || subject.is_tile_language())) {
      advice.problem = "each turn of this loop waits for its own loads";
      advice.evidence = fmt::format("a thread loads {} bytes in each turn, and copies {} ahead of time{}",
                                    fetches.waited_for / 8, fetches.ahead / 8, measured);
      advice.change = pipelining(subject);
    } else if (waiting && (fetches.ahead > 0 || fetches.has_bulk_copy)) {
      const Pipeline pipeline = pipeline_of(subject.build);
      if (pipeline.stages != 2 || blocks_with(subject, pipeline, kUsualStages) == 0) continue;
      advice.problem = "this loop's loads start too late";
      advice.evidence = fmt::format("it has 2 stages of {}{}", bytes_text(pipeline.stage_bytes), measured);
      advice.change =
          fmt::format("raise num_stages to {}", std::max(kUsualStages, subject.build.launch->options.num_stages + 1));
    } else {
      continue;
    }
    findings.push_back({std::move(advice), waiting.value_or(subject.share_of_code(loop->steps) / 2)});
  }
}

void find_deep_pipeline(const Subject& subject, Findings& findings) {
  if (!can_judge(subject)) return;
  const Occupancy& occupancy = *subject.occupancy();
  const Pipeline pipeline = pipeline_of(subject.build);
  if (pipeline.stages <= kUsualStages || occupancy.warps >= 2 * kPartitions) return;
  // Room for more blocks is no use to a grid that has no more.
  const std::optional<int> multiprocessors = subject.multiprocessors();
  if (multiprocessors && occupancy.grid_blocks <= int64_t{occupancy.blocks} * *multiprocessors) return;
  const int blocks = blocks_with(subject, pipeline, kUsualStages);
  if (blocks <= occupancy.blocks) return;

  const std::vector<const SassLoop*> loops = dot_loops(subject.program);
  findings.push_back(
      {{"deep-pipeline", loops.empty() ? pipeline.position : position_of(subject, *loops.front()),
        "this loop's stages take so much shared memory that too few warps fit on an SM",
        fmt::format("with {} stages of {}, an SM holds {} of {} warps; with {} it would hold {}{}", pipeline.stages,
                    bytes_text(pipeline.stage_bytes), occupancy.warps, occupancy.most_warps, kUsualStages,
                    blocks * occupancy.threads / 32, tensor_activity(subject)),
        fmt::format("lower num_stages to {}", kUsualStages)},
       (1 - static_cast<double>(occupancy.blocks) / blocks) / 2});
}

}  // namespace tilescope::profiler
