#include <fmt/core.h>

#include <array>
#include <optional>

#include "compiler/python/grammar.h"

namespace tilescope::python {
namespace {

using Mode = ast::Parameter::Mode;

/// By BinaryOperator. `**` is 0 because `factor` parses it.
constexpr std::array kPrecedence{5, 5, 6, 6, 6, 6, 6, 0, 4, 4, 3, 1, 2};

template <typename Operator>
std::optional<Operator> find_operator(const Token& token, Operator last) {
  if (token.kind != TokenKind::Operator && token.kind != TokenKind::Keyword) return std::nullopt;
  for (int i = 0; i <= static_cast<int>(last); ++i) {
    if (spelling(static_cast<Operator>(i)) == token.text) return static_cast<Operator>(i);
  }
  return std::nullopt;
}

std::string_view describe(const Node& node) {
  switch (node.kind) {
    case Kind::Constant: return "literal";
    case Kind::Call: return "function call";
    case Kind::Compare: return "comparison";
    case Kind::Starred: return "starred";
    default: return "expression";
  }
}

}  // namespace

const Node* Grammar::wrap(Kind kind, Point start, const Node* value) {
  auto* node = make<ast::Wrapper>(kind, start);
  node->value = value;
  return node;
}

/// One item, or a tuple without parentheses.
const Node* Grammar::tuple_of(Rule item) {
  const Point start = here();
  const Node* first = (this->*item)();
  if (!at(",")) return first;
  auto* tuple = make<ast::Sequence>(Kind::Tuple, start);
  tuple->elements.push_back(first);
  while (accept(",") && (at_expression() || (item == &Grammar::slice && at(":")))) {
    tuple->elements.push_back((this->*item)());
  }
  return finish(tuple);
}

const Node* Grammar::assigned_value() { return at("yield") ? yield() : expressions(); }

const Node* Grammar::star_expression() {
  const Point start = here();
  return accept("*") ? wrap(Kind::Starred, start, arithmetic()) : expression();
}

const Node* Grammar::star_named_expression() { return at("*") ? star_expression() : named_expression(); }

const Node* Grammar::named_expression() {
  if (!at(TokenKind::Name) || !at(":=", 1)) return expression();
  auto* node = make<ast::NamedExpr>(Kind::NamedExpr, here());
  node->target = name();
  next();
  node->value = expression();
  return finish(node);
}

const Node* Grammar::expression() {
  const Nesting nesting(*this);
  if (at("lambda")) return lambda();
  const Point start = here();
  const Node* body = disjunction();
  if (!accept("if")) return body;
  auto* node = make<ast::IfExp>(Kind::IfExp, start);
  node->body = body;
  node->test = disjunction();
  if (!accept("else")) fail(start, "expected 'else' after 'if' expression");
  node->orelse = expression();
  return finish(node);
}

const Node* Grammar::lambda() {
  auto* node = make<ast::FunctionDef>(Kind::Lambda, next().start);
  node->name = "<lambda>";
  node->parameters = parameters(":");
  const Point start = here();
  node->body.push_back(wrap(Kind::Return, start, expression()));
  return finish(node);
}

const Node* Grammar::yield() {
  const Point start = next().start;
  if (accept("from")) return wrap(Kind::YieldFrom, start, expression());
  return wrap(Kind::Yield, start, at_expression() ? expressions() : nullptr);
}

const Node* Grammar::boolean(bool is_and) {
  const auto operand = [&] { return is_and ? inversion() : boolean(true); };
  const std::string_view word = is_and ? "and" : "or";
  const Point start = here();
  const Node* first = operand();
  if (!at(word)) return first;
  auto* node = make<ast::BoolOp>(Kind::BoolOp, start);
  node->is_and = is_and;
  node->values.push_back(first);
  while (accept(word)) node->values.push_back(operand());
  return finish(node);
}

const Node* Grammar::inversion() {
  if (!at("not")) return comparison();
  const Nesting nesting(*this);
  auto* node = make<ast::UnaryOp>(Kind::UnaryOp, next().start);
  node->operand = inversion();
  return finish(node);
}

const Node* Grammar::comparison() {
  const Point start = here();
  const Node* left = arithmetic();
  ast::Compare* node = nullptr;
  while (true) {
    std::optional<CompareOperator> op = find_operator(peek(), CompareOperator::In);
    if ((at("not") && at("in", 1)) || (at("is") && at("not", 1))) {
      op = next().text == "is" ? CompareOperator::IsNot : CompareOperator::NotIn;
    }
    if (!op) return node == nullptr ? left : finish(node);
    next();
    if (node == nullptr) node = make<ast::Compare>(Kind::Compare, start);
    node->left = left;
    node->ops.push_back(*op);
    node->comparators.push_back(arithmetic());
  }
}

const Node* Grammar::arithmetic(int least_precedence) {
  const Point start = here();
  const Node* left = factor();
  while (const auto op = find_operator(peek(), BinaryOperator::BitXor)) {
    const int precedence = kPrecedence[static_cast<size_t>(*op)];
    if (precedence < least_precedence) break;
    next();
    auto* node = make<ast::BinOp>(Kind::BinOp, start);
    node->left = left;
    node->op = *op;
    node->right = arithmetic(precedence + 1);
    left = finish(node);
  }
  return left;
}

const Node* Grammar::factor() {
  const Nesting nesting(*this);
  const Point start = here();
  if (const auto op = find_operator(peek(), UnaryOperator::Minus); op && op != UnaryOperator::Not) {
    auto* node = make<ast::UnaryOp>(Kind::UnaryOp, next().start);
    node->op = *op;
    node->operand = factor();
    return finish(node);
  }
  const Node* base = accept("await") ? wrap(Kind::Await, start, primary()) : primary();
  if (!accept("**")) return base;
  auto* node = make<ast::BinOp>(Kind::BinOp, start);
  node->left = base;
  node->op = BinaryOperator::Pow;
  node->right = factor();
  return finish(node);
}

const Node* Grammar::primary() {
  const Point start = here();
  const Node* value = atom();
  while (true) {
    if (accept(".")) {
      auto* node = make<ast::Attribute>(Kind::Attribute, start);
      node->value = value;
      node->attr = identifier();
      value = finish(node);
    } else if (at("(")) {
      auto* node = make<ast::Call>(Kind::Call, start);
      node->func = value;
      arguments(node->args, node->keywords);
      value = finish(node);
    } else if (accept("[")) {
      auto* node = make<ast::Subscript>(Kind::Subscript, start);
      node->value = value;
      node->index = tuple_of(&Grammar::slice);
      if (node->index->kind == Kind::Starred) {
        auto* tuple = make<ast::Sequence>(Kind::Tuple, node->index->start);
        tuple->elements.push_back(node->index);
        node->index = tuple;
      }
      expect_closing("]", node->index->start);
      value = finish(node);
    } else {
      return value;
    }
  }
}

const Node* Grammar::slice() {
  const Point start = here();
  if (accept("*")) return wrap(Kind::Starred, start, expression());
  const Node* lower = at(":") ? nullptr : named_expression();
  if (!accept(":")) return lower;
  auto* node = make<ast::Slice>(Kind::Slice, start);
  node->lower = lower;
  if (at_expression()) node->upper = expression();
  if (accept(":") && at_expression()) node->step = expression();
  return finish(node);
}

void Grammar::arguments(Nodes& positional, std::vector<const ast::Keyword*>& keywords) {
  const Point opening = next().start;
  Point start = here();
  bool has_double_star = false;
  while (!at(")")) {
    start = here();
    if (at("**") || (at(TokenKind::Name) && at("=", 1))) {
      has_double_star |= at("**");
      keywords.push_back(keyword_argument(keywords));
      start = keywords.back()->value->start;
    } else if (accept("*")) {
      if (has_double_star) fail(start, "iterable argument unpacking follows keyword argument unpacking");
      positional.push_back(wrap(Kind::Starred, start, expression()));
    } else {
      const Node* value = named_expression();
      if (at("=")) fail(start, "expression cannot contain assignment, perhaps you meant \"==\"?");
      if (!keywords.empty()) fail(start, "positional argument follows keyword argument");
      if (at_comprehension()) {
        ast::Comprehension* generator = comprehension(Kind::GeneratorExp, opening, value);
        if (!positional.empty() || at(",")) fail(start, "generator expression must be parenthesized");
        expect(")");
        positional.push_back(finish(generator));
        return;
      }
      positional.push_back(value);
    }
    if (!accept(",")) break;
  }
  expect_closing(")", start);
}

const ast::Keyword* Grammar::keyword_argument(const std::vector<const ast::Keyword*>& earlier) {
  auto* keyword = make<ast::Keyword>(Kind::Keyword, here());
  if (!accept("**")) {
    keyword->name = identifier();
    next();
    for (const ast::Keyword* other : earlier) {
      if (other->name == keyword->name) fail(keyword->start, "keyword argument repeated: " + keyword->name);
    }
  }
  keyword->value = expression();
  return finish(keyword);
}

/// Reads the closer too, which is ":" for a lambda.
std::vector<const ast::Parameter*> Grammar::parameters(std::string_view closer) {
  std::vector<const ast::Parameter*> list;
  const bool annotated = closer == ")";
  Mode mode = Mode::Normal;
  while (!at(closer)) {
    const Point start = here();
    const size_t earlier = list.size();
    if (earlier > 0 && list.back()->mode == Mode::DoubleStar)
      fail(start, "arguments cannot follow var-keyword argument");
    if (accept("/")) {
      if (list.empty() || mode != Mode::Normal || list[0]->mode == Mode::PositionalOnly) {
        fail(start, "'/' must come once, after a parameter and ahead of '*'");
      }
      for (const ast::Parameter* before : list) const_cast<ast::Parameter*>(before)->mode = Mode::PositionalOnly;
    } else if (accept("**")) {
      list.push_back(parameter(Mode::DoubleStar, annotated));
    } else if (accept("*")) {
      if (mode != Mode::Normal) fail(start, "* argument may appear only once");
      mode = Mode::KeywordOnly;
      if (at(TokenKind::Name)) {
        list.push_back(parameter(Mode::Star, annotated));
      } else if (!at(",") || !at(TokenKind::Name, 1)) {
        fail(start, "named arguments must follow bare *");
      }
    } else {
      list.push_back(parameter(mode, annotated));
      if (mode == Mode::Normal && earlier > 0 && list[earlier - 1]->default_value != nullptr &&
          list.back()->default_value == nullptr) {
        fail(start, "parameter without a default follows parameter with a default");
      }
    }
    for (size_t i = 0; i < earlier && list.size() > earlier; ++i) {
      if (list[i]->name != list.back()->name) continue;
      fail(list.back()->start, fmt::format("duplicate argument '{}' in function definition", list[i]->name));
    }
    if (!accept(",")) break;
  }
  if (!accept(closer)) fail_expected(fmt::format("',' or '{}'", closer));
  return list;
}

const ast::Parameter* Grammar::parameter(Mode mode, bool annotated) {
  auto* node = make<ast::Parameter>(Kind::Parameter, here());
  node->mode = mode;
  node->name = identifier();
  if (annotated && accept(":")) node->annotation = mode == Mode::Star ? star_expression() : expression();
  finish(node);
  if (mode != Mode::Star && mode != Mode::DoubleStar && accept("=")) node->default_value = expression();
  return node;
}

/// Stops short of comparisons, so as not to take the `in` of a loop.
const Node* Grammar::target() {
  const Node* node = at("*") ? star_expression() : arithmetic();
  check_target(*node, "assign to");
  return node;
}

const Node* Grammar::targets() { return tuple_of(&Grammar::target); }

void Grammar::check_target(const Node& node, std::string_view verb) const {
  if (node.kind == Kind::Name || node.kind == Kind::Attribute || node.kind == Kind::Subscript) return;
  if (node.kind != Kind::Tuple && node.kind != Kind::List && (node.kind != Kind::Starred || verb == "delete")) {
    fail(node.start, fmt::format("cannot {} {}", verb, describe(node)));
  }
  int stars = 0;
  for (const Node* element : children_of(node)) {
    if (element->kind == Kind::Starred && ++stars > 1) fail(node.start, "multiple starred expressions in assignment");
    check_target(*element, verb);
  }
}

}  // namespace tilescope::python
