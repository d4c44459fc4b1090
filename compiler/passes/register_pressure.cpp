#include "compiler/passes/register_pressure.h"

#include <algorithm>
#include <unordered_set>

#include "compiler/ir/predicates.h"
#include "compiler/layout/shared_access.h"

namespace tilescope::passes {
namespace {

using ir::Op;
using ir::Opcode;
using ir::Value;

class Pressure {
 public:
  explicit Pressure(const LoweredKernel& lowered) : lowered_(lowered) {
    ir::walk(lowered.kernel.body, [&](const Op& op) {
      const bool repeats =
          op.opcode == Opcode::Constant || op.opcode == Opcode::Splat || op.opcode == Opcode::Broadcast;
      if (repeats || op.opcode == Opcode::SharedLoad) free_.insert(op.result());
    });
    visit(lowered.kernel.body);
  }

  int64_t peak_bytes = 0;

 private:
  int64_t bytes_of(Value value) const {
    const ir::Type& type = lowered_.kernel.type(value);
    const bool counts = holds_floats(type) && !free_.contains(value);
    return counts ? int64_t{lowered_.layouts[value].register_count()} * type.element_bytes() : 0;
  }

  void end_lives(const std::vector<Value>& defined) {
    for (Value value : defined) bytes_ -= live_.erase(value) > 0 ? bytes_of(value) : 0;
  }

  /// Backward, so that a value lives from its last use up to its definition.
  void visit(const ir::Block& block) {
    for (auto op = block.ops.rbegin(); op != block.ops.rend(); ++op) {
      end_lives(op->results);
      for (const ir::Block& region : op->regions) visit(region);
      for (Value operand : op->operands) bytes_ += live_.insert(operand).second ? bytes_of(operand) : 0;
      peak_bytes = std::max(peak_bytes, bytes_);
    }
    end_lives(block.arguments);
  }

  const LoweredKernel& lowered_;
  std::unordered_set<Value> free_;
  std::unordered_set<Value> live_;
  int64_t bytes_ = 0;
};

}  // namespace

int64_t register_budget(const CompileOptions& options) {
  constexpr int64_t kRegistersOfBlock = 65536;
  return std::min<int64_t>({kRegistersOfThread, kRegistersOfBlock / options.num_warps / layout::kWarpSize,
                            options.maxnreg.value_or(kRegistersOfThread)});
}

int64_t estimate_registers(const LoweredKernel& lowered) { return Pressure(lowered).peak_bytes / layout::kWordBytes; }

}  // namespace tilescope::passes
