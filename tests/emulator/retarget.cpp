#include "tests/emulator/retarget.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Path.h>

#include "tests/emulator/emulator.h"
#include "tests/emulator/shared_memory.h"

namespace tilescope::emulator {
namespace {

constexpr unsigned kGlobalSpace = 1;
constexpr unsigned kSharedSpace = 3;
constexpr int kMaxOperandWords = 2048;

template <class T>
[[noreturn]] void reject(const T& thing) {
  std::string text;
  llvm::raw_string_ostream(text) << thing;
  throw Error("the emulator does not know `" + llvm::StringRef(text).trim().str() + "`");
}

ValueType value_type(llvm::Type* type) {
  if (auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type)) {
    if (vector->getElementType()->isIntegerTy(1)) reject(*type);
    const ValueType element = value_type(vector->getElementType());
    return {element.element, element.count * static_cast<int>(vector->getNumElements())};
  }
  if (type->isPointerTy() || type->isIntegerTy(64)) return {DType::U64};
  if (type->isIntegerTy(1)) return {DType::Bool};
  if (type->isIntegerTy(16)) return {DType::U16};
  if (type->isIntegerTy(32)) return {DType::U32};
  if (type->isIntegerTy() && type->getIntegerBitWidth() % 8 == 0) {
    return {DType::U8, static_cast<int>(type->getIntegerBitWidth() / 8)};
  }
  if (type->isHalfTy()) return {DType::F16};
  if (type->isBFloatTy()) return {DType::BF16};
  if (type->isFloatTy()) return {DType::F32};
  if (type->isDoubleTy()) return {DType::F64};
  reject(*type);
}

std::string place_of(const llvm::Instruction& instruction) {
  const llvm::DILocation* location = instruction.getDebugLoc();
  if (!location) return "";
  return llvm::sys::path::filename(location->getFilename()).str() + ":" + std::to_string(location->getLine());
}

/// The memory that a pointer leads into; nothing for locals and for libdevice's tables, which the host holds.
std::optional<Space> space_of(const llvm::Value* pointer) {
  const unsigned space = pointer->getType()->getPointerAddressSpace();
  if (space == kSharedSpace) return Space::Shared;
  if (space != kGlobalSpace) return std::nullopt;
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(pointer, objects);
  if (llvm::all_of(objects, llvm::IsaPred<llvm::GlobalVariable>)) return std::nullopt;
  return Space::Global;
}

bool touches_device_memory(const llvm::Instruction& instruction) {
  return llvm::any_of(instruction.operands(), [](const llvm::Value* operand) {
    return operand->getType()->isPtrOrPtrVectorTy() && space_of(operand);
  });
}

/// A global address is its own generic one. But a load or store through that would escape the checks.
bool is_generic_address_for_ptx(const llvm::Instruction& instruction) {
  const auto* cast = llvm::dyn_cast<llvm::AddrSpaceCastInst>(&instruction);
  if (!cast || cast->getSrcAddressSpace() != kGlobalSpace) return false;
  llvm::SetVector<const llvm::Value*> addresses;
  addresses.insert(cast);
  for (size_t i = 0; i < addresses.size(); ++i) {
    for (const llvm::User* user : addresses[i]->users()) {
      const auto* call = llvm::dyn_cast<llvm::CallInst>(user);
      if (llvm::isa<llvm::GetElementPtrInst, llvm::PHINode, llvm::SelectInst, llvm::FreezeInst>(user)) {
        addresses.insert(user);
      } else if (!(call && call->isInlineAsm()) && !llvm::isa<llvm::PtrToIntInst>(user)) {
        return false;
      }
    }
  }
  return true;
}

class FunctionRewriter {
 public:
  FunctionRewriter(llvm::Function& function, KernelInterface& interface)
      : function_(function), interface_(interface), builder_(&function.getEntryBlock().front()) {
    llvm::Type* words = llvm::ArrayType::get(builder_.getInt64Ty(), kMaxOperandWords);
    in_ = builder_.CreateAlloca(words);
    out_ = builder_.CreateAlloca(words);
    llvm::Type* pointer = builder_.getPtrTy();
    execute_ = function.getParent()->getOrInsertFunction(kExecuteName, builder_.getVoidTy(), pointer, pointer, pointer);
  }

  void run() {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function_))) {
      builder_.SetInsertPoint(&instruction);
      rewrite(instruction);
    }
    llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> back_edges;
    llvm::FindFunctionBackedges(function_, back_edges);
    for (const auto& [latch, header] : back_edges) {
      llvm::Instruction* branch = const_cast<llvm::BasicBlock*>(latch)->getTerminator();
      builder_.SetInsertPoint(branch);
      call(iteration_operation({.name = "loop", .place = place_of(*branch)}));
    }
  }

 private:
  void rewrite(llvm::Instruction& instruction) {
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
      rewrite_access(*load, "load", {load->getPointerOperand()}, load->getAlign());
    } else if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
      rewrite_access(*store, "store", {store->getPointerOperand(), store->getValueOperand()}, store->getAlign());
    } else if (auto* invocation = llvm::dyn_cast<llvm::CallInst>(&instruction)) {
      rewrite_call(*invocation);
    } else if (auto* atomic = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
      rewrite_count(*atomic);
    } else if (instruction.isIntDivRem()) {
      guard_division(instruction);
    } else if (llvm::isa<llvm::FenceInst>(instruction)) {
      instruction.eraseFromParent();
    } else if (instruction.mayReadOrWriteMemory() || llvm::isa<llvm::AddrSpaceCastInst>(instruction)) {
      if (touches_device_memory(instruction) && !is_generic_address_for_ptx(instruction)) reject(instruction);
    }
  }

  void rewrite_access(llvm::Instruction& access, const char* name, llvm::ArrayRef<llvm::Value*> inputs,
                      llvm::Align alignment) {
    const std::optional<Space> space = space_of(inputs[0]);
    if (!space) return;
    const Site site = site_of(access, name, inputs);
    if ((site.outputs.empty() ? site.inputs : site.outputs).back().bytes() > 8 * (kMaxOperandWords - 1) ||
        access.getType()->isStructTy()) {
      reject(access);
    }
    replace(access, inputs, access_operation(site, *space, static_cast<int>(alignment.value())));
  }

  void rewrite_count(llvm::AtomicRMWInst& atomic) {
    if (space_of(atomic.getPointerOperand()) != Space::Shared || atomic.getOperation() != llvm::AtomicRMWInst::Add ||
        !atomic.getType()->isIntegerTy(32) || !atomic.use_empty()) {
      reject(atomic);
    }
    const std::array inputs{atomic.getPointerOperand(), atomic.getValOperand()};
    replace(atomic, inputs, count_operation(site_of(atomic, "atomic add", inputs)));
  }

  void rewrite_call(llvm::CallInst& invocation) {
    const llvm::SmallVector<llvm::Value*> inputs(invocation.args());
    if (const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(invocation.getCalledOperand())) {
      Site site = site_of(invocation, assembly->getAsmString(), inputs);
      site.constraints = assembly->getConstraintString();
      return replace(invocation, inputs, inline_ptx_operation(site));
    }
    const llvm::Function* callee = invocation.getCalledFunction();
    if (!callee) reject(invocation);
    llvm::StringRef name = callee->getName();
    if (name.consume_front("llvm.nvvm.")) {
      replace(invocation, inputs, intrinsic_operation(site_of(invocation, name, inputs)));
    } else if (name == "llvm.trap") {
      replace(invocation, {}, {site_of(invocation, "trap", {}), [](Block&, Operands) { throw Error("trapped"); }});
    } else if (name == "__assertfail") {
      replace(invocation, {},
              {site_of(invocation, name, {}), [](Block&, Operands) { throw Error("an assertion failed"); }});
    } else if (name == "vprintf") {
      replace(invocation, {}, {site_of(invocation, name, {}), [](Block&, Operands) {}});
    } else if (!callee->isDeclaration()) {
      invocation.setCallingConv(llvm::CallingConv::C);
    } else if (!callee->isIntrinsic() || (!callee->doesNotAccessMemory() && touches_device_memory(invocation) &&
                                          !llvm::isa<llvm::AssumeInst>(invocation))) {
      reject(invocation);
    }
  }

  /// The host traps on the divisions that a GPU answers with an unspecified value, as in masked-off lanes.
  void guard_division(llvm::Instruction& division) {
    llvm::Value* divisor = division.getOperand(1);
    llvm::Type* type = divisor->getType();
    llvm::Value* traps = builder_.CreateIsNull(divisor);
    if (division.getOpcode() == llvm::Instruction::SDiv || division.getOpcode() == llvm::Instruction::SRem) {
      llvm::Value* lowest = llvm::ConstantInt::get(type, llvm::APInt::getSignedMinValue(type->getScalarSizeInBits()));
      traps = builder_.CreateOr(
          traps, builder_.CreateAnd(builder_.CreateICmpEQ(division.getOperand(0), lowest),
                                    builder_.CreateICmpEQ(divisor, llvm::Constant::getAllOnesValue(type))));
    }
    division.setOperand(1, builder_.CreateSelect(traps, llvm::ConstantInt::get(type, 1), divisor));
  }

  static Site site_of(const llvm::Instruction& instruction, llvm::StringRef name, llvm::ArrayRef<llvm::Value*> inputs) {
    Site site{.name = name.str(), .place = place_of(instruction)};
    for (const llvm::Value* input : inputs) site.inputs.push_back(value_type(input->getType()));
    if (auto* members = llvm::dyn_cast<llvm::StructType>(instruction.getType())) {
      for (llvm::Type* member : members->elements()) site.outputs.push_back(value_type(member));
    } else if (!instruction.getType()->isVoidTy()) {
      site.outputs.push_back(value_type(instruction.getType()));
    }
    if (std::max(site.inputs.size(), site.outputs.size()) > kMaxOperandWords) reject(instruction);
    return site;
  }

  llvm::Value* word(llvm::Value* words, unsigned index) {
    return index == 0 ? words : builder_.CreateConstGEP1_32(builder_.getInt64Ty(), words, index);
  }

  llvm::Value* output(llvm::Type* type, unsigned index) {
    return builder_.CreateAlignedLoad(type, word(out_, index), llvm::Align(8));
  }

  void call(Operation operation) {
    const auto address = reinterpret_cast<uint64_t>(&interface_.operations.emplace_back(std::move(operation)));
    builder_.CreateCall(execute_,
                        {builder_.CreateIntToPtr(builder_.getInt64(address), builder_.getPtrTy()), in_, out_});
  }

  void replace(llvm::Instruction& instruction, llvm::ArrayRef<llvm::Value*> inputs, Operation operation) {
    for (unsigned i = 0; i < inputs.size(); ++i) builder_.CreateAlignedStore(inputs[i], word(in_, i), llvm::Align(8));
    call(std::move(operation));
    if (auto* members = llvm::dyn_cast<llvm::StructType>(instruction.getType())) {
      llvm::Value* result = llvm::PoisonValue::get(members);
      for (unsigned i = 0; i < members->getNumElements(); ++i) {
        result = builder_.CreateInsertValue(result, output(members->getElementType(i), i), i);
      }
      instruction.replaceAllUsesWith(result);
    } else if (!instruction.getType()->isVoidTy()) {
      instruction.replaceAllUsesWith(output(instruction.getType(), 0));
    }
    instruction.eraseFromParent();
  }

  llvm::Function& function_;
  KernelInterface& interface_;
  llvm::IRBuilder<> builder_;
  llvm::Value* in_;
  llvm::Value* out_;
  llvm::FunctionCallee execute_;
};

/// The host's quick instruction selector gives up on structs, so members are taken from where they were put.
void forward_struct_members(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* extract = llvm::dyn_cast<llvm::ExtractValueInst>(&instruction);
    if (!extract) continue;
    if (llvm::Value* member = llvm::FindInsertedValue(extract->getAggregateOperand(), extract->getIndices())) {
      extract->replaceAllUsesWith(member);
      extract->eraseFromParent();
    }
  }
  for (llvm::BasicBlock& block : function) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::reverse(block))) {
      if (llvm::isa<llvm::InsertValueInst>(instruction) && instruction.use_empty()) instruction.eraseFromParent();
    }
  }
}

void place_shared_memory(llvm::Module& module) {
  for (llvm::GlobalVariable& global : llvm::make_early_inc_range(module.globals())) {
    if ((global.getAddressSpace() == kSharedSpace) != global.isDeclaration()) reject(global);
    if (!global.isDeclaration()) continue;
    llvm::Constant* base = llvm::ConstantInt::get(llvm::Type::getInt64Ty(module.getContext()), SharedMemory::kBase);
    global.replaceAllUsesWith(llvm::ConstantExpr::getIntToPtr(base, global.getType()));
    global.eraseFromParent();
  }
}

llvm::Function& find_kernel(llvm::Module& module) {
  const auto is_kernel = [](const llvm::Function& function) {
    return function.getCallingConv() == llvm::CallingConv::PTX_Kernel;
  };
  if (llvm::count_if(module, is_kernel) != 1) throw Error("the module must have exactly one ptx_kernel function");
  return *llvm::find_if(module, is_kernel);
}

void add_entry(llvm::Function& kernel, KernelInterface& interface) {
  llvm::IRBuilder<> builder(kernel.getContext());
  llvm::Function* entry =
      llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), builder.getPtrTy(), false),
                             llvm::Function::ExternalLinkage, kEntryName, kernel.getParent());
  builder.SetInsertPoint(llvm::BasicBlock::Create(kernel.getContext(), "", entry));
  llvm::SmallVector<llvm::Value*> arguments;
  for (const llvm::Argument& parameter : kernel.args()) {
    interface.parameters.push_back(value_type(parameter.getType()));
    llvm::Value* word = builder.CreateConstGEP1_32(builder.getInt64Ty(), entry->getArg(0), parameter.getArgNo());
    arguments.push_back(builder.CreateLoad(parameter.getType(), word));
  }
  builder.CreateCall(&kernel, arguments);
  builder.CreateRetVoid();
}

}  // namespace

void retarget(llvm::Module& module, KernelInterface& interface) {
  llvm::Function& kernel = find_kernel(module);
  kernel.getFnAttribute("nvvm.reqntid")
      .getValueAsString()
      .split(',')
      .first.getAsInteger(10, interface.required_threads);
  // A kernel may be called `exp`, and must not stand in for the host's function of that name.
  kernel.setName("emulated_kernel");
  place_shared_memory(module);
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    FunctionRewriter(function, interface).run();
    forward_struct_members(function);
  }
  add_entry(kernel, interface);
  llvm::StripDebugInfo(module);
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    function.setCallingConv(llvm::CallingConv::C);
    function.setAttributes(function.getAttributes().removeFnAttributes(module.getContext()));
    // Faults are exceptions, which pass through this code.
    function.setUWTableKind(llvm::UWTableKind::Default);
  }
}

}  // namespace tilescope::emulator
