#include "app/jobs/tuning/builds.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "app/jobs/compile.h"
#include "app/jobs/saved_report.h"
#include "compiler/cache/cache.h"
#include "core/launch_text.h"
#include "core/report_json.h"
#include "core/target.h"

namespace tilescope::jobs {
namespace {

constexpr int64_t kMostRegisters = 255;
constexpr int kFirstWithTensorMemory = 100;

/// The registers of each thread that the largest dot's result takes; 0 if there is none, or that is not known.
int64_t accumulator_registers(const Report& build) {
  const std::optional<ir::Kernel> kernel = tile_ir_of(build, build.source_file);
  if (!kernel || !build.launch || build.launch->language != Language::Triton) return 0;
  int64_t bytes = 0;
  ir::walk(kernel->body, [&](const ir::Op& op) {
    if (op.opcode != ir::Opcode::Dot) return;
    const ir::Type& type = kernel->type(op.result());
    bytes = std::max(bytes, type.element_count() * type.element_bytes());
  });
  const CompileOptions& options = build.launch->options;
  return bytes / 4 / (int64_t{32} * options.num_warps * options.num_ctas);
}

std::optional<Report> refuse_spilling_dot(JobRequest request, const Report& sketch, WarmWorker& worker) {
  const int64_t own = accumulator_registers(sketch);
  if (own == 0 || own > kMostRegisters || parse_target(sketch.arch).sm >= kFirstWithTensorMemory) return std::nullopt;
  request.toolchain = "embedded";
  request.last_stage = "tile";
  const Report read = worker.compile(request, 0);
  const int64_t needed = accumulator_registers(read);
  // Warp specialisation adds warps to those of the launch.
  const auto is_specialised = [](const SourceText& source) {
    return source.text.find("warp_specialize") != std::string::npos ||
           source.text.find("num_consumer_groups") != std::string::npos;
  };
  if (needed <= kMostRegisters || std::ranges::any_of(read.sources, is_specialised)) return std::nullopt;
  Report refusal;
  refusal.fail(InputError("registers", fmt::format("a dot's result alone needs {} registers in each thread, of {}",
                                                   needed, kMostRegisters)));
  return refusal;
}

}  // namespace

Report sketch_launch(JobRequest request, std::optional<int> gpu_sm) {
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  request.kind = JobKind::Tune;
  request.device.clear();
  Report sketch;
  try {
    build(request, {"tile", gpu_sm}, sketch, {});
  } catch (const Failure& failure) {
    sketch.fail(failure);
  }
  if (sketch.model) {
    sketch.stages = {std::move(sketch.model->tile)};
    sketch.abi = std::move(sketch.model->abi);
    sketch.model.reset();
  }
  return sketch;
}

void pin_guesses(const Report& sketch, JobRequest& request) {
  if (!sketch.launch_file.empty()) return;
  for (const Guess& guess : sketch.guesses) {
    if (std::ranges::count(sketch.abi, guess.name, &AbiParameter::name) == 0) continue;
    request.sets.push_back(guess.name + "=" + as_setting(guess.value));
  }
}

Report build_candidate(const JobRequest& request, const Report& sketch, WarmWorker& worker) {
  try {
    if (std::optional<Report> refusal = refuse_spilling_dot(request, sketch, worker)) return std::move(*refusal);
    Report built = worker.compile(request, 0);
    // With no tile IR, the checks of a run read the PTX.
    const std::string_view kept = built.model || built.stage("tile") != nullptr ? "tile" : "ptx";
    std::erase_if(built.stages, [&](const Listing& stage) { return stage.name != kept; });
    return built;
  } catch (const Failure& failure) {
    Report failed;
    failed.fail(failure);
    return failed;
  }
}

std::string code_of(const Report& build, bool is_for_gpu) {
  const std::array<int64_t, 3>& grid = build.launch->grid;
  std::string launch = fmt::format("{} {} {} {}", grid[0], grid[1], grid[2], to_json(source_abi(build)));
  for (const NamedTensor& tensor : tensors_of(*build.launch)) launch += spell({tensor.spec});
  const Listing* tile = build.model ? &build.model->tile : build.stage("tile");
  // On the CPU, a model of another toolchain's code proves less than the same tile IR as the code itself.
  const std::string machine = is_for_gpu ? to_json(*build.binary) + to_json(build.abi) : build.model ? "model" : "";
  return cache::key_of({launch, tile != nullptr ? to_json(*tile) : "", machine});
}

}  // namespace tilescope::jobs
