// Ops whose indices are data, and which so go through a row-major array in shared memory.

#include "compiler/codegen/shared_memory.h"

namespace tilescope::codegen {
namespace {

using layout::Bits;
using layout::Columns;
using llvm::Value;

/// Where the op's scratch, as a row-major array, has the element that this thread holds of `tile` in register `index`.
Value* place_in_scratch(Emitter& emitter, const ir::Op& op, ir::Value tile, int index) {
  const layout::Layout& held = emitter.layout_of(tile);
  return shared_address(emitter, shared_base(emitter, op), held.threads(), layout::multiply(held.registers, index),
                        emitter.type_of(tile).element_bytes());
}

/// Runs `body` for each register of `tile`, in one of the threads that hold the same elements.
void for_each_element(Emitter& emitter, ir::Value tile, const std::function<void(int)>& body) {
  const layout::Layout& held = emitter.layout_of(tile);
  emitter.when(emitter.is_first_among(layout::ignored_inputs(held.threads())), [&] {
    for (int i = 0; i < held.register_count(); ++i) body(i);
  });
}

}  // namespace

void emit_gather(Emitter& emitter, const ir::Op& op) {
  llvm::IRBuilder<>& build = emitter.build;
  const ir::Value source = op.operands[0];
  for_each_element(emitter, source, [&](int i) {
    build.CreateStore(emitter.to_bits(emitter.registers[source][i]), place_in_scratch(emitter, op, source, i));
  });
  emitter.barrier();

  const ir::Type& type = emitter.type_of(op.result());
  const int axis = static_cast<int>(op.integer(ir::Attr::Axis));
  const int64_t extent = emitter.type_of(source).shape[axis];
  const int64_t inner = ir::Type{.shape = {type.shape.begin() + axis + 1, type.shape.end()}}.element_count();
  const auto start_of_line = [&](Bits element) -> Bits {
    return element / inner / type.shape[axis] * extent * inner + element % inner;
  };
  const layout::Layout& held = emitter.layout_of(op.result());
  Columns threads = held.threads();
  for (Bits& column : threads) column = start_of_line(column);
  Registers gathered;
  for (int i = 0; i < held.register_count(); ++i) {
    Value* line = shared_address(emitter, shared_base(emitter, op), threads,
                                 start_of_line(layout::multiply(held.registers, i)), type.element_bytes());
    // A wrong index must not leave the scratch.
    Value* index = build.CreateAnd(emitter.registers[op.operands[1]][i], extent - 1);
    Value* address = build.CreatePtrAdd(line, build.CreateMul(index, build.getInt32(inner * type.element_bytes())));
    gathered.push_back(emitter.from_bits(build.CreateLoad(build.getIntNTy(8 * type.element_bytes()), address),
                                         emitter.llvm_type(type)));
  }
  emitter.registers[op.result()] = std::move(gathered);
}

void emit_histogram(Emitter& emitter, const ir::Op& op) {
  llvm::IRBuilder<>& build = emitter.build;
  const ir::Value counts = op.result();
  for_each_element(emitter, counts,
                   [&](int i) { build.CreateStore(build.getInt32(0), place_in_scratch(emitter, op, counts, i)); });
  emitter.barrier();
  for_each_element(emitter, op.operands[0], [&](int i) {
    Value* bin = emitter.registers[op.operands[0]][i];
    emitter.when(build.CreateICmpULT(bin, build.getInt32(emitter.type_of(counts).element_count())), [&] {
      build.CreateAtomicRMW(llvm::AtomicRMWInst::Add,
                            build.CreateGEP(build.getInt32Ty(), shared_base(emitter, op), bin), build.getInt32(1),
                            llvm::Align(4), llvm::AtomicOrdering::Monotonic,
                            build.getContext().getOrInsertSyncScopeID("block"));
    });
  });
  emitter.barrier();
  Registers totals;
  for (int i = 0; i < emitter.layout_of(counts).register_count(); ++i) {
    totals.push_back(build.CreateLoad(build.getInt32Ty(), place_in_scratch(emitter, op, counts, i)));
  }
  emitter.registers[counts] = std::move(totals);
}

}  // namespace tilescope::codegen
