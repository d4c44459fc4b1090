#include "compiler/ir/parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <unordered_map>

#include "core/roundoff.h"
#include "core/text.h"

namespace tilescope::ir {
namespace {

constexpr int kMaxDepth = 200;

bool is_word_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.' || c >= 0x80; }

template <typename Number>
std::optional<Number> to_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

/// `to_number` would also take words such as "NaN" and "Infinity", which the printer leaves bare as texts.
bool may_be_float(std::string_view text) {
  return text == "inf" || text == "nan" || text.find_first_of("-.0123456789") == 0;
}

struct Token {
  std::string_view text;  ///< Empty at the end of the input.
  int line = 1;
  int column = 1;
};

/// The length of the token that `rest` starts with: a name, word, number, string, or single character.
size_t token_length(std::string_view rest) {
  size_t length = 1;
  if (rest[0] == '"') {
    while (length < rest.size() && rest[length] != '"') length += rest[length] == '\\' ? 2 : 1;
    return std::min(length + 1, rest.size());
  }
  if (rest[0] != '%' && rest[0] != '-' && !is_word_character(rest[0])) return 1;
  const bool numeric = rest[0] == '-' || is_digit(rest[0]);
  for (; length < rest.size(); ++length) {
    const bool exponent_sign = numeric && rest[length - 1] == 'e' && (rest[length] == '-' || rest[length] == '+');
    if (!is_word_character(rest[length]) && !exponent_sign) break;
  }
  return length;
}

/// Line ends are tokens, except between parentheses.
std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  Token next;
  int parentheses = 0;
  while (!text.empty()) {
    const bool comment = text.starts_with("//");
    next.text = text.substr(0, comment ? text.find('\n') : token_length(text));
    text.remove_prefix(next.text.size());
    parentheses += static_cast<int>(next.text == "(") - static_cast<int>(next.text == ")");
    const bool line_end = next.text == "\n";
    const bool blank = line_end ? parentheses > 0 : next.text == " " || next.text == "\t" || next.text == "\r";
    if (!comment && !blank) tokens.push_back(next);
    next.line += static_cast<int>(line_end);
    next.column = line_end ? 1 : next.column + static_cast<int>(next.text.size());
  }
  next.text = {};
  tokens.push_back(next);
  return tokens;
}

class Parser {
 public:
  Parser(std::string_view text, const std::string& file) : file_(file), tokens_(tokenize(text)) {}

  Kernel parse() {
    skip_line_ends();
    const Token first = peek();
    expect("kernel");
    kernel_.name = read_text();
    kernel_.loc = locate(first);
    expect("(");
    read_list(")", [&] {
      kernel_.body.arguments.push_back(read_declaration());
      kernel_.parameters.push_back(read_facts());
    });
    read_body(kernel_.body, 0);
    skip_line_ends();
    if (!peek().text.empty()) fail_expecting("nothing after the kernel");
    return std::move(kernel_);
  }

 private:
  const Token& peek(size_t ahead = 0) const { return tokens_[std::min(at_ + ahead, tokens_.size() - 1)]; }
  const Token& take() { return tokens_[std::min(at_++, tokens_.size() - 1)]; }

  bool accept(std::string_view text) {
    if (peek().text != text) return false;
    ++at_;
    return true;
  }

  void expect(std::string_view text) {
    if (!accept(text)) fail_expecting(fmt::format("'{}'", text));
  }

  void skip_line_ends() {
    while (accept("\n")) {
    }
  }

  [[noreturn]] void fail(const Token& token, std::string message, std::string code = "syntax") const {
    throw InputError(std::move(code), std::move(message), {file_, token.line, token.column});
  }

  [[noreturn]] void fail_expecting(std::string_view wanted) const {
    std::string found = fmt::format("'{}'", peek().text);
    if (peek().text.empty()) found = "the end of the text";
    if (peek().text == "\n") found = "the end of the line";
    fail(peek(), fmt::format("expected {}, found {}", wanted, found));
  }

  Loc locate(const Token& token) { return kernel_.add_location({{file_, token.line, token.column}, kernel_.name}); }

  /// Items separated by commas, and then `closer`.
  template <typename ReadItem>
  void read_list(std::string_view closer, const ReadItem& read_item) {
    if (accept(closer)) return;
    do read_item();
    while (accept(","));
    expect(closer);
  }

  int64_t read_integer() {
    std::optional<int64_t> number = to_number<int64_t>(peek().text);
    if (!number) number = to_number<uint64_t>(peek().text);
    if (!number) fail_expecting("an integer");
    take();
    return *number;
  }

  std::string read_text() {
    const std::string_view text = peek().text;
    const bool quoted = text.size() >= 2 && text.front() == '"' && text.back() == '"';
    if (!quoted && (text.empty() || !is_word_character(text.front()) || is_digit(text.front()))) {
      fail_expecting("a word or a quoted string");
    }
    take();
    if (!quoted) return std::string(text);
    std::string plain;
    for (size_t i = 1; i + 1 < text.size(); ++i) {
      const bool escaped = text[i] == '\\';
      if (escaped) ++i;
      plain += escaped && text[i] == 'n' ? '\n' : text[i];
    }
    return plain;
  }

  std::vector<int64_t> read_integers() {
    std::vector<int64_t> items;
    read_list("]", [&] { items.push_back(read_integer()); });
    return items;
  }

  AttrValue read_attribute_value() {
    if (accept("[")) return read_integers();
    if (to_number<int64_t>(peek().text) || to_number<uint64_t>(peek().text)) return read_integer();
    if (may_be_float(peek().text) && to_number<double>(peek().text)) return *to_number<double>(take().text);
    return read_text();
  }

  Attribute read_attribute(const Op& op) {
    const std::optional<Attr> key = parse_attr(peek().text);
    if (!key) fail_expecting("an attribute");
    if (key == Attr::Value && op.has(Attr::Value)) fail(peek(), "'value' is given twice");
    take();
    return {*key, accept("=") ? read_attribute_value() : AttrValue(int64_t{1})};
  }

  Type read_type() {
    const bool pointer = accept("*");
    const std::optional<DType> dtype = parse_dtype(peek().text);
    if (!dtype) fail_expecting("a type");
    take();
    return {*dtype, accept("[") ? read_integers() : Shape{}, pointer};
  }

  ParameterFacts read_facts() {
    ParameterFacts facts;
    if (!accept("{")) return facts;
    read_list("}", [&] {
      if (accept("negative")) {
        facts.negative = true;
        return;
      }
      if (peek().text != "divisor" && peek().text != "alias_of") fail_expecting("'divisor', 'alias_of' or 'negative'");
      int& fact = take().text == "divisor" ? facts.divisor : facts.alias_of;
      expect("=");
      fact = static_cast<int>(read_integer());
    });
    return facts;
  }

  bool at_name() const { return peek().text.size() > 1 && peek().text.front() == '%'; }

  Token read_name() {
    if (!at_name()) fail_expecting("a value such as %x");
    return take();
  }

  std::vector<Token> read_names() {
    std::vector<Token> names;
    if (!at_name()) return names;
    do names.push_back(read_name());
    while (accept(","));
    return names;
  }

  Value define(const Token& name, Type type) {
    const Value value =
        kernel_.add_value(std::move(type), is_digit(name.text[1]) ? "" : std::string(name.text.substr(1)));
    if (!visible_.emplace(name.text, value).second) fail(name, fmt::format("{} is already defined", name.text));
    definitions_.push_back(name.text);
    return value;
  }

  Value use(const Token& name) const {
    const auto found = visible_.find(name.text);
    if (found == visible_.end()) fail(name, fmt::format("{} is not defined here", name.text));
    return found->second;
  }

  Value read_declaration() {
    const Token name = read_name();
    expect(":");
    return define(name, read_type());
  }

  void read_body(Block& block, int depth) {
    if (depth > kMaxDepth) fail(peek(), fmt::format("regions nest more than {} deep", kMaxDepth), "limit");
    expect("{");
    for (skip_line_ends(); peek().text != "}"; skip_line_ends()) {
      block.ops.push_back(read_op(depth));
      if (peek().text != "}" && peek().text != "\n") fail_expecting("the end of the line");
    }
    const Token closer = take();
    if (block.ops.empty() || block.ops.back().opcode != Opcode::Yield) block.ops.push_back({.loc = locate(closer)});
  }

  Block read_region(int depth) {
    Block block;
    const size_t outer = definitions_.size();
    if (accept("(")) read_list(")", [&] { block.arguments.push_back(read_declaration()); });
    read_body(block, depth);
    for (; definitions_.size() > outer; definitions_.pop_back()) visible_.erase(definitions_.back());
    return block;
  }

  void read_regions(Op& op, int depth) {
    if (peek().text != "(" && peek().text != "{") return;
    do op.regions.push_back(read_region(depth));
    while (accept(op.opcode == Opcode::If ? "else" : "do"));
    if (op.opcode == Opcode::If && op.regions.size() == 1) op.regions.emplace_back().ops.push_back({.loc = op.loc});
  }

  Op read_op(int depth) {
    Op op{.loc = locate(peek())};
    const std::vector<Token> results = read_names();
    if (!results.empty()) expect("=");
    const std::optional<Opcode> opcode = parse_opcode(peek().text);
    if (!opcode) fail_expecting("an op");
    take();
    op.opcode = *opcode;
    for (const Token& name : read_names()) op.operands.push_back(use(name));
    if (op.opcode == Opcode::Constant && peek().text != "{") op.set(Attr::Value, read_attribute_value());
    // A region's brace ends its line.
    if (peek(1).text != "\n" && accept("{")) read_list("}", [&] { op.attributes.push_back(read_attribute(op)); });
    std::vector<Type> types;
    while (types.size() < results.size()) {
      expect(types.empty() ? ":" : ",");
      types.push_back(read_type());
    }
    read_regions(op, depth + 1);
    for (size_t i = 0; i < results.size(); ++i) op.results.push_back(define(results[i], types[i]));
    if (op.opcode == Opcode::Constant && !types.empty()) round_constant(op, types.front().dtype);
    return op;
  }

  static void round_constant(Op& op, DType dtype) {
    for (auto& [key, value] : op.attributes) {
      if (key != Attr::Value || !is_float(dtype)) continue;
      if (const auto* integer = std::get_if<int64_t>(&value)) value = static_cast<double>(*integer);
      if (auto* real = std::get_if<double>(&value)) *real = rounded_to(dtype, *real);
    }
  }

  const std::string& file_;
  std::vector<Token> tokens_;
  size_t at_ = 0;
  Kernel kernel_;
  std::unordered_map<std::string_view, Value> visible_;
  std::vector<std::string_view> definitions_;  ///< The visible names, oldest first.
};

}  // namespace

Kernel parse(std::string_view text, const std::string& file) { return Parser(text, file).parse(); }

}  // namespace tilescope::ir
