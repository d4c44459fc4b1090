#include <fmt/core.h>

#include <utility>

#include "compiler/python/grammar.h"

namespace tilescope::python {
namespace {

bool is_single_target(const Node& node) {
  return node.kind == Kind::Name || node.kind == Kind::Attribute || node.kind == Kind::Subscript;
}

std::optional<BinaryOperator> augmented_operator(const Token& token) {
  if (token.kind != TokenKind::Operator || !token.text.ends_with('=')) return std::nullopt;
  for (int i = 0; i <= static_cast<int>(BinaryOperator::BitXor); ++i) {
    const auto op = static_cast<BinaryOperator>(i);
    if (spelling(op) == token.text.substr(0, token.text.size() - 1)) return op;
  }
  return std::nullopt;
}

}  // namespace

const Node* Grammar::module() {
  auto* node = make<ast::Module>(Kind::Module, {1, 1});
  while (!at(TokenKind::End)) statement(node->body);
  return finish(node);
}

void Grammar::statement(Nodes& body) {
  if (at(TokenKind::Indent)) fail(here(), "unexpected indent");
  if (const Node* compound = compound_statement()) return body.push_back(compound);
  simple_statements(body);
}

void Grammar::simple_statements(Nodes& body) {
  do {
    body.push_back(simple_statement());
  } while (accept(";") && !at(TokenKind::Newline));
  if (!accept(TokenKind::Newline)) fail_expected("the end of the statement");
}

const Node* Grammar::simple_statement() {
  if (const Node* node = at(TokenKind::Keyword) ? keyword_statement() : nullptr) return node;
  if (!at("type") || !at(TokenKind::Name, 1)) return assignment();
  auto* node = make<ast::TypeAlias>(Kind::TypeAlias, next().start);
  node->name = name();
  node->type_parameters = type_parameters();
  expect("=");
  node->value = expression();
  return finish(node);
}

const Node* Grammar::keyword_statement() {
  const Point start = here();
  if (at("import")) return import();
  if (at("from")) return import_from();
  if (accept("pass")) return make<Node>(Kind::Pass, start);
  if (at("break") || at("continue")) {
    if (!context_.in_loop) fail(start, fmt::format("'{}' outside loop", peek().text));
    return make<Node>(next().text == "break" ? Kind::Break : Kind::Continue, start);
  }
  if (accept("return")) {
    if (!context_.in_function) fail(start, "'return' outside function");
    return wrap(Kind::Return, start, at_expression() ? expressions() : nullptr);
  }
  if (accept("raise")) {
    auto* node = make<ast::Raise>(Kind::Raise, start);
    if (at_expression()) node->exception = expression();
    if (node->exception != nullptr && accept("from")) node->cause = expression();
    return finish(node);
  }
  if (accept("assert")) {
    auto* node = make<ast::Assert>(Kind::Assert, start);
    node->test = expression();
    if (accept(",")) node->message = expression();
    return finish(node);
  }
  if (accept("del")) {
    auto* node = make<ast::Sequence>(Kind::Delete, start);
    do {
      node->elements.push_back(star_expression());
      check_target(*node->elements.back(), "delete");
    } while (accept(",") && at_expression());
    return finish(node);
  }
  if (!at("global") && !at("nonlocal")) return nullptr;
  auto* node = make<ast::Declaration>(next().text == "global" ? Kind::Global : Kind::Nonlocal, start);
  do {
    node->names.push_back(identifier());
  } while (accept(","));
  return finish(node);
}

/// Any statement that starts with an expression.
const Node* Grammar::assignment() {
  const Point start = here();
  const Node* first = assigned_value();
  if (accept(":")) {
    auto* node = make<ast::AnnAssign>(Kind::AnnAssign, start);
    node->target = first;
    node->annotation = expression();
    if (!is_single_target(*first)) fail(first->start, "illegal target for annotation");
    if (accept("=")) node->value = assigned_value();
    return finish(node);
  }
  if (const auto op = augmented_operator(peek())) {
    if (!is_single_target(*first)) fail(first->start, "illegal expression for augmented assignment");
    next();
    auto* node = make<ast::AugAssign>(Kind::AugAssign, start);
    node->target = first;
    node->op = *op;
    node->value = assigned_value();
    return finish(node);
  }
  if (!at("=")) return wrap(Kind::Expr, start, first);
  auto* node = make<ast::Assign>(Kind::Assign, start);
  for (node->value = first; accept("="); node->value = assigned_value()) {
    check_target(*node->value, "assign to");
    node->targets.push_back(node->value);
  }
  return finish(node);
}

std::string Grammar::module_name() {
  std::string dotted = identifier();
  while (accept(".")) dotted += "." + identifier();
  return dotted;
}

const ast::Alias* Grammar::alias(bool dotted) {
  auto* node = make<ast::Alias>(Kind::Alias, here());
  node->name = dotted ? module_name() : identifier();
  if (accept("as")) node->as_name = identifier();
  return finish(node);
}

const Node* Grammar::import() {
  auto* node = make<ast::Import>(Kind::Import, next().start);
  do {
    node->names.push_back(alias(true));
  } while (accept(","));
  return finish(node);
}

const Node* Grammar::import_from() {
  auto* node = make<ast::Import>(Kind::ImportFrom, next().start);
  while (at(".") || at("...")) node->level += static_cast<int>(next().text.size());
  if (node->level == 0 || !at("import")) node->module = module_name();
  expect("import");
  if (at("*")) {
    auto* star = make<ast::Alias>(Kind::Alias, next().start);
    star->name = "*";
    node->names.push_back(star);
    return finish(node);
  }
  const bool in_parentheses = accept("(");
  do {
    node->names.push_back(alias(false));
  } while (accept(",") && !(in_parentheses && at(")")));
  if (in_parentheses) expect(")");
  return finish(node);
}

/// From the colon on.
Nodes Grammar::block() {
  const int line = here().line;
  if (at("=")) fail(here(), "invalid syntax; maybe you meant '==' instead of '='?");
  expect(":");
  Nodes body;
  if (!accept(TokenKind::Newline)) {
    simple_statements(body);
    return body;
  }
  if (!accept(TokenKind::Indent)) fail(here(), fmt::format("expected an indented block after line {}", line));
  while (!accept(TokenKind::Dedent)) statement(body);
  return body;
}

Nodes Grammar::block_in(Context context) {
  const Context outer = std::exchange(context_, context);
  Nodes body = block();
  context_ = outer;
  return body;
}

/// Null if none starts here.
const Node* Grammar::compound_statement() {
  const size_t ahead = at("async") ? 1 : 0;
  if (at("if")) return if_statement();
  if (at("while")) return while_statement();
  if (at("for", ahead)) return for_statement();
  if (at("with", ahead)) return with_statement();
  if (at("try")) return try_statement();
  if (at("@") || at("def", ahead) || at("class")) return definition();
  return at_match() ? match_statement() : nullptr;
}

const Node* Grammar::if_statement() {
  const Nesting nesting(*this);
  auto* node = make<ast::If>(Kind::If, next().start);
  node->test = named_expression();
  node->body = block();
  node->orelse = at("elif") ? Nodes{if_statement()} : else_block();
  return finish(node);
}

const Node* Grammar::while_statement() {
  auto* node = make<ast::While>(Kind::While, next().start);
  node->test = named_expression();
  node->body = block_in({context_.in_function, true});
  node->orelse = else_block();
  return finish(node);
}

const Node* Grammar::for_statement() {
  auto* node = make<ast::For>(Kind::For, here());
  node->is_async = accept("async");
  next();
  node->target = targets();
  expect("in");
  node->iter = expressions();
  node->body = block_in({context_.in_function, true});
  node->orelse = else_block();
  return finish(node);
}

/// Tells `with (a as b, c):` from a parenthesis that belongs to the first item.
bool Grammar::at_parenthesized_items() const {
  if (!at("(") || at(")", 1)) return false;
  int depth = 0;
  for (size_t i = 0; peek(i).kind < TokenKind::Newline; ++i) {
    if (at("(", i) || at("[", i) || at("{", i)) ++depth;
    if ((at(")", i) || at("]", i) || at("}", i)) && --depth == 0) return at(":", i + 1);
    const bool starts_starred = (i == 0 || at(",", i)) && at("*", i + 1);
    if (depth == 1 && (starts_starred || at("for", i) || at("yield", i) || at(":=", i))) return false;
  }
  return false;
}

const Node* Grammar::with_statement() {
  auto* node = make<ast::With>(Kind::With, here());
  node->is_async = accept("async");
  next();
  const bool in_parentheses = at_parenthesized_items() && accept("(");
  do {
    auto* item = make<ast::WithItem>(Kind::WithItem, here());
    item->context = expression();
    if (accept("as")) item->target = target();
    node->items.push_back(finish(item));
  } while (accept(",") && !(in_parentheses && at(")")));
  if (in_parentheses) expect(")");
  node->body = block();
  return finish(node);
}

const Node* Grammar::try_statement() {
  auto* node = make<ast::Try>(Kind::Try, next().start);
  node->body = block();
  while (at("except")) {
    auto* handler = make<ast::ExceptHandler>(Kind::ExceptHandler, next().start);
    const bool is_star = accept("*");
    if (!node->handlers.empty() && is_star != node->is_star) {
      fail(handler->start, "cannot have both 'except' and 'except*' on the same 'try'");
    }
    node->is_star = is_star;
    if (is_star || at_expression()) {
      handler->type = expression();
      if (at(",")) fail(handler->type->start, "multiple exception types must be parenthesized");
      if (accept("as")) handler->name = identifier();
    }
    handler->body = block();
    node->handlers.push_back(finish(handler));
  }
  if (!node->handlers.empty()) node->orelse = else_block();
  if (accept("finally")) node->finalbody = block();
  if (node->handlers.empty() && node->finalbody.empty()) fail(here(), "expected 'except' or 'finally' block");
  return finish(node);
}

const Node* Grammar::definition() {
  Nodes decorators;
  while (accept("@")) {
    decorators.push_back(named_expression());
    if (!accept(TokenKind::Newline)) fail_expected("the end of the line");
  }
  const Point start = here();
  if (accept("class")) {
    auto* node = make<ast::ClassDef>(Kind::ClassDef, start);
    node->decorators = std::move(decorators);
    node->name = identifier();
    node->type_parameters = type_parameters();
    if (at("(")) arguments(node->bases, node->keywords);
    node->body = block_in({});
    return finish(node);
  }
  auto* node = make<ast::FunctionDef>(Kind::FunctionDef, start);
  node->decorators = std::move(decorators);
  node->is_async = accept("async");
  expect("def");
  node->name = identifier();
  node->type_parameters = type_parameters();
  expect("(");
  node->parameters = parameters(")");
  if (accept("->")) node->returns = expression();
  node->body = block_in({.in_function = true});
  return finish(node);
}

Nodes Grammar::type_parameters() {
  Nodes list;
  if (!accept("[")) return list;
  do {
    auto* node = make<ast::TypeParameter>(Kind::TypeParameter, here());
    node->stars = accept("*") ? 1 : accept("**") ? 2 : 0;
    node->name = identifier();
    if (node->stars == 0 && accept(":")) node->bound = expression();
    if (accept("=")) node->default_value = node->stars == 1 ? star_expression() : expression();
    list.push_back(finish(node));
  } while (accept(",") && !at("]"));
  expect("]");
  return list;
}

}  // namespace tilescope::python
