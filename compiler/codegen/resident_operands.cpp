#include "compiler/codegen/resident_operands.h"

#include <fmt/core.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <algorithm>
#include <map>

#include "core/diagnostic.h"
#include "core/text.h"

namespace tilescope::codegen {
namespace {

using llvm::Value;

/// Empty unless the instruction is inline PTX.
llvm::StringRef ptx_of(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (call == nullptr || !call->isInlineAsm()) return {};
  return llvm::cast<llvm::InlineAsm>(call->getCalledOperand())->getAsmString();
}

/// Inline PTX on 32-bit registers: $0 is the result, unless that is void. InlinePtx needs the emitter, which is gone.
llvm::CallInst* call_ptx(llvm::IRBuilder<>& build, llvm::Type* result, const std::string& text,
                         llvm::ArrayRef<Value*> words, bool has_effects) {
  std::vector<llvm::Type*> types;
  for (const Value* word : words) types.push_back(word->getType());
  std::vector<std::string> constraints(words.size(), "r");
  if (!result->isVoidTy()) constraints.insert(constraints.begin(), "=r");
  auto* type = llvm::FunctionType::get(result, types, false);
  return build.CreateCall(llvm::InlineAsm::get(type, text, join(constraints, ","), has_effects), words);
}

std::vector<llvm::Use*> register_operands(llvm::CallInst& wgmma) {
  std::vector<llvm::Use*> found;
  unsigned index = 0;
  for (const auto& constraint : llvm::cast<llvm::InlineAsm>(wgmma.getCalledOperand())->ParseConstraints()) {
    if (!constraint.hasArg()) continue;
    llvm::Use& word = wgmma.getArgOperandUse(index++);
    if (constraint.Codes[0] == "r" && !llvm::isa<llvm::Constant>(word)) found.push_back(&word);
  }
  return found;
}

/// The outermost loop, from `loop` on, that does not change the word, or null. What computes the word moves out of that
/// loop now, since the code generator would move it later.
llvm::Loop* hoist(Value* word, llvm::Loop* loop, const llvm::DominatorTree& dominators) {
  llvm::Loop* outermost = nullptr;
  for (; loop != nullptr; loop = loop->getParentLoop()) {
    llvm::Instruction* before = dominators.getNode(loop->getHeader())->getIDom()->getBlock()->getTerminator();
    bool changed = false;
    if (!loop->makeLoopInvariant(word, changed, before)) break;
    outermost = loop;
  }
  return outermost;
}

/// Keeps the words that a loop computes in that loop. The code generator or ptxas may find one invariant after all, as
/// when a mask is always true for some columns, and nothing would read it after the loop.
class Anchor {
 public:
  explicit Anchor(const llvm::Loop& loop) : loop_(loop) {}

  /// An equal word that cannot leave the loop.
  Value* hold(Value* word) {
    if (surely_varies(word, 0)) return word;
    Value*& held = held_[word];
    if (held != nullptr) return held;
    auto* made = llvm::cast<llvm::Instruction>(word);
    if (llvm::isa<llvm::PHINode>(made) && made->getParent() == loop_.getHeader()) made = zero();
    llvm::IRBuilder<> build(&**made->getInsertionPointAfterDef());
    return held = call_ptx(build, word->getType(), "xor.b32 $0, $1, $2;", {word, zero()}, /*has_effects=*/false);
  }

  bool holds_any() const { return !held_.empty(); }

 private:
  static constexpr int kDeepestSearch = 200;

  /// t * t + t is even, which ptxas does not know.
  llvm::Instruction* zero() {
    if (zero_ != nullptr) return zero_;
    constexpr const char* kText =
        "{ .reg .b32 t; mov.u32 t, %clock; // A zero that keeps wgmma operands in their loop.\n"
        "\tmad.lo.u32 t, t, t, t; and.b32 $0, t, 1; }";
    llvm::IRBuilder<> build(&*loop_.getHeader()->getFirstInsertionPt());
    return zero_ = call_ptx(build, build.getInt32Ty(), kText, {}, /*has_effects=*/true);
  }

  bool surely_varies(const Value* value, int depth) {
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    if (instruction == nullptr || !loop_.contains(instruction) || depth > kDeepestSearch) return false;
    if (const auto [known, is_new] = varies_.try_emplace(value, false); !is_new) return known->second;
    const bool varies = result_varies(*instruction, depth + 1);
    return varies_[value] = varies;
  }

  bool result_varies(const llvm::Instruction& instruction, int depth) {
    const auto varies = [&](const Value* operand) { return surely_varies(operand, depth); };
    if (llvm::isa<llvm::SelectInst>(instruction)) return llvm::all_of(llvm::drop_begin(instruction.operands()), varies);
    if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction)) {
      return llvm::all_of(phi->incoming_values(), [&](const llvm::Use& incoming) {
        return !loop_.contains(phi->getIncomingBlock(incoming)) || varies(incoming);
      });
    }
    // Shared loads and shuffles stay in their turn. A global load, which is inline PTX, may not.
    const llvm::StringRef ptx = ptx_of(instruction);
    if (ptx.empty() ? instruction.mayReadFromMemory() : ptx.contains("wgmma")) return true;
    if (!llvm::any_of(instruction.operands(), varies)) return false;
    // Arithmetic on floats never drops an operand, but an integer may be masked away.
    return llvm::isa<llvm::FPMathOperator>(instruction) ||
           llvm::all_of(instruction.operands(), [&](const Value* operand) {
             return llvm::isa<llvm::Constant, llvm::InlineAsm>(operand) || varies(operand);
           });
  }

  const llvm::Loop& loop_;
  llvm::DenseMap<const Value*, bool> varies_;
  llvm::DenseMap<const Value*, Value*> held_;
  llvm::Instruction* zero_ = nullptr;
};

/// A chain that starts from the clock, so that ptxas can neither drop it nor move it before the loop.
void read_all(llvm::BasicBlock& block, llvm::ArrayRef<Value*> words) {
  std::string text = "{ .reg .b32 t; .reg .pred p; mov.u32 t, %clock; // Keeps the loop's wgmma operands alive.";
  for (size_t i = 0; i < words.size(); i += 2) {
    text += fmt::format("\n\tmad.lo.u32 t, t, ${}, ${};", i, std::min(i + 1, words.size() - 1));
  }
  text += "\n\tsetp.eq.u32 p, t, 1; @p nanosleep.u32 0; }";
  llvm::IRBuilder<> build(&block, block.getFirstInsertionPt());
  call_ptx(build, build.getVoidTy(), text, words, /*has_effects=*/true);
}

}  // namespace

void keep_resident_operands(llvm::Function& function) {
  std::vector<llvm::CallInst*> wgmmas;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (ptx_of(instruction).contains("wgmma.mma_async")) wgmmas.push_back(llvm::cast<llvm::CallInst>(&instruction));
  }
  if (wgmmas.empty()) return;
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  llvm::MapVector<llvm::Loop*, llvm::SetVector<Value*>> resident;
  std::map<const llvm::Loop*, Anchor> anchors;
  for (llvm::CallInst* wgmma : wgmmas) {
    llvm::Loop* innermost = loops.getLoopFor(wgmma->getParent());
    for (llvm::Use* word : register_operands(*wgmma)) {
      llvm::Loop* unchanging = hoist(*word, innermost, dominators);
      const llvm::Loop* computing = unchanging != nullptr ? unchanging->getParentLoop() : innermost;
      // A lone dot has no other to lose its registers to.
      if (computing != nullptr && wgmmas.size() > 1) {
        word->set(anchors.try_emplace(computing, *computing).first->second.hold(*word));
      }
      if (unchanging != nullptr) resident[unchanging].insert(*word);
    }
  }
  for (const auto& [loop, words] : resident) {
    llvm::SmallVector<llvm::Loop::Edge> exits;
    loop->getExitEdges(exits);
    for (const auto& [from, to] : exits) {
      const bool is_only_exit = to->getSinglePredecessor() != nullptr;
      read_all(is_only_exit ? *to : *llvm::SplitEdge(from, to, &dominators, &loops), words.getArrayRef());
    }
  }
  if (std::ranges::any_of(anchors, [](const auto& entry) { return entry.second.holds_any(); })) {
    check(!llvm::verifyFunction(function), "anchoring wgmma operands left invalid LLVM IR");
  }
}

}  // namespace tilescope::codegen
