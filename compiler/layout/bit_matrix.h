#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

namespace tilescope::layout {

/// A vector over GF(2).
using Bits = uint32_t;

/// A matrix over GF(2). Column i is the image of input bit i.
using Columns = std::vector<Bits>;

constexpr Bits bit(int index) { return Bits{1} << index; }
constexpr int log2_exact(int64_t power_of_two) { return std::countr_zero(static_cast<uint64_t>(power_of_two)); }

/// The XOR of the columns that `input` selects.
Bits multiply(const Columns& matrix, Bits input);

/// An input that `multiply` takes to `output`, if there is one.
std::optional<Bits> solve(const Columns& matrix, Bits output);

int rank(Columns matrix);

/// The OR of all columns: the output bits that any input can change.
Bits support(const Columns& matrix);

/// The input bits whose column is zero.
Bits ignored_inputs(const Columns& matrix);

/// A column for each set bit of `mask`, lowest first.
Columns unit_columns(Bits mask);

/// `value` without the bits of `mask`, the higher ones moved down to close the gaps.
Bits squeeze_out(Bits value, Bits mask);

Columns concatenate(Columns first, const Columns& second);

/// Columns `begin` to `end`, or as many of them as there are.
Columns slice(const Columns& matrix, size_t begin, size_t end);

bool contains(const Columns& matrix, Bits column);

}  // namespace tilescope::layout
