#include "compiler/layout/bit_matrix.h"

#include <algorithm>
#include <array>

namespace tilescope::layout {

Bits multiply(const Columns& matrix, Bits input) {
  Bits output = 0;
  for (size_t i = 0; i < matrix.size(); ++i) {
    if ((input & bit(i)) != 0) output ^= matrix[i];
  }
  return output;
}

std::optional<Bits> solve(const Columns& matrix, Bits output) {
  struct Pair {
    Bits image = 0;
    Bits input = 0;
  };
  std::array<Pair, 33> pivots{};  // Indexed by the width of the image.
  const auto eliminate = [&](Pair pair) {
    while (pair.image != 0) {
      const Pair& pivot = pivots[std::bit_width(pair.image)];
      if (pivot.image == 0) break;
      pair = {pair.image ^ pivot.image, pair.input ^ pivot.input};
    }
    return pair;
  };
  for (size_t i = 0; i < matrix.size(); ++i) {
    const Pair rest = eliminate({matrix[i], bit(i)});
    pivots[std::bit_width(rest.image)] = rest;
  }
  const Pair rest = eliminate({output, 0});
  return rest.image == 0 ? std::optional(rest.input) : std::nullopt;
}

int rank(Columns matrix) {
  int independent = 0;
  for (size_t i = 0; i < matrix.size(); ++i) {
    if (matrix[i] == 0) continue;
    ++independent;
    const Bits pivot = std::bit_floor(matrix[i]);
    for (size_t j = i + 1; j < matrix.size(); ++j) {
      if ((matrix[j] & pivot) != 0) matrix[j] ^= matrix[i];
    }
  }
  return independent;
}

Bits support(const Columns& matrix) {
  Bits all = 0;
  for (Bits column : matrix) all |= column;
  return all;
}

Bits ignored_inputs(const Columns& matrix) {
  Bits ignored = 0;
  for (size_t i = 0; i < matrix.size(); ++i) {
    if (matrix[i] == 0) ignored |= bit(i);
  }
  return ignored;
}

Columns unit_columns(Bits mask) {
  Columns columns;
  for (; mask != 0; mask &= mask - 1) columns.push_back(bit(std::countr_zero(mask)));
  return columns;
}

Bits squeeze_out(Bits value, Bits mask) {
  while (mask != 0) {
    const Bits highest = std::bit_floor(mask);
    value = (value & (highest - 1)) | ((value >> 1) & ~(highest - 1));
    mask ^= highest;
  }
  return value;
}

Columns concatenate(Columns first, const Columns& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Columns slice(const Columns& matrix, size_t begin, size_t end) {
  return {matrix.begin() + std::min(begin, matrix.size()), matrix.begin() + std::min(end, matrix.size())};
}

bool contains(const Columns& matrix, Bits column) { return std::ranges::find(matrix, column) != matrix.end(); }

}  // namespace tilescope::layout
