#include "compiler/codegen/inline_ptx.h"

#include <fmt/core.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

#include "core/text.h"

namespace tilescope::codegen {

using llvm::Value;

/// PTX has no 8-bit registers.
llvm::Type* InlinePtx::in_register(llvm::Type* type) const {
  return type->isIntegerTy(8) ? emitter_.build.getInt16Ty() : type;
}

std::string InlinePtx::constraint_of(llvm::Type* type) const {
  if (type->isFloatTy()) return "f";
  const uint64_t bits = emitter_.module.getDataLayout().getTypeSizeInBits(in_register(type));
  return bits == 1 ? "b" : bits == 16 ? "h" : bits == 32 ? "r" : "l";
}

std::string InlinePtx::output(llvm::Type* type, Value* initial) {
  output_types_.push_back(type);
  initial_.push_back(initial);
  constraints_.push_back("=" + constraint_of(type));
  return fmt::format("${}", constraints_.size() - 1);
}

std::string InlinePtx::input(Value* value) {
  inputs_.push_back(emitter_.build.CreateZExt(value, in_register(value->getType())));
  constraints_.push_back(constraint_of(value->getType()));
  return fmt::format("${}", constraints_.size() - 1);
}

Registers InlinePtx::emit(std::string text, Value* predicate) {
  llvm::IRBuilder<>& build = emitter_.build;
  if (predicate != nullptr) text = "@" + input(predicate) + " " + text;
  for (size_t i = 0; i < initial_.size(); ++i) {
    if (initial_[i] == nullptr) continue;
    input(initial_[i]);
    constraints_.back() = std::to_string(i);
  }
  std::vector<llvm::Type*> parameters;
  for (Value* value : inputs_) parameters.push_back(value->getType());
  std::vector<llvm::Type*> outputs;
  for (llvm::Type* type : output_types_) outputs.push_back(in_register(type));
  llvm::Type* returned = outputs.empty()       ? build.getVoidTy()
                         : outputs.size() == 1 ? outputs[0]
                                               : llvm::StructType::get(build.getContext(), outputs);
  llvm::CallInst* call = build.CreateCall(
      llvm::InlineAsm::get(llvm::FunctionType::get(returned, parameters, false), text, join(constraints_, ","), true),
      inputs_);
  if (threads_ == Threads::Together) call->setConvergent();
  Registers results;
  for (unsigned i = 0; i < outputs.size(); ++i) {
    results.push_back(
        build.CreateTrunc(outputs.size() == 1 ? call : build.CreateExtractValue(call, i), output_types_[i]));
  }
  return results;
}

void emit_ptx(Emitter& emitter, const std::string& text, const Registers& inputs) {
  InlinePtx code(emitter, InlinePtx::Threads::Together);
  for (Value* input : inputs) code.input(input);
  code.emit(text);
}

}  // namespace tilescope::codegen
