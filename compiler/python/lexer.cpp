#include "compiler/python/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "compiler/python/utf8.h"
#include "core/source_file.h"
#include "core/text.h"

namespace tilescope::python {
namespace {

constexpr size_t kMaxBrackets = 200;
constexpr size_t kMaxIndents = 100;

constexpr auto kKeywords = std::to_array<std::string_view>(
    {"False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
     "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
     "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
     "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield"});

constexpr auto kLongOperators =
    std::to_array<std::string_view>({"**=", "//=", ">>=", "<<=", "...", "**", "//", ">>", "<<", "<=", ">=", "==",
                                     "!=",  "->",  ":=",  "+=",  "-=",  "*=", "/=", "%=", "&=", "|=", "^=", "@="});

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }
char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }

/// Without Unicode's tables: everything beyond ASCII but the blocks of spaces, punctuation and symbols.
bool is_name_character(char32_t c) {
  if (c < 0x80) return is_digit(static_cast<char>(c)) || c == '_' || ((c | 32) >= 'a' && (c | 32) <= 'z');
  static constexpr auto kOthers = std::to_array<std::pair<char32_t, char32_t>>(
      {{0x80, 0xA9},     {0xAB, 0xB4},     {0xB6, 0xB6},     {0xB8, 0xB9},      {0xBB, 0xBF},     {0xD7, 0xD7},
       {0xF7, 0xF7},     {0x2000, 0x203E}, {0x2041, 0x2070}, {0x2074, 0x207E},  {0x2080, 0x208E}, {0x20A0, 0x20CF},
       {0x2190, 0x2BFF}, {0x3000, 0x3004}, {0x3008, 0x3020}, {0xD800, 0xF8FF},  {0xFEFF, 0xFF0F}, {0xFF1A, 0xFF20},
       {0xFF3B, 0xFF3E}, {0xFF5B, 0xFF64}, {0xFFE0, 0xFFFF}, {0x1F000, 0x1FAFF}});
  return std::ranges::none_of(kOthers, [c](const auto& range) { return c >= range.first && c <= range.second; });
}

class Lexer {
 public:
  Lexer(std::string_view source, const SourcePosition& origin, bool is_expression)
      : source_(source), file_(origin.file), here_{origin.line, origin.column}, is_expression_(is_expression) {}

  Tokens run() {
    try {
      while (!at_end()) lex_line();
      begin();
      for (; indents_.size() > 1; indents_.pop_back()) emit(TokenKind::Dedent);
      emit(TokenKind::End);
    } catch (const InputError& error) {
      result_.error = error.diagnostic();
      begin();
      emit(TokenKind::Error);
    }
    return std::move(result_);
  }

 private:
  /// A tab counts both as up to eight columns and as one; indentation must mean the same either way.
  struct Indent {
    int wide = 0;
    int narrow = 0;
  };

  struct Quote {
    std::string_view marks;
    Point start;
    bool is_raw = false;
  };

  bool at_end() const { return offset_ >= source_.size(); }
  std::string_view rest() const { return source_.substr(offset_); }
  char peek(size_t ahead = 0) const { return offset_ + ahead < source_.size() ? source_[offset_ + ahead] : '\0'; }

  [[noreturn]] void fail(Point at, std::string message, const char* code = "syntax") const {
    throw InputError(code, std::move(message), {file_, at.line, at.column});
  }

  CodePoint current() const {
    const CodePoint point = first_code_point(rest());
    if (point.bytes == 0) fail(here_, "the text is not valid UTF-8; save the file as UTF-8");
    if (point.value == 0) fail(here_, "source code cannot contain null bytes");
    return point;
  }

  void advance(size_t count = 1) {
    for (; count > 0 && !at_end(); --count) {
      const CodePoint point = current();
      offset_ += point.bytes;
      here_ = point.value == '\n' ? Point{here_.line + 1, 1} : Point{here_.line, here_.column + 1};
    }
  }

  void begin() {
    start_offset_ = offset_;
    start_ = here_;
  }

  std::string_view lexeme() const { return source_.substr(start_offset_, offset_ - start_offset_); }
  void emit(TokenKind kind) { result_.tokens.push_back({kind, lexeme(), start_, here_}); }

  void take(TokenKind kind, size_t count) {
    begin();
    advance(count);
    emit(kind);
  }

  void skip_comment() {
    while (!at_end() && peek() != '\n') advance();
  }

  void skip_continuation() {
    advance();
    if (!at_end() && peek() != '\n') fail(here_, "unexpected character after line continuation character");
    const Point line_end = here_;
    advance();
    if (at_end()) fail(line_end, "unexpected end of file after a line continuation");
  }

  void skip_blanks() {
    while (true) {
      const char c = peek();
      if (is_one_of(c, " \t\f") || (c == '\n' && (is_expression_ || !brackets_.empty()))) {
        advance();
      } else if (c == '#') {
        skip_comment();
      } else if (c == '\\') {
        skip_continuation();
      } else {
        return;
      }
    }
  }

  void lex_line() {
    Indent indent;
    for (; is_one_of(peek(), " \t\f"); advance()) {
      const int wide = peek() == '\t' ? (indent.wide / 8 + 1) * 8 : indent.wide + 1;
      indent = peek() == '\f' ? Indent{} : Indent{wide, indent.narrow + 1};
    }
    skip_blanks();
    if (at_end() || peek() == '\n') return advance();
    if (!is_expression_) change_indent(indent);
    for (; !at_end() && peek() != '\n'; skip_blanks()) lex_token();
    if (!brackets_.empty()) fail_unclosed();
    if (!is_expression_) take(TokenKind::Newline, 1);
  }

  void change_indent(Indent indent) {
    const char* const mixed = "inconsistent use of tabs and spaces in indentation";
    begin();
    if (indent.wide > indents_.back().wide) {
      if (indent.narrow <= indents_.back().narrow) fail(here_, mixed);
      if (indents_.size() >= kMaxIndents) fail(here_, "too many levels of indentation", "limit");
      indents_.push_back(indent);
      return emit(TokenKind::Indent);
    }
    size_t kept = indents_.size();
    while (indent.wide < indents_[kept - 1].wide) --kept;
    if (indent.wide != indents_[kept - 1].wide) fail(here_, "unindent does not match any outer indentation level");
    if (indent.narrow != indents_[kept - 1].narrow) fail(here_, mixed);
    for (; indents_.size() > kept; indents_.pop_back()) emit(TokenKind::Dedent);
  }

  [[noreturn]] void fail_unclosed() {
    result_.unclosed = brackets_.back().start;
    fail(brackets_.back().start, fmt::format("'{}' was never closed", brackets_.back().text));
  }

  void lex_token() {
    begin();
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return lex_number();
    while (!at_end() && is_name_character(current().value)) advance();
    if (is_one_of(peek(), "'\"") && lexeme().size() <= 2) {
      std::string prefix;
      for (const char c : lexeme()) prefix += lower(c);
      for (const std::string_view known : {"", "r", "u", "b", "f", "br", "rb", "fr", "rf"}) {
        if (prefix == known) return lex_string(is_one_of('r', prefix), is_one_of('f', prefix));
      }
    }
    if (lexeme().empty()) return lex_operator();
    emit(std::ranges::binary_search(kKeywords, lexeme()) ? TokenKind::Keyword : TokenKind::Name);
  }

  void lex_operator() {
    for (const std::string_view op : kLongOperators) {
      if (peek() == op[0] && rest().starts_with(op)) return take(TokenKind::Operator, op.size());
    }
    const char c = peek();
    if (!is_one_of(c, "+-*/%@&|^~<>()[]{},:.;=!")) {
      const CodePoint point = current();
      const std::string shown = point.value < ' ' ? "" : fmt::format("'{}' ", rest().substr(0, point.bytes));
      fail(here_, fmt::format("invalid character {}(U+{:04X})", shown, static_cast<unsigned>(point.value)));
    }
    if (is_one_of(c, ")]}")) close_bracket(c);
    if (is_one_of(c, "([{")) return open_bracket();
    take(TokenKind::Operator, 1);
  }

  void open_bracket() {
    if (brackets_.size() >= kMaxBrackets) fail(here_, "too many nested parentheses; name some of the parts", "limit");
    take(TokenKind::Operator, 1);
    brackets_.push_back(result_.tokens.back());
  }

  void close_bracket(char closer) {
    if (brackets_.empty()) fail(here_, fmt::format("unmatched '{}'", closer));
    const Token& opener = brackets_.back();
    if (std::string_view("([{").find(opener.text) != std::string_view(")]}").find(closer)) {
      result_.unclosed = opener.start;
      const std::string line = opener.start.line == here_.line ? "" : fmt::format(" on line {}", opener.start.line);
      fail(here_, fmt::format("closing parenthesis '{}' does not match opening parenthesis '{}'{}", closer, opener.text,
                              line));
    }
    brackets_.pop_back();
  }

  /// Digits with single underscores between them.
  void lex_digits(std::string_view digits, std::string_view base) {
    do {
      if (peek() == '_') advance();
      if (!is_one_of(lower(peek()), digits)) fail(start_, fmt::format("invalid {} literal", base));
      while (is_one_of(lower(peek()), digits)) advance();
    } while (peek() == '_');
  }

  void lex_number() {
    constexpr std::string_view kDigits = "0123456789abcdef";
    std::string_view base = "decimal";
    if (const char mark = lower(peek(1)); peek() == '0' && is_one_of(mark, "xob")) {
      base = mark == 'x' ? "hexadecimal" : mark == 'o' ? "octal" : "binary";
      advance(2);
      lex_digits(kDigits.substr(0, mark == 'x' ? 16 : mark == 'o' ? 8 : 2), base);
    } else {
      lex_decimal(kDigits.substr(0, 10));
    }
    if (!at_end() && is_name_character(current().value)) {
      // `1if x else 2` is deprecated but legal.
      constexpr std::array kMayFollow{"and", "else", "for", "if", "in", "is", "not", "or"};
      if (std::ranges::none_of(kMayFollow, [&](const char* word) { return rest().starts_with(word); })) {
        fail(start_, fmt::format("invalid {} literal", base));
      }
    }
    emit(TokenKind::Number);
  }

  void lex_decimal(std::string_view digits) {
    if (peek() != '.') lex_digits(digits, "decimal");
    const size_t whole = lexeme().size();
    if (peek() == '.') {
      advance();
      if (is_digit(peek())) lex_digits(digits, "decimal");
    }
    if (const size_t mark = is_one_of(peek(1), "+-") ? 2 : 1; lower(peek()) == 'e' && is_digit(peek(mark))) {
      advance(mark);
      lex_digits(digits, "decimal");
    }
    if (lower(peek()) == 'j') advance();
    if (lexeme().size() == whole && lexeme()[0] == '0' && lexeme().find_first_not_of("0_") != std::string_view::npos) {
      fail(start_, "leading zeros in decimal integer literals are not permitted; use an 0o prefix for octal integers");
    }
  }

  void lex_string(bool is_raw, bool is_formatted) {
    const bool is_triple = peek(1) == peek() && peek(2) == peek();
    const Quote quote{rest().substr(0, is_triple ? 3 : 1), start_, is_raw};
    advance(quote.marks.size());
    if (is_formatted) {
      emit(TokenKind::FStringStart);
      lex_formatted_text(quote, false);
      return take(TokenKind::FStringEnd, quote.marks.size());
    }
    while (!at_closing(quote)) advance(peek() == '\\' ? 2 : 1);
    advance(quote.marks.size());
    emit(TokenKind::String);
  }

  bool at_closing(const Quote& quote) const {
    if (at_end() || (peek() == '\n' && quote.marks.size() == 1)) {
      fail(quote.start, fmt::format("unterminated {}string literal (detected at line {})",
                                    quote.marks.size() == 3 ? "triple-quoted " : "", here_.line));
    }
    return rest().starts_with(quote.marks);
  }

  /// Text and fields, up to the closing quote, or in a format specifier up to the closing brace.
  void lex_formatted_text(const Quote& quote, bool is_spec) {
    const auto flush = [&] {
      if (!lexeme().empty()) emit(TokenKind::FStringText);
    };
    begin();
    while (!(is_spec && (peek() == '}' || (peek() == '\n' && quote.marks.size() == 1))) && !at_closing(quote)) {
      if (!quote.is_raw && rest().starts_with("\\N{")) {
        while (peek() != '}' && !at_closing(quote)) advance();
        if (peek() == '}') advance();
      } else if (peek() == '\\') {
        advance(is_one_of(peek(1), "{}") ? 1 : 2);
      } else if (!is_one_of(peek(), "{}")) {
        advance();
      } else if (!is_spec && peek(1) == peek()) {
        advance(2);
      } else if (peek() == '}') {
        fail(here_, "f-string: single '}' is not allowed");
      } else {
        flush();
        lex_field(quote);
        begin();
      }
    }
    flush();
  }

  void lex_field(const Quote& quote) {
    open_bracket();
    const size_t depth = brackets_.size();
    for (skip_blanks(); brackets_.size() > depth || !is_one_of(peek(), ":}"); skip_blanks()) {
      if (at_end()) fail_unclosed();
      if (peek() == quote.marks[0] && !closes_on_this_line()) fail(here_, "f-string: expecting '}'");
      lex_token();
    }
    if (peek() == ':') {
      take(TokenKind::Operator, 1);
      lex_formatted_text(quote, true);
      skip_blanks();
      if (peek() != '}') fail(here_, "f-string: expecting '}'");
    }
    brackets_.pop_back();
    take(TokenKind::Operator, 1);
  }

  /// Whether the quote here can open a string. If not, it ends an f-string with a field left open.
  bool closes_on_this_line() const {
    const size_t next = source_.find_first_of(std::string{peek(), '\n'}, offset_ + 1);
    return next != std::string_view::npos && (source_[next] != '\n' || is_one_of(source_[next - 1], "\\"));
  }

  std::string_view source_;
  std::string file_;
  size_t offset_ = 0;
  Point here_;
  size_t start_offset_ = 0;
  Point start_;
  bool is_expression_;
  std::vector<Indent> indents_{Indent{}};
  std::vector<Token> brackets_;
  Tokens result_;
};

}  // namespace

std::string normalize_source(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::string source;
  source.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) != "\r\n") source += text[i] == '\r' ? '\n' : text[i];
  }
  return source;
}

Tokens tokenize(std::string_view source, const SourcePosition& origin, bool is_expression) {
  return Lexer(source, origin, is_expression).run();
}

}  // namespace tilescope::python
