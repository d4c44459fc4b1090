#include "compiler/python/grammar.h"

namespace tilescope::python {

/// `match` is a keyword only on a line that ends with a colon.
bool Grammar::at_match() const {
  if (!at("match")) return false;
  size_t length = 1;
  while (peek(length).kind < TokenKind::Newline) ++length;
  return length > 2 && at(":", length - 1);
}

const Node* Grammar::match_statement() {
  auto* node = make<ast::Match>(Kind::Match, next().start);
  node->subject = tuple_of(&Grammar::star_named_expression);
  expect(":");
  if (!accept(TokenKind::Newline) || !accept(TokenKind::Indent)) fail_expected("an indented block of cases");
  while (!accept(TokenKind::Dedent)) {
    auto* option = make<ast::MatchCase>(Kind::MatchCase, here());
    expect("case");
    option->pattern = case_pattern();
    if (accept("if")) option->guard = named_expression();
    option->body = block();
    node->cases.push_back(finish(option));
  }
  return finish(node);
}

const Node* Grammar::case_pattern() {
  const Point start = here();
  const Node* first = pattern();
  if (!at(",") && first->kind != Kind::MatchStar) return first;
  auto* node = make<ast::Pattern>(Kind::MatchSequence, start);
  node->patterns.push_back(first);
  expect(",");
  while (!at(":") && !at("if")) {
    node->patterns.push_back(pattern());
    if (!accept(",")) break;
  }
  return finish(node);
}

const Node* Grammar::pattern() {
  const Point start = here();
  if (accept("*")) {
    auto* star = make<ast::Pattern>(Kind::MatchStar, start);
    if (!accept("_")) star->name = identifier();
    return finish(star);
  }
  const Node* result = closed_pattern();
  if (at("|")) {
    auto* node = make<ast::Pattern>(Kind::MatchOr, start);
    node->patterns.push_back(result);
    while (accept("|")) node->patterns.push_back(closed_pattern());
    result = finish(node);
  }
  if (!accept("as")) return result;
  if (at("_")) fail(here(), "cannot use '_' as a target");
  auto* node = make<ast::Pattern>(Kind::MatchAs, start);
  node->patterns.push_back(result);
  node->name = identifier();
  return finish(node);
}

const Node* Grammar::closed_pattern() {
  if (at("(") || at("[")) return bracketed_pattern();
  if (at("{")) return mapping_pattern();
  const Point start = here();
  if (at(TokenKind::Name) && !at(".", 1) && !at("(", 1)) {
    auto* capture = make<ast::Pattern>(Kind::MatchAs, start);
    if (!accept("_")) capture->name = identifier();
    return finish(capture);
  }
  const bool is_singleton = at(TokenKind::Keyword);
  const bool is_named = at(TokenKind::Name);
  const Node* value = pattern_value();
  if (is_named && at("(")) return class_pattern(start, value);
  auto* node = make<ast::Pattern>(is_singleton ? Kind::MatchSingleton : Kind::MatchValue, start);
  node->values.push_back(value);
  return node;
}

/// A literal or a dotted name.
const Node* Grammar::pattern_value() {
  const Point start = here();
  if (at(TokenKind::Number) || (at("-") && at(TokenKind::Number, 1))) return arithmetic(5);
  if (at(TokenKind::Operator) || !at_expression()) fail_expected("a pattern");
  const Node* value = atom();
  while (value->kind != Kind::Constant && accept(".")) {
    auto* node = make<ast::Attribute>(Kind::Attribute, start);
    node->value = value;
    node->attr = identifier();
    value = finish(node);
  }
  return value;
}

const Node* Grammar::bracketed_pattern() {
  const std::string_view closer = at("(") ? ")" : "]";
  auto* node = make<ast::Pattern>(Kind::MatchSequence, next().start);
  bool has_comma = false;
  while (!at(closer)) {
    node->patterns.push_back(pattern());
    if (!accept(",")) break;
    has_comma = true;
  }
  expect(closer);
  return closer == ")" && !has_comma && !node->patterns.empty() ? node->patterns[0] : finish(node);
}

const Node* Grammar::mapping_pattern() {
  auto* node = make<ast::Pattern>(Kind::MatchMapping, next().start);
  while (!at("}") && node->name.empty()) {
    if (accept("**")) {
      node->name = identifier();
    } else {
      node->values.push_back(pattern_value());
      expect(":");
      node->patterns.push_back(pattern());
    }
    if (!accept(",")) break;
  }
  expect("}");
  return finish(node);
}

const Node* Grammar::class_pattern(Point start, const Node* type) {
  auto* node = make<ast::Pattern>(Kind::MatchClass, start);
  node->values.push_back(type);
  next();
  while (!at(")")) {
    if (at("=", 1)) {
      node->keywords.push_back(identifier());
      next();
    } else if (!node->keywords.empty()) {
      fail(here(), "positional patterns follow keyword patterns");
    }
    node->patterns.push_back(pattern());
    if (!accept(",")) break;
  }
  expect(")");
  return finish(node);
}

}  // namespace tilescope::python
