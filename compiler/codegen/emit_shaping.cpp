#include "compiler/codegen/emitter.h"

namespace tilescope::codegen {
namespace {

using ir::Attr;
using ir::Opcode;
using layout::Bits;
using layout::Layout;

llvm::Value* make_constant(Emitter& emitter, const ir::Op& op) {
  const ir::Type& type = emitter.type_of(op.result());
  const ir::AttrValue& value = *op.find(Attr::Value);
  const uint64_t bits = is_float(type.dtype) && !type.pointer ? encode_float(type.dtype, std::get<double>(value))
                                                              : static_cast<uint64_t>(std::get<int64_t>(value));
  llvm::Value* stored =
      emitter.build.CreateTrunc(emitter.build.getInt64(bits), emitter.build.getIntNTy(type.element_bytes() * 8));
  return emitter.from_bits(stored, emitter.llvm_type(type));
}

void emit_join(Emitter& emitter, const ir::Op& op) {
  const Layout& held = emitter.layout_of(op.result());
  layout::Columns side = held.threads();
  for (Bits& column : side) column &= 1;
  llvm::Value* takes_second =
      layout::support(side) != 0 ? emitter.build.CreateIsNotNull(emitter.thread_part(side)) : nullptr;
  Registers joined;
  for (int i = 0; i < held.register_count(); ++i) {
    const Bits element = layout::multiply(held.registers, i);
    const int source = register_of(emitter.layout_of(op.operands[0]), element >> 1);
    llvm::Value* chosen = emitter.registers[op.operands[element & 1]][source];
    if (takes_second != nullptr) {
      chosen = emitter.build.CreateSelect(takes_second, emitter.registers[op.operands[1]][source], chosen);
    }
    joined.push_back(chosen);
  }
  emitter.registers[op.result()] = std::move(joined);
}

}  // namespace

void emit_source(Emitter& emitter, const ir::Op& op) {
  const Layout& held = emitter.layout_of(op.result());
  Registers result;
  if (op.opcode == Opcode::Constant) {
    result.assign(held.register_count(), make_constant(emitter, op));
  } else if (op.opcode == Opcode::Arange) {
    llvm::Value* first = emitter.thread_part(held.threads());
    for (int i = 0; i < held.register_count(); ++i) {
      const int64_t offset = op.integer(Attr::Start) + layout::multiply(held.registers, i);
      result.push_back(emitter.build.CreateNSWAdd(first, emitter.build.getInt32(offset)));
    }
  } else {
    const std::string name =
        op.opcode == Opcode::ProgramId ? "nvvm.read.ptx.sreg.ctaid." : "nvvm.read.ptx.sreg.nctaid.";
    result = {emitter.call_intrinsic(name + "xyz"[op.integer(Attr::Axis)])};
  }
  emitter.registers[op.result()] = std::move(result);
}

// Layout assignment has left every element in the thread that needs it, so these only pick registers.
void emit_shaping(Emitter& emitter, const ir::Op& op) {
  if (op.opcode == Opcode::Join) return emit_join(emitter, op);
  const Registers& source = emitter.registers[op.operands[0]];
  if (op.opcode == Opcode::Reshape || op.opcode == Opcode::Permute) {
    emitter.registers[op.result()] = source;
    return;
  }
  const Layout& held = emitter.layout_of(op.result());
  const Bits stretched = op.opcode == Opcode::Broadcast ? layout::stretched_bits(emitter.type_of(op.operands[0]).shape,
                                                                                 emitter.type_of(op.result()).shape)
                                                        : ~Bits{0};
  for (size_t side = 0; side < op.results.size(); ++side) {
    Registers picked;
    for (int i = 0; i < held.register_count(); ++i) {
      const Bits element = layout::multiply(held.registers, i);
      const Bits from = op.opcode == Opcode::Split ? 2 * element + side : layout::squeeze_out(element, stretched);
      picked.push_back(source[register_of(emitter.layout_of(op.operands[0]), from)]);
    }
    emitter.registers[op.results[side]] = std::move(picked);
  }
}

}  // namespace tilescope::codegen
