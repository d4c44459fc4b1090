#pragma once

// The values of number and string tokens.

#include <optional>
#include <string_view>

#include "compiler/python/ast.h"

namespace tilescope::python {

/// Digits alone. Nullopt if one does not belong to the base, or the number does not fit.
std::optional<Int> parse_digits(std::string_view digits, int base);

/// Decimal text with no sign or underscores, in any locale. Out of range it is infinity or zero.
std::optional<double> parse_float(std::string_view text);

/// Sets the type and value of `constant` from a Number token.
void read_number(std::string_view token, ast::Constant& constant);

struct StringStyle {
  bool is_raw = false;
  bool is_bytes = false;
  bool is_formatted = false;
};

/// Reads the prefix of a String or FStringStart token.
StringStyle style_of(std::string_view token);

/// Appends the text between the quotes to `constant`. Throws a `syntax` error with no position.
void append_string(std::string_view body, StringStyle style, ast::Constant& constant);

}  // namespace tilescope::python
