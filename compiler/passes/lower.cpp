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

class PassRecorder {
 public:
  explicit PassRecorder(std::vector<PassOutput>* record) : record_(record) {}

  void after(const char* pass, const ir::Kernel& kernel) const {
    if (record_ != nullptr) keep(pass, ir::print(kernel));
  }
  void after(const char* pass, const LoweredKernel& lowered) const {
    if (record_ != nullptr) keep(pass, print(lowered));
  }

  size_t size() const { return record_ == nullptr ? 0 : record_->size(); }
  void rewind(size_t size) const {
    if (record_ != nullptr) record_->resize(size);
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

LoweredKernel place_on_hardware(ir::Kernel kernel, const CompileOptions& options, int fewer_stages,
                                const PassRecorder& recorder) {
  pipeline_loads(kernel, options.num_stages, fewer_stages);
  recorder.after("pipeline-loads", kernel);
  tidy(kernel, recorder);
  LoweredKernel lowered{std::move(kernel), options.num_warps};
  assign_layouts(lowered);
  recorder.after("assign-layouts", lowered);
  sink_conversions(lowered.kernel);
  recorder.after("sink-conversions", lowered);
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

LoweredKernel lower(ir::Kernel kernel, const Target& target, const CompileOptions& options,
                    std::vector<PassOutput>* record) {
  const PassRecorder recorder(record);
  recorder.after("input", kernel);
  expand_block_accesses(kernel);
  recorder.after("expand-block-accesses", kernel);
  tidy(kernel, recorder);
  select_dot_instructions(kernel, target);
  recorder.after("select-dot-instructions", kernel);
  // Before pipelining, which passes the addresses through loop-carried copies that the analysis would know less of.
  choose_vector_widths(kernel, target);
  recorder.after("choose-vector-widths", kernel);
  hoist_invariants(kernel);
  recorder.after("hoist-invariants", kernel);

  const size_t passes_before_placing = recorder.size();
  LoweredKernel lowered = place_on_hardware(kernel, options, 0, recorder);
  if (lowered.shared_bytes > target.max_shared_bytes) {
    // Triton keeps num_stages - 1 buffers for mma.sync, so configurations tuned for it can be one buffer too large.
    Diagnostic problem = shared_memory_error(lowered, target);
    const int64_t wanted_bytes = lowered.shared_bytes;
    recorder.rewind(passes_before_placing);
    lowered = place_on_hardware(std::move(kernel), options, 1, recorder);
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
  recorder.after("insert-barriers", lowered);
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
