#include "compiler/passes/lower.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/printer.h"
#include "compiler/ir/verifier.h"
#include "compiler/layout/dot_layout.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/register_pressure.h"

namespace tilescope::passes {
namespace {

/// A thread has 255 registers. Far above that, all a compile would produce is minutes of spill code.
constexpr int kMaxElementsPerThread = 4096;

class PassRecorder {
 public:
  explicit PassRecorder(std::vector<PassOutput>* record) : record_(record) {}

  void after(const char* pass, const ir::Kernel& kernel) const {
    if (record_ != nullptr) keep(pass, ir::print(kernel));
  }
  void after(const char* pass, const LoweredKernel& lowered) const {
    if (record_ != nullptr) keep(pass, print(lowered));
  }

  void restart() const {
    if (record_ != nullptr) record_->clear();
  }

 private:
  void keep(const char* pass, Listing listing) const {
    listing.name = "layout";
    if (record_->empty() || record_->back().listing != listing) record_->push_back({pass, std::move(listing)});
  }

  std::vector<PassOutput>* record_;
};

void tidy(ir::Kernel& kernel, const PassRecorder& recorder) {
  simplify(kernel);
  recorder.after("simplify", kernel);
  remove_dead_code(kernel);
  recorder.after("remove-dead-code", kernel);
}

/// One way to build a kernel. Each choice costs shared memory.
struct Ambition {
  bool staged_operands = false;  ///< wgmma needs them.
  bool bulk_copies = false;
  bool across_tiles = false;
  int fewer_stages = 0;
};

/// The sums of one wgmma cannot be spilled, and ptxas wants some registers beside them.
bool wgmma_fits(const ir::Type& sums, const CompileOptions& options) {
  constexpr int64_t kOtherRegisters = 32;
  const int64_t threads = int64_t{options.num_warps} * layout::kWarpSize;
  const int64_t columns = std::min<int64_t>(sums.shape[1], layout::kMostWarpgroupColumns);
  const int64_t held = std::min(sums.element_count() / threads, columns * layout::kMmaRows / layout::kWarpSize);
  return held + kOtherRegisters <= register_budget(options);
}

/// The fastest first.
std::vector<Ambition> ambitions_for(const ir::Kernel& kernel, const InstructionSet& instructions,
                                    const CompileOptions& options) {
  bool has_dot = false;
  bool suits_warpgroups = false;
  bool fits = true;
  ir::walk(kernel.body, [&](const ir::Op& op) {
    if (op.opcode != ir::Opcode::Dot) return;
    has_dot = true;
    if (!layout::suits_warpgroups(kernel.type(op.result()).shape, options.num_warps)) return;
    suits_warpgroups = true;
    fits &= wgmma_fits(kernel.type(op.result()), options);
  });
  constexpr Ambition kPlain;
  // Triton keeps num_stages - 1 buffers for mma.sync, so configurations tuned for it can be one buffer too large.
  constexpr Ambition kShallower{.fewer_stages = 1};
  constexpr Ambition kStaged{.staged_operands = true};
  if (!has_dot) return {kPlain};
  if (instructions.wgmma && !fits) return {kPlain, kShallower};
  if (!instructions.tensor_maps || !suits_warpgroups) {
    return {kStaged, kPlain, kShallower};
  }
  return {{.staged_operands = true, .bulk_copies = true, .across_tiles = true},
          {.staged_operands = true, .bulk_copies = true},
          kStaged,
          {.staged_operands = true, .bulk_copies = true, .fewer_stages = 1},
          kPlain,
          kShallower};
}

void try_bulk_copies(ir::Kernel& kernel, const BulkOptions& options, const PassRecorder& recorder) {
  ir::Kernel changed = kernel;
  tidy(changed, PassRecorder(nullptr));
  hoist_invariants(changed);
  if (!use_bulk_copies(changed, options)) return;
  kernel = std::move(changed);
  recorder.after("use-bulk-copies", kernel);
}

LoweredKernel place_on_hardware(ir::Kernel kernel, const InstructionSet& instructions, const CompileOptions& options,
                                const Ambition& ambition, const PassRecorder& recorder) {
  const bool has_wgmma = ambition.staged_operands && instructions.wgmma;
  recorder.after("input", kernel);
  if (ambition.bulk_copies) {
    try_bulk_copies(kernel, {options.num_warps, options.num_stages, ambition.fewer_stages, ambition.across_tiles},
                    recorder);
  }
  expand_block_accesses(kernel);
  recorder.after("expand-block-accesses", kernel);
  tidy(kernel, recorder);
  select_dot_instructions(kernel, instructions, has_wgmma ? options.num_warps : 0);
  recorder.after("select-dot-instructions", kernel);
  // Before pipelining, which passes the addresses through loop-carried copies that the analysis would know less of.
  choose_vector_widths(kernel, instructions);
  recorder.after("choose-vector-widths", kernel);
  hoist_invariants(kernel);
  recorder.after("hoist-invariants", kernel);
  carry_base_pointers(kernel);
  recorder.after("carry-base-pointers", kernel);
  pipeline_loads(kernel, options.num_stages, ambition.fewer_stages);
  recorder.after("pipeline-loads", kernel);
  if (ambition.staged_operands) place_dot_operands(kernel, options.num_warps);
  recorder.after("place-dot-operands", kernel);
  tidy(kernel, recorder);
  LoweredKernel lowered{std::move(kernel), options.num_warps, instructions};
  assign_layouts(lowered);
  recorder.after("assign-layouts", lowered);
  sink_conversions(lowered.kernel);
  recorder.after("sink-conversions", lowered);
  prefetch_small_loads(lowered, options);
  recorder.after("prefetch-small-loads", lowered);
  if (has_wgmma) wait_for_dots(lowered);
  recorder.after("wait-for-dots", lowered);
  mark_read_only_loads(lowered.kernel);
  recorder.after("mark-read-only-loads", lowered);
  allocate_shared_memory(lowered);
  recorder.after("allocate-shared-memory", lowered);
  return lowered;
}

Diagnostic shared_memory_error(const LoweredKernel& lowered, const Target& target) {
  const ir::Op* largest = nullptr;
  ir::walk(lowered.kernel.body, [&](const ir::Op& op) {
    if (largest == nullptr || op.integer(ir::Attr::SharedBytes) > largest->integer(ir::Attr::SharedBytes))
      largest = &op;
  });
  const bool pipelined = largest->integer(ir::Attr::Slots) > 1;
  return lowered.kernel.diagnostic_at(
      largest->loc, "shared-memory",
      fmt::format(
          "the kernel needs {} bytes of shared memory, but {} has {} for a block. {} takes the most, {} bytes; {}",
          lowered.shared_bytes, target.name(), target.max_shared_bytes,
          pipelined ? fmt::format("Pipelining this load in {} stages", largest->integer(ir::Attr::Slots))
                    : "Moving this tile between threads",
          largest->integer(ir::Attr::SharedBytes),
          pipelined ? "lower num_stages or use smaller tiles" : "use smaller tiles"));
}

void check_tile_sizes(const LoweredKernel& lowered) {
  ir::walk(lowered.kernel.body, [&](const ir::Op& op) {
    for (ir::Value result : op.results) {
      const int count = lowered.layouts[result].register_count();
      if (count <= kMaxElementsPerThread) continue;
      throw InputError(lowered.kernel.diagnostic_at(
          op.loc, "limit",
          fmt::format("each thread would hold {} elements of this {} tile, and the limit is {}; use smaller tiles or "
                      "raise num_warps",
                      count, to_string(lowered.kernel.type(result)), kMaxElementsPerThread)));
    }
  });
}

LoweredKernel fit_on_hardware(const ir::Kernel& kernel, const Target& target, const CompileOptions& options,
                              int ptx_version, const PassRecorder& recorder) {
  const InstructionSet instructions = instruction_set(target, ptx_version);
  Diagnostic problem;
  int64_t wanted_bytes = 0;
  for (const Ambition& ambition : ambitions_for(kernel, instructions, options)) {
    recorder.restart();
    LoweredKernel lowered = place_on_hardware(kernel, instructions, options, ambition, recorder);
    if (lowered.shared_bytes > target.max_shared_bytes) {
      if (ambition.fewer_stages > 0) continue;
      problem = shared_memory_error(lowered, target);
      wanted_bytes = lowered.shared_bytes;
      continue;
    }
    if (ambition.fewer_stages == 0) return lowered;
    problem.severity = Severity::Warning;
    problem.code = "shallower-pipeline";
    problem.message = fmt::format(
        "the pipeline has one stage fewer than num_stages, which would need {} bytes of "
        "shared memory where {} has {}",
        wanted_bytes, target.name(), target.max_shared_bytes);
    lowered.warnings.push_back(problem);
    return lowered;
  }
  throw InputError(problem);
}

}  // namespace

LoweredKernel lower(const ir::Kernel& kernel, const Target& target, const CompileOptions& options, int ptx_version,
                    std::vector<PassOutput>* record) {
  const PassRecorder recorder(record);
  LoweredKernel lowered = fit_on_hardware(kernel, target, options, ptx_version, recorder);
  check_tile_sizes(lowered);
  // Last, since it is the offsets that say which buffers share bytes.
  insert_barriers(lowered);
  recorder.after("insert-barriers", lowered);
  ir::verify(lowered.kernel);
  return lowered;
}

}  // namespace tilescope::passes
