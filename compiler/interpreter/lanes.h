#pragma once

#include <type_traits>

#include "compiler/interpreter/plan.h"
#include "compiler/interpreter/simd.h"

namespace tilescope::interpreter {

// Loops over a step's elements. `Number` says how to read the operands: as double, int64_t or Word.

template <typename Number>
Word to_word(Number number) {
  if constexpr (std::is_floating_point_v<Number>) {
    return as_word(number);
  } else {
    return static_cast<Word>(number);
  }
}

template <typename Number, typename Function>
void map_unary(const Step& step, Function function) {
  const Word* a = step.in[0]->words.data();
  const std::span<Word> out = step.out[0]->words;
  vectorised([=] {
    for (size_t i = 0; i < out.size(); ++i) out[i] = to_word(function(std::bit_cast<Number>(a[i])));
  });
}

template <typename Number, typename Function>
void map_binary(const Step& step, Function function) {
  const Word* a = step.in[0]->words.data();
  const Word* b = step.in[1]->words.data();
  const std::span<Word> out = step.out[0]->words;
  vectorised([=] {
    for (size_t i = 0; i < out.size(); ++i) {
      out[i] = to_word(function(std::bit_cast<Number>(a[i]), std::bit_cast<Number>(b[i])));
    }
  });
}

}  // namespace tilescope::interpreter
