#pragma once

#include "compiler/codegen/emitter.h"
#include "compiler/passes/op_plans.h"

namespace tilescope::codegen {

/// The start of the shared memory that was allocated to `op`, plus `bytes`.
llvm::Value* shared_base(Emitter& emitter, const ir::Op& op, int64_t bytes = 0);

llvm::Value* slot_address(Emitter& emitter, ir::Value ring, ir::Value slot);

/// The address of element `threads * thread index ^ constant` of an array.
llvm::Value* shared_address(Emitter& emitter, llvm::Value* base, layout::Columns threads, layout::Bits constant,
                            int element_bytes);

/// The register indices of each instruction, where one instruction covers the register bits `data`.
std::vector<std::vector<int>> group_registers(const layout::Layout& held, const layout::Columns& data);

/// The arrays through which a reduction, scan, atomic or volatile load passes values between warps. An element of the
/// op's tile is named by its constant part and by the columns through which the thread's index adds to it.
class ExchangeArrays {
 public:
  ExchangeArrays(Emitter& emitter, const ir::Op& op);

  /// `values` has one entry for each result of the op.
  void write(const layout::Columns& threads, layout::Bits element, const Registers& values);
  Registers read(const layout::Columns& threads, layout::Bits element);

 private:
  llvm::Value* address(size_t array, layout::Columns threads, layout::Bits element);

  Emitter& emitter_;
  const ir::Op& op_;
  passes::Exchange plan_;
};

}  // namespace tilescope::codegen
