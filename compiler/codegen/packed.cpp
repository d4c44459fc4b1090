#include "compiler/codegen/packed.h"

namespace tilescope::codegen {

using llvm::Value;

std::optional<PlaceInWord> place_in_word(Value* element) {
  int byte = 0;
  if (auto* narrowed = llvm::dyn_cast<llvm::TruncInst>(element); narrowed && narrowed->getSrcTy()->isIntegerTy(16)) {
    element = narrowed->getOperand(0);
    if (auto* shift = llvm::dyn_cast<llvm::LShrOperator>(element)) {
      if (shift->getOperand(1) != llvm::ConstantInt::get(shift->getType(), 8)) return std::nullopt;
      element = shift->getOperand(0);
      byte = 1;
    }
  }
  auto* half = llvm::dyn_cast<llvm::ExtractElementInst>(element);
  auto* pair = half != nullptr ? llvm::dyn_cast<llvm::BitCastInst>(half->getVectorOperand()) : nullptr;
  if (pair == nullptr || !pair->getSrcTy()->isIntegerTy(32) || half->getType()->getScalarSizeInBits() != 16) {
    return std::nullopt;
  }
  return PlaceInWord{pair->getOperand(0),
                     byte + (llvm::cast<llvm::ConstantInt>(half->getIndexOperand())->isZero() ? 0 : 2)};
}

bool are_packed(Value* low, Value* high) {
  const std::optional<PlaceInWord> first = place_in_word(low);
  return first && first->byte == 0 && place_in_word(high) == PlaceInWord{first->word, 2};
}

Value* to_pair(Emitter& emitter, Value* low, Value* high) {
  Value* word = emitter.pack({low, high})[0];
  llvm::Type* type = llvm::FixedVectorType::get(low->getType(), 2);
  auto* cast = llvm::dyn_cast<llvm::BitCastInst>(word);
  return cast != nullptr && cast->getSrcTy() == type ? cast->getOperand(0) : emitter.build.CreateBitCast(word, type);
}

Registers from_pair(Emitter& emitter, Value* pair) {
  return emitter.unpack({emitter.build.CreateBitCast(pair, emitter.build.getInt32Ty())},
                        pair->getType()->getScalarType());
}

}  // namespace tilescope::codegen
