#include "compiler/codegen/emitter.h"

#include <llvm/IR/Module.h>

namespace tilescope::codegen {

using llvm::Value;

Emitter::Emitter(const passes::LoweredKernel& kernel, const BackendOptions& backend, llvm::Module& output)
    : lowered(kernel), options(backend), module(output), build(output.getContext()) {}

llvm::Type* Emitter::llvm_type(DType dtype) {
  switch (dtype) {
    case DType::F16: return build.getHalfTy();
    case DType::BF16: return build.getBFloatTy();
    case DType::F32: return build.getFloatTy();
    case DType::F64: return build.getDoubleTy();
    default: return build.getIntNTy(bit_width(dtype));
  }
}

llvm::Type* Emitter::llvm_type(const ir::Type& type) {
  return type.pointer ? build.getPtrTy(kGlobalSpace) : llvm_type(type.dtype);
}

void Emitter::unsupported(const ir::Op& op, const std::string& message) const {
  throw InputError(lowered.kernel.diagnostic_at(op.loc, "unsupported", message + ", or try an installed --toolchain"));
}

llvm::BasicBlock* Emitter::add_block(const char* name) {
  llvm::BasicBlock* current = build.GetInsertBlock();
  return llvm::BasicBlock::Create(module.getContext(), name, current->getParent(), current->getNextNode());
}

void Emitter::when(Value* condition, const std::function<void()>& body) {
  if (condition == nullptr) return body();
  llvm::BasicBlock* after = add_block("all");
  llvm::BasicBlock* taken = add_block("some");
  build.CreateCondBr(condition, taken, after);
  build.SetInsertPoint(taken);
  body();
  build.CreateBr(after);
  build.SetInsertPoint(after);
}

Value* Emitter::call_intrinsic(const std::string& name, std::vector<Value*> arguments,
                               const std::vector<llvm::Type*>& overloads) {
  const llvm::Intrinsic::ID id = llvm::Intrinsic::lookupIntrinsicID("llvm." + name);
  if (id == llvm::Intrinsic::not_intrinsic) throw InternalError("LLVM has no intrinsic " + name);
  llvm::Function* callee = llvm::Intrinsic::getOrInsertDeclaration(&module, id, overloads);
  // The same packed word is an integer to some instructions and a pair of halves to others.
  for (size_t i = 0; i < arguments.size(); ++i)
    arguments[i] = build.CreateBitCast(arguments[i], callee->getArg(i)->getType());
  return build.CreateCall(callee, arguments);
}

Value* Emitter::call_libdevice(const std::string& name, llvm::Type* result, const std::vector<Value*>& arguments) {
  std::vector<llvm::Type*> parameters;
  for (Value* argument : arguments) parameters.push_back(argument->getType());
  return build.CreateCall(module.getOrInsertFunction(name, llvm::FunctionType::get(result, parameters, false)),
                          arguments);
}

void Emitter::barrier() {
  if (lowered.warps == 1) return sync_warp();
  call_intrinsic("nvvm.barrier.cta.sync.aligned.all", {build.getInt32(0)});
}

void Emitter::sync_warp() { call_intrinsic("nvvm.bar.warp.sync", {build.getInt32(~0U)}); }

Value* Emitter::shuffle(const char* mode, Value* value, Value* lane) {
  const auto shuffle_word = [&](Value* word) {
    return call_intrinsic(std::string("nvvm.shfl.sync.") + mode + ".i32",
                          {build.getInt32(~0U), build.CreateZExtOrTrunc(word, build.getInt32Ty()), lane,
                           build.getInt32(layout::kWarpSize - 1)});
  };
  Value* bits = to_bits(value);
  Value* moved = build.CreateZExtOrTrunc(shuffle_word(bits), bits->getType());
  if (bits->getType()->isIntegerTy(64)) {
    Value* high = build.CreateZExt(shuffle_word(build.CreateLShr(bits, 32)), bits->getType());
    moved = build.CreateOr(moved, build.CreateShl(high, 32));
  }
  return from_bits(moved, value->getType());
}

void Emitter::at_entry(const std::function<void()>& body) {
  const llvm::IRBuilderBase::InsertPointGuard guard(build);
  llvm::BasicBlock& entry = build.GetInsertBlock()->getParent()->getEntryBlock();
  const llvm::DebugLoc location = build.getCurrentDebugLocation();
  if (&entry != build.GetInsertBlock()) build.SetInsertPoint(entry.getTerminator());
  build.SetCurrentDebugLocation(location);
  body();
}

Value* Emitter::thread_part(const layout::Columns& columns) {
  Value*& cached = thread_parts_[columns];
  if (cached != nullptr) return cached;
  std::map<int, layout::Bits> masks_by_shift;
  for (size_t input = 0; input < columns.size(); ++input) {
    for (layout::Bits output : layout::unit_columns(columns[input])) {
      masks_by_shift[layout::log2_exact(output) - static_cast<int>(input)] |= layout::bit(input);
    }
  }
  at_entry([&] {
    for (const auto& [shift, mask] : masks_by_shift) {
      Value* field = build.CreateAnd(call_intrinsic("nvvm.read.ptx.sreg.tid.x"), mask);
      if (shift != 0)
        field = shift > 0 ? build.CreateShl(field, shift, "", true, true) : build.CreateLShr(field, -shift);
      cached = cached == nullptr ? field : build.CreateXor(cached, field);
    }
  });
  if (cached == nullptr) cached = build.getInt32(0);
  return cached;
}

Value* Emitter::is_first_among(layout::Bits thread_bits) {
  if (thread_bits == 0) return nullptr;
  layout::Columns kept(std::bit_width(thread_bits));
  for (layout::Bits column : layout::unit_columns(thread_bits)) kept[layout::log2_exact(column)] = column;
  return build.CreateIsNull(thread_part(kept));
}

Value* Emitter::to_bits(Value* element) {
  llvm::Type* type = element->getType();
  if (type->isPointerTy()) return build.CreatePtrToInt(element, build.getInt64Ty());
  if (type->isIntegerTy(1)) return build.CreateZExt(element, build.getInt8Ty());
  return build.CreateBitCast(element, build.getIntNTy(type->getPrimitiveSizeInBits()));
}

Value* Emitter::from_bits(Value* bits, llvm::Type* element) {
  if (element->isPointerTy()) return build.CreateIntToPtr(bits, element);
  if (element->isIntegerTy(1)) return build.CreateIsNotNull(bits);
  return build.CreateBitCast(bits, element);
}

Value* Emitter::join_halves(Value* low, Value* high) {
  const auto origin = origins_.find(low);
  if (origin != origins_.end() && origin->second.high == high) return origin->second.word;
  if (low->getType()->getPrimitiveSizeInBits() <= 8) {
    const auto widen = [&](Value* byte) { return build.CreateZExt(byte, build.getInt16Ty()); };
    return build.CreateOr(widen(low), build.CreateShl(widen(high), 8));
  }
  Value* pair = llvm::PoisonValue::get(llvm::FixedVectorType::get(low->getType(), 2));
  pair = build.CreateInsertElement(build.CreateInsertElement(pair, low, uint64_t{0}), high, 1);
  return build.CreateBitCast(pair, build.getInt32Ty());
}

Registers Emitter::pack(const Registers& elements) {
  Registers words = elements;
  while (words.size() > 1 && !words[0]->getType()->isPointerTy() &&
         words[0]->getType()->getPrimitiveSizeInBits() < 32) {
    for (size_t i = 0; i < words.size() / 2; ++i) words[i] = join_halves(words[2 * i], words[2 * i + 1]);
    words.resize(words.size() / 2);
  }
  for (Value*& word : words) word = to_bits(word);
  return words;
}

void Emitter::unpack_word(Value* word, llvm::Type* element, Registers& elements) {
  const unsigned element_bits = element->isPointerTy() ? 64 : std::max(element->getScalarSizeInBits(), 8U);
  const unsigned word_bits = word->getType()->getScalarSizeInBits();
  if (word_bits == element_bits) return elements.push_back(from_bits(word, element));
  Value* low = nullptr;
  Value* high = nullptr;
  if (word_bits == 16) {
    low = build.CreateTrunc(word, build.getInt8Ty());
    high = build.CreateTrunc(build.CreateLShr(word, 8), build.getInt8Ty());
  } else {
    Value* pair =
        build.CreateBitCast(word, llvm::FixedVectorType::get(element_bits == 16 ? element : build.getInt16Ty(), 2));
    low = build.CreateExtractElement(pair, uint64_t{0});
    high = build.CreateExtractElement(pair, 1);
  }
  origins_[low] = {high, word};
  unpack_word(low, element, elements);
  unpack_word(high, element, elements);
}

Registers Emitter::unpack(const Registers& words, llvm::Type* element) {
  Registers elements;
  for (Value* word : words) unpack_word(word, element, elements);
  return elements;
}

}  // namespace tilescope::codegen
