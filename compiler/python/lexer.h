#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/python/ast.h"

namespace tilescope::python {

// clang-format off
enum class TokenKind : uint8_t {
  Name, Keyword, Operator, Number, String,
  FStringStart, FStringText, FStringEnd,  ///< Between them stand the tokens of each field, braces included.
  Newline, Indent, Dedent, End, Error,
};
// clang-format on

struct Token {
  TokenKind kind = TokenKind::End;
  std::string_view text;  ///< As written.
  Point start;
  Point end;
};

/// The last token is End, or Error, so that the parser can report an earlier fault first.
struct Tokens {
  std::vector<Token> tokens;
  std::optional<Diagnostic> error;
  std::optional<Point> unclosed;  ///< The bracket that `error` is about, if any.
};

/// `text` with no byte order mark and with LF line ends, as `tokenize` needs it.
std::string normalize_source(std::string_view text);

/// The tokens point into `source`. A lone expression has no Newline, Indent or Dedent.
Tokens tokenize(std::string_view source, const SourcePosition& origin, bool is_expression);

}  // namespace tilescope::python
