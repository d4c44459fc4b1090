#include "compiler/codegen/resident_operands.h"

#include <fmt/core.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <algorithm>

#include "core/text.h"

namespace tilescope::codegen {
namespace {

using llvm::Value;

struct RegisterOperand {
  llvm::CallInst* wgmma;
  Value* word;
};

std::vector<RegisterOperand> register_operands(llvm::Function& function) {
  std::vector<RegisterOperand> found;
  for (llvm::BasicBlock& block : function) {
    for (llvm::Instruction& instruction : block) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call == nullptr || !call->isInlineAsm()) continue;
      const auto* code = llvm::cast<llvm::InlineAsm>(call->getCalledOperand());
      if (!code->getAsmString().contains("wgmma.mma_async")) continue;
      unsigned index = 0;
      for (const llvm::InlineAsm::ConstraintInfo& constraint : code->ParseConstraints()) {
        if (!constraint.hasArg()) continue;
        Value* word = call->getArgOperand(index++);
        if (constraint.Codes[0] == "r" && !llvm::isa<llvm::Constant>(word)) found.push_back({call, word});
      }
    }
  }
  return found;
}

/// The outermost loop round the wgmma that does not change the word, or null. What computes the word moves out of that
/// loop now, since the code generator would move it later.
llvm::Loop* hoist(const RegisterOperand& operand, const llvm::LoopInfo& loops, const llvm::DominatorTree& dominators) {
  llvm::Loop* outermost = nullptr;
  for (llvm::Loop* loop = loops.getLoopFor(operand.wgmma->getParent()); loop != nullptr; loop = loop->getParentLoop()) {
    llvm::Instruction* before = dominators.getNode(loop->getHeader())->getIDom()->getBlock()->getTerminator();
    bool changed = false;
    if (!loop->makeLoopInvariant(operand.word, changed, before)) break;
    outermost = loop;
  }
  return outermost;
}

/// A chain that starts from the clock, so that ptxas can neither drop it nor move it before the loop.
void read_all(llvm::BasicBlock& block, llvm::ArrayRef<Value*> words) {
  std::string text = "{ .reg .b32 t; .reg .pred p; mov.u32 t, %clock; // Keeps the loop's wgmma operands alive.";
  for (size_t i = 0; i < words.size(); i += 2) {
    text += fmt::format("\n\tmad.lo.u32 t, t, ${}, ${};", i, std::min(i + 1, words.size() - 1));
  }
  text += "\n\tsetp.eq.u32 p, t, 1; @p nanosleep.u32 0; }";
  llvm::IRBuilder<> build(&block, block.getFirstInsertionPt());
  std::vector<llvm::Type*> types;
  for (const Value* word : words) types.push_back(word->getType());
  const std::string constraints = join(std::vector<std::string>(words.size(), "r"), ",");
  build.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(build.getVoidTy(), types, false), text, constraints,
                                        /*hasSideEffects=*/true),
                   words);
}

}  // namespace

void keep_resident_operands(llvm::Function& function) {
  const std::vector<RegisterOperand> operands = register_operands(function);
  if (operands.empty()) return;
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  llvm::MapVector<llvm::Loop*, llvm::SetVector<Value*>> resident;
  for (const RegisterOperand& operand : operands) {
    if (llvm::Loop* loop = hoist(operand, loops, dominators)) resident[loop].insert(operand.word);
  }
  for (const auto& [loop, words] : resident) {
    llvm::SmallVector<llvm::Loop::Edge> exits;
    loop->getExitEdges(exits);
    for (const auto& [from, to] : exits) {
      const bool is_only_exit = to->getSinglePredecessor() != nullptr;
      read_all(is_only_exit ? *to : *llvm::SplitEdge(from, to, &dominators, &loops), words.getArrayRef());
    }
  }
}

}  // namespace tilescope::codegen
