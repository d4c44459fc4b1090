#include "compiler/codegen/global_access.h"

#include "compiler/codegen/shared_memory.h"

namespace tilescope::codegen {

using ir::Attr;
using layout::Bits;
using llvm::Value;

GlobalAccess::GlobalAccess(Emitter& emitter, const ir::Op& op)
    : emitter_(emitter), op_(op), held_(emitter.layout_of(op.operands[0])), type_(emitter.type_of(op.operands[0])) {
  if (op.has(Attr::Axis)) along_ = layout::unit_columns(layout::axis_mask(type_.shape, op.integer(Attr::Axis)));
  if (class_of(op.opcode) == ir::OpClass::Write || op.has(Attr::SharedBytes))
    acts_ = emitter.is_first_among(layout::ignored_inputs(held_.threads()));
}

std::vector<std::vector<int>> GlobalAccess::vectors() const {
  layout::Columns data = layout::slice(along_, 0, layout::log2_exact(op_.integer(Attr::Vector, 1)));
  for (Bits& column : data) column = register_of(held_, column);
  return group_registers(held_, data);
}

// Contiguous elements are addressed from the thread's first, which leaves one pointer and immediate offsets.
Value* GlobalAccess::address(int index) const {
  const layout::Columns contiguous = layout::slice(along_, 0, layout::log2_exact(op_.integer(Attr::Contiguous, 1)));
  const Bits element = layout::multiply(held_.registers, index);
  const Bits ahead = element & layout::support(contiguous);
  Value* first = emitter_.registers[op_.operands[0]][register_of(held_, element ^ ahead)];
  if (ahead == 0) return first;
  return emitter_.build.CreatePtrAdd(first,
                                     emitter_.build.getInt64(int64_t{ahead / along_[0]} * byte_size(type_.dtype)));
}

Value* GlobalAccess::predicate(int index) const {
  const std::optional<ir::Value> mask = passes::mask_of(op_);
  if (!mask) return acts_;
  Value* enabled = emitter_.registers[*mask][index];
  return acts_ == nullptr ? enabled : emitter_.build.CreateAnd(enabled, acts_);
}

Registers GlobalAccess::words(ir::Value value, const std::vector<int>& indices) const {
  Registers elements;
  for (int index : indices) elements.push_back(emitter_.registers[value][index]);
  return emitter_.pack(elements);
}

void GlobalAccess::set_result(Registers elements) const {
  if (op_.has(Attr::SharedBytes)) {
    ExchangeArrays arrays(emitter_, op_);
    emitter_.when(acts_, [&] {
      for (size_t i = 0; i < elements.size(); ++i)
        arrays.write(held_.threads(), layout::multiply(held_.registers, i), {elements[i]});
    });
    emitter_.barrier();
    for (size_t i = 0; i < elements.size(); ++i)
      elements[i] = arrays.read(held_.threads(), layout::multiply(held_.registers, i))[0];
  }
  emitter_.registers[op_.result()] = std::move(elements);
}

}  // namespace tilescope::codegen
