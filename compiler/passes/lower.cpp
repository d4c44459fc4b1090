#include "compiler/passes/lower.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/printer.h"
#include "compiler/ir/verifier.h"
#include "compiler/passes/passes.h"

namespace tilescope::passes {
namespace {

/// A thread has 255 registers. Far above that, all a compile would produce is minutes of spill code.
constexpr int kMaxElementsPerThread = 4096;

LoweredKernel place_on_hardware(ir::Kernel kernel, const CompileOptions& options, int fewer_stages) {
  pipeline_loads(kernel, options.num_stages, fewer_stages);
  simplify(kernel);
  remove_dead_code(kernel);
  LoweredKernel lowered{std::move(kernel), options.num_warps};
  assign_layouts(lowered);
  allocate_shared_memory(lowered);
  return lowered;
}

Diagnostic shared_memory_error(const LoweredKernel& lowered, const Target& target) {
  const ir::Op* largest = nullptr;
  ir::walk(lowered.kernel.body, [&](const ir::Op& op) {
    if (largest == nullptr || op.integer(ir::Attr::SharedBytes) > largest->integer(ir::Attr::SharedBytes))
      largest = &op;
  });
  const bool pipelined = largest->opcode == ir::Opcode::SharedRing;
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

}  // namespace

LoweredKernel lower(ir::Kernel kernel, const Target& target, const CompileOptions& options) {
  expand_block_accesses(kernel);
  simplify(kernel);
  remove_dead_code(kernel);
  select_dot_instructions(kernel, target);
  // Before pipelining, which passes the addresses through loop-carried copies that the analysis would know less of.
  choose_vector_widths(kernel);
  hoist_invariants(kernel);

  LoweredKernel lowered = place_on_hardware(kernel, options, 0);
  if (lowered.shared_bytes > target.max_shared_bytes) {
    // Triton keeps num_stages - 1 buffers for mma.sync, so configurations tuned for it can be one buffer too large.
    Diagnostic problem = shared_memory_error(lowered, target);
    const int64_t wanted_bytes = lowered.shared_bytes;
    lowered = place_on_hardware(std::move(kernel), options, 1);
    if (lowered.shared_bytes > target.max_shared_bytes) throw InputError(problem);
    problem.severity = Severity::Warning;
    problem.code = "shallower-pipeline";
    problem.message = fmt::format(
        "the pipeline has one stage fewer than num_stages, which would need {} bytes of "
        "shared memory where {} has {}",
        wanted_bytes, target.name(), target.max_shared_bytes);
    lowered.warnings.push_back(problem);
  }
  check_tile_sizes(lowered);
  // Last, since it is the offsets that say which buffers share bytes.
  insert_barriers(lowered);
  ir::verify(lowered.kernel);
  return lowered;
}

Listing print(const LoweredKernel& lowered) {
  std::vector<std::string> descriptions;
  const auto annotate = [&](ir::Value value) -> std::string {
    const ir::Type& type = lowered.kernel.type(value);
    if (type.is_scalar()) return "";
    const std::string description = to_string(lowered.layouts[value], type.shape);
    const size_t number = std::ranges::find(descriptions, description) - descriptions.begin();
    if (number == descriptions.size()) descriptions.push_back(description);
    return fmt::format("#{}", number);
  };
  Listing listing = ir::print(lowered.kernel, {annotate});
  listing.name = "layout";
  listing.lines.emplace_back();
  for (size_t number = 0; number < descriptions.size(); ++number) {
    listing.lines.push_back({fmt::format("#{} = {}", number, descriptions[number])});
  }
  return listing;
}

}  // namespace tilescope::passes
