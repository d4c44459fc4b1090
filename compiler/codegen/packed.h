#pragma once

// Narrow elements as parts of 32-bit words, on which one instruction does the work of two.

#include "compiler/codegen/emitter.h"

namespace tilescope::codegen {

struct PlaceInWord {
  llvm::Value* word;
  int byte;

  bool operator==(const PlaceInWord&) const = default;
};

/// The word that `Emitter::unpack` took the element from, if it did.
std::optional<PlaceInWord> place_in_word(llvm::Value* element);

/// Whether two 16-bit elements are the halves of one word already.
bool are_packed(llvm::Value* low, llvm::Value* high);

/// Two 16-bit elements as a vector, and back.
llvm::Value* to_pair(Emitter& emitter, llvm::Value* low, llvm::Value* high);
Registers from_pair(Emitter& emitter, llvm::Value* pair);

}  // namespace tilescope::codegen
