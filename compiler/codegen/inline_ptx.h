#pragma once

#include "compiler/codegen/emitter.h"

namespace tilescope::codegen {

/// Inline PTX, which LLVM neither drops nor reorders. Each operand gives the name that stands for it in the text, and
/// outputs must be added before inputs.
class InlinePtx {
 public:
  /// Whether threads must reach it together, so that LLVM may not copy it into branches.
  enum class Threads { Apart, Together };

  InlinePtx(Emitter& emitter, Threads threads) : emitter_(emitter), threads_(threads) {}

  /// `initial` is what the register holds beforehand; null if that does not matter.
  std::string output(llvm::Type* type, llvm::Value* initial = nullptr);
  std::string input(llvm::Value* value);
  /// Gives the outputs. A `predicate` guards the first statement.
  Registers emit(std::string text, llvm::Value* predicate = nullptr);

 private:
  llvm::Type* in_register(llvm::Type* type) const;
  std::string constraint_of(llvm::Type* type) const;

  Emitter& emitter_;
  Threads threads_;
  std::vector<std::string> constraints_;
  std::vector<llvm::Type*> output_types_;
  Registers initial_;
  Registers inputs_;
};

/// Statements with no outputs, which threads reach together. $0... are `inputs`.
void emit_ptx(Emitter& emitter, const std::string& text, const Registers& inputs = {});

}  // namespace tilescope::codegen
