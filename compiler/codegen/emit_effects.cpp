// What reaches outside the compiler's knowledge: the user's own PTX, printing and assertions.

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

#include "compiler/codegen/emitter.h"
#include "compiler/ir/inline_ptx.h"
#include "core/file.h"
#include "core/text.h"

namespace tilescope::codegen {
namespace {

using ir::Attr;
using llvm::Value;

llvm::Type* register_type(Emitter& emitter, const ir::AsmRegister& held) {
  if (held.letter == 'f') return emitter.build.getFloatTy();
  return held.letter == 'd' ? emitter.build.getDoubleTy() : emitter.build.getIntNTy(held.bits());
}

llvm::InlineAsm* declare_asm(Emitter& emitter, const ir::Op& op, const std::vector<ir::AsmRegister>& registers) {
  std::vector<llvm::Type*> results;
  std::vector<llvm::Type*> parameters;
  std::vector<std::string> constraints;
  for (const ir::AsmRegister& held : registers) {
    (held.is_result ? results : parameters).push_back(register_type(emitter, held));
    constraints.push_back(held.tied_to >= 0 ? std::to_string(held.tied_to)
                                            : std::string(held.is_result ? "=" : "") + held.letter);
  }
  llvm::Type* returned = results.empty() ? emitter.build.getVoidTy() : results[0];
  if (results.size() > 1) returned = llvm::StructType::get(emitter.module.getContext(), results);
  return llvm::InlineAsm::get(llvm::FunctionType::get(returned, parameters, false), op.text(Attr::Text),
                              join(constraints, ","), op.opcode == ir::Opcode::ImpureAsm);
}

/// A thread with fewer elements than a run takes repeats its own.
Value* fill_register(Emitter& emitter, const ir::AsmRegister& held, size_t run_start) {
  const Registers& all = emitter.registers[held.value];
  Registers elements;
  for (int i = 0; i < held.count; ++i) elements.push_back(all[(run_start + held.first + i) % all.size()]);
  if (elements.size() == 3) elements.push_back(llvm::Constant::getNullValue(elements[0]->getType()));
  Value* word = emitter.build.CreateZExtOrTrunc(emitter.pack(elements)[0], emitter.build.getIntNTy(held.bits()));
  return emitter.build.CreateBitCast(word, register_type(emitter, held));
}

void empty_register(Emitter& emitter, const ir::AsmRegister& held, Value* word) {
  llvm::IRBuilder<>& build = emitter.build;
  const ir::Type& type = emitter.type_of(held.value);
  const unsigned bits = std::bit_ceil<unsigned>(8 * type.element_bytes() * held.count);
  word = build.CreateZExtOrTrunc(build.CreateBitCast(word, build.getIntNTy(held.bits())), build.getIntNTy(bits));
  const Registers elements = emitter.unpack({word}, emitter.llvm_type(type));
  Registers& all = emitter.registers[held.value];
  all.insert(all.end(), elements.begin(), elements.begin() + held.count);
}

/// As C passes it to a variadic function.
Value* promoted(Emitter& emitter, const ir::Type& type, Value* element) {
  llvm::IRBuilder<>& build = emitter.build;
  if (type.pointer) return emitter.to_bits(element);
  if (is_float(type.dtype)) return build.CreateFPCast(element, build.getDoubleTy());
  return build.CreateIntCast(element, build.getIntNTy(std::max(bit_width(type.dtype), 32)),
                             is_signed_integer(type.dtype));
}

}  // namespace

void emit_asm(Emitter& emitter, const ir::Op& op) {
  if (op.text(Attr::Text).find("griddepcontrol") != std::string_view::npos && emitter.options.target.sm < 90) {
    throw InputError(emitter.lowered.kernel.diagnostic_at(
        op.loc, "target", "a dependent launch needs sm_90 or later; choose such an --arch"));
  }
  const std::vector<ir::AsmRegister> registers = ir::asm_registers(emitter.lowered.kernel, op);
  llvm::InlineAsm* code = declare_asm(emitter, op, registers);
  const size_t count = registers.empty() ? 1 : emitter.layout_of(registers[0].value).register_count();
  for (ir::Value result : op.results) emitter.registers[result].clear();
  for (size_t start = 0; start < count; start += op.integer(Attr::Pack)) {
    Registers arguments;
    for (const ir::AsmRegister& held : registers) {
      if (!held.is_result) arguments.push_back(fill_register(emitter, held, start));
    }
    llvm::CallInst* call = emitter.build.CreateCall(code, arguments);
    call->setConvergent();
    if (op.opcode == ir::Opcode::Asm) call->setDoesNotAccessMemory();
    for (unsigned i = 0; i < registers.size() && registers[i].is_result; ++i) {
      empty_register(emitter, registers[i],
                     call->getType()->isStructTy() ? emitter.build.CreateExtractValue(call, i) : call);
    }
  }
  for (ir::Value result : op.results) emitter.registers[result].resize(count);
}

void emit_print(Emitter& emitter, const ir::Op& op) {
  llvm::IRBuilder<>& build = emitter.build;
  const layout::Layout held =
      op.operands.empty() ? layout::replicated(emitter.lowered.warps) : emitter.layout_of(op.operands[0]);
  llvm::BasicBlock& entry = build.GetInsertBlock()->getParent()->getEntryBlock();
  Value* buffer = llvm::IRBuilder<>(&entry, entry.begin())
                      .CreateAlloca(llvm::ArrayType::get(build.getInt64Ty(), op.operands.size() + 1));
  Value* format = build.CreateGlobalString(op.text(Attr::Text), "print_format");
  emitter.when(emitter.is_first_among(layout::ignored_inputs(held.threads())), [&] {
    for (int i = 0; i < held.register_count(); ++i) {
      uint64_t offset = 0;
      for (ir::Value operand : op.operands) {
        Value* argument = promoted(emitter, emitter.type_of(operand), emitter.registers[operand][i]);
        const uint64_t bytes = argument->getType()->getScalarSizeInBits() / 8;
        offset = llvm::alignTo(offset, bytes);
        build.CreateStore(argument, build.CreatePtrAdd(buffer, build.getInt64(offset)));
        offset += bytes;
      }
      emitter.call_libdevice("vprintf", build.getInt32Ty(), {format, buffer});
    }
  });
}

void emit_assert(Emitter& emitter, const ir::Op& op) {
  llvm::IRBuilder<>& build = emitter.build;
  const ir::Location& place = emitter.lowered.kernel.location(op.loc);
  emitter.when(build.CreateNot(build.CreateAnd(emitter.registers[op.operands[0]])), [&] {
    emitter.call_libdevice("__assertfail", build.getVoidTy(),
                           {build.CreateGlobalString(op.text(Attr::Text), "assert_message"),
                            build.CreateGlobalString(file_name_of(place.position.file), "assert_file"),
                            build.getInt32(place.position.line),
                            build.CreateGlobalString(place.function, "assert_function"), build.getInt64(1)});
  });
}

}  // namespace tilescope::codegen
