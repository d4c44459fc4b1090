#include "compiler/codegen/shared_memory.h"

#include <llvm/IR/Module.h>

#include "compiler/layout/panels.h"

namespace tilescope::codegen {

using layout::Bits;
using layout::Columns;
using llvm::Value;

Value* shared_base(Emitter& emitter, const ir::Op& op, int64_t bytes) {
  llvm::GlobalVariable* memory = emitter.module.getNamedGlobal("shared");
  if (memory == nullptr) {
    memory = new llvm::GlobalVariable(emitter.module, llvm::ArrayType::get(emitter.build.getInt8Ty(), 0), false,
                                      llvm::GlobalValue::ExternalLinkage, nullptr, "shared", nullptr,
                                      llvm::GlobalValue::NotThreadLocal, kSharedSpace);
    memory->setAlignment(llvm::Align(layout::kPanelAlignment));
  }
  return emitter.build.CreatePtrAdd(memory, emitter.build.getInt32(op.integer(ir::Attr::SharedOffset) + bytes));
}

Value* slot_address(Emitter& emitter, ir::Value ring, ir::Value slot) {
  const ir::Type& type = emitter.type_of(ring);
  Value* offset = emitter.build.CreateMul(emitter.scalar(slot),
                                          emitter.build.getInt32(type.element_count() * type.element_bytes()));
  return emitter.build.CreatePtrAdd(shared_base(emitter, *emitter.owners[ring]), offset);
}

Value* shared_address(Emitter& emitter, Value* base, Columns threads, Bits constant, int element_bytes) {
  for (Bits& column : threads) column *= element_bytes;
  constant *= element_bytes;
  // Bits that no thread sets can be added instead, and become the instruction's immediate offset.
  const Bits contested = constant & layout::support(threads);
  Value* own = emitter.thread_part(threads);
  if (contested != 0) own = emitter.build.CreateXor(own, contested);
  Value* address = emitter.build.CreatePtrAdd(base, own);
  return constant == contested ? address
                               : emitter.build.CreatePtrAdd(address, emitter.build.getInt32(constant ^ contested));
}

std::vector<std::vector<int>> group_registers(const layout::Layout& held, const Columns& data) {
  std::vector<std::vector<int>> groups;
  for (int first = 0; first < held.register_count(); ++first) {
    if ((first & layout::support(data)) != 0) continue;
    std::vector<int>& group = groups.emplace_back();
    for (Bits i = 0; i < layout::bit(data.size()); ++i) group.push_back(first | layout::multiply(data, i));
  }
  return groups;
}

ExchangeArrays::ExchangeArrays(Emitter& emitter, const ir::Op& op)
    : emitter_(emitter), op_(op), plan_(passes::plan_exchange(emitter.lowered, op)) {}

Value* ExchangeArrays::address(size_t array, Columns threads, Bits element) {
  for (Bits& column : threads) column = layout::squeeze_out(column, ~plan_.index_bits);
  return shared_address(emitter_, shared_base(emitter_, op_, plan_.array_offsets[array]), threads,
                        layout::squeeze_out(element, ~plan_.index_bits),
                        emitter_.type_of(op_.results[array]).element_bytes());
}

void ExchangeArrays::write(const Columns& threads, Bits element, const Registers& values) {
  for (size_t i = 0; i < values.size(); ++i)
    emitter_.build.CreateStore(emitter_.to_bits(values[i]), address(i, threads, element));
}

Registers ExchangeArrays::read(const Columns& threads, Bits element) {
  Registers values;
  for (size_t i = 0; i < op_.results.size(); ++i) {
    const ir::Type& type = emitter_.type_of(op_.results[i]);
    Value* bits =
        emitter_.build.CreateLoad(emitter_.build.getIntNTy(8 * type.element_bytes()), address(i, threads, element));
    values.push_back(emitter_.from_bits(bits, emitter_.llvm_type(type)));
  }
  return values;
}

}  // namespace tilescope::codegen
