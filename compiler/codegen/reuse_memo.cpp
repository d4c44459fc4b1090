#include "compiler/codegen/reuse_memo.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/Pass.h>

#include <optional>

namespace llvm {
class Instruction;
class SCEV;
class ScalarEvolution;
}  // namespace llvm

namespace tilescope::codegen {

using Instructions = llvm::SmallVectorImpl<llvm::Instruction*>;

// ScalarEvolution::canReuseInstruction, and what LLVM's calls to it reach instead. CMakeLists.txt names the symbol.
bool ask_llvm(llvm::ScalarEvolution*, const llvm::SCEV*, llvm::Instruction*,
              Instructions&) asm("__real_" TILESCOPE_REUSE_SYMBOL);
bool ask_memo(llvm::ScalarEvolution*, const llvm::SCEV*, llvm::Instruction*,
              Instructions&) asm("__wrap_" TILESCOPE_REUSE_SYMBOL);

namespace {

struct Answer {
  bool can_reuse = false;
  llvm::SmallVector<llvm::Instruction*, 2> must_drop_flags;
};

thread_local std::optional<llvm::DenseMap<std::pair<const llvm::SCEV*, llvm::Instruction*>, Answer>> memo;

class MemoSwitch : public llvm::FunctionPass {
 public:
  explicit MemoSwitch(bool on) : FunctionPass(identity), on_(on) {}

  void getAnalysisUsage(llvm::AnalysisUsage& usage) const override { usage.setPreservesAll(); }
  bool runOnFunction(llvm::Function& /*function*/) override {
    memo.reset();
    if (on_) memo.emplace();
    return false;
  }

 private:
  static inline char identity = 0;
  bool on_;
};

}  // namespace

bool ask_memo(llvm::ScalarEvolution* evolution, const llvm::SCEV* expression, llvm::Instruction* instruction,
              Instructions& must_drop_flags) {
  if (!memo) return ask_llvm(evolution, expression, instruction, must_drop_flags);
  const auto [entry, is_new] = memo->try_emplace({expression, instruction});
  Answer& answer = entry->second;
  if (is_new) answer.can_reuse = ask_llvm(evolution, expression, instruction, answer.must_drop_flags);
  must_drop_flags.append(answer.must_drop_flags);
  return answer.can_reuse;
}

llvm::Pass* memo_switch(bool on) { return new MemoSwitch(on); }

}  // namespace tilescope::codegen
