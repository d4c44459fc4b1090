#pragma once

#include <bit>
#include <cstdint>

#include "compiler/interpreter/word.h"

namespace tilescope::interpreter {

/// One step of a plan, counted from 1, among those that access memory or can spoil a value.
using Site = uint16_t;

/// What is wrong with one element, and where that began. It fills a word, so it is moved as data is.
struct Mark {
  Site undefined = 0;  ///< The load whose masked-off or padded lane went into it.
  Site flaw = 0;       ///< In an integer or an address, the op that wrapped. In a float, the one that left the finite.
  /// With a flaw. Of an integer, a float: what it lacks of the number that nothing wrapped. Of a float: its origin's
  /// index in the executor's list.
  uint32_t detail = 0;

  static Mark of(Word word) { return std::bit_cast<Mark>(word); }
  Word word() const { return std::bit_cast<Word>(*this); }
  double shortfall() const { return std::bit_cast<float>(detail); }
};

}  // namespace tilescope::interpreter
