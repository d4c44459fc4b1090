#include "compiler/python/parser.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/python/grammar.h"

namespace tilescope::python {
namespace {

constexpr const char* kTooDeep = "the code is nested too deeply; split it into several statements";

bool precedes(Point a, Point b) { return a.line < b.line || (a.line == b.line && a.column < b.column); }

std::string describe(const Token& token) {
  switch (token.kind) {
    case TokenKind::Newline: return "the end of the line";
    case TokenKind::Indent: return "an indented line";
    case TokenKind::Dedent: return "the end of the block";
    case TokenKind::End: return "the end of the text";
    case TokenKind::String:
    case TokenKind::FStringStart:
    case TokenKind::FStringText: return "a string";
    default: return fmt::format("'{}'", token.text);
  }
}

}  // namespace

SyntaxTree parse_module(std::string_view text, const std::string& file) {
  return Grammar::parse(text, {file, 1, 1}, false);
}

SyntaxTree parse_expression(std::string_view text, const SourcePosition& origin) {
  return Grammar::parse(text, origin, true);
}

SyntaxTree Grammar::parse(std::string_view text, const SourcePosition& origin, bool is_expression) {
  const std::string source = normalize_source(text);
  Grammar grammar;
  grammar.tree_.file = std::make_unique<std::string>(origin.file);
  grammar.lexed_ = tokenize(source, origin, is_expression);
  grammar.last_end_ = {origin.line, origin.column};
  grammar.tree_.root = is_expression ? grammar.expressions() : grammar.module();
  if (!grammar.at(TokenKind::End)) grammar.fail_expected("the end of the expression");
  grammar.check_depth();
  return std::move(grammar.tree_);
}

Grammar::Nesting::Nesting(Grammar& grammar) : grammar_(grammar) {
  if (++grammar.depth_ > kMaxTreeDepth) grammar.fail(grammar.here(), kTooDeep, "limit");
}

// Chains such as `a + b + c` are parsed by loops, so their depth shows only in the finished tree.
void Grammar::check_depth() const {
  std::vector<std::pair<const Node*, int>> pending{{tree_.root, 1}};
  while (!pending.empty()) {
    const auto [node, depth] = pending.back();
    pending.pop_back();
    if (depth > kMaxTreeDepth) fail(node->start, kTooDeep, "limit");
    for (const Node* child : children_of(*node)) pending.emplace_back(child, depth + 1);
  }
}

const Token& Grammar::peek(size_t ahead) const {
  return lexed_.tokens[std::min(index_ + ahead, lexed_.tokens.size() - 1)];
}

bool Grammar::at(std::string_view text, size_t ahead) const {
  const Token& token = peek(ahead);
  return token.kind <= TokenKind::Operator && token.text == text;
}

bool Grammar::at_expression() const {
  if (at(TokenKind::Name) || at(TokenKind::Number) || at(TokenKind::String) || at(TokenKind::FStringStart)) return true;
  for (const char* text :
       {"(", "[", "{", "-", "+", "~", "*", "...", "not", "lambda", "await", "None", "True", "False"}) {
    if (at(text)) return true;
  }
  return false;
}

const Token& Grammar::next() {
  const Token& token = peek();
  ++index_;
  if (token.kind < TokenKind::Newline) last_end_ = token.end;
  return token;
}

bool Grammar::accept(std::string_view text) {
  if (!at(text)) return false;
  next();
  return true;
}

bool Grammar::accept(TokenKind kind) {
  if (!at(kind)) return false;
  next();
  return true;
}

void Grammar::expect(std::string_view text) {
  if (!accept(text)) fail_expected(fmt::format("'{}'", text));
}

void Grammar::expect_closing(std::string_view bracket, Point last_item) {
  if (accept(bracket)) return;
  if (at_expression()) fail(last_item, "invalid syntax; perhaps you forgot a comma?");
  fail_expected(fmt::format("',' or '{}'", bracket));
}

std::string Grammar::identifier() {
  if (!at(TokenKind::Name)) fail_expected("a name");
  return std::string(next().text);
}

void Grammar::fail(Point point, const std::string& message, const char* code) const {
  // After a bracket that is never closed, later lines run together, and what seems wrong in them is not.
  if (at(TokenKind::Error) || (lexed_.unclosed && precedes(*lexed_.unclosed, here()))) throw InputError(*lexed_.error);
  throw InputError(code, message, {*tree_.file, point.line, point.column});
}

void Grammar::fail_expected(std::string_view what) const {
  fail(here(), fmt::format("invalid syntax: expected {}, found {}", what, describe(peek())));
}

void Grammar::adopt(Node* node, Kind kind, Point start) {
  tree_.nodes.push_back(std::unique_ptr<Node>(node));
  node->kind = kind;
  node->start = start;
  node->end = last_end_;
  node->file = tree_.file.get();
}

}  // namespace tilescope::python
