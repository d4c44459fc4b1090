#include <utility>

#include "compiler/python/grammar.h"

namespace tilescope::python {
namespace {

using Type = ast::Constant::Type;

std::string_view between_quotes(std::string_view token) {
  token.remove_prefix(token.find_first_of("'\""));
  const size_t marks = token.size() >= 6 && token[1] == token[0] ? 3 : 1;
  return token.substr(marks, token.size() - 2 * marks);
}

}  // namespace

const Node* Grammar::atom() {
  if (at(TokenKind::Name)) return name();
  if (at(TokenKind::String) || at(TokenKind::FStringStart)) return strings();
  if (at("(")) return parenthesized();
  if (at("{")) return braces();
  const Point start = here();
  if (accept("[")) {
    if (accept("]")) return make<ast::Sequence>(Kind::List, start);
    const Point first_start = here();
    return display(Kind::List, start, first_start, star_named_expression(), "]");
  }
  if (!at(TokenKind::Number) && !at("None") && !at("True") && !at("False") && !at("..."))
    fail_expected("an expression");
  const Token& token = next();
  auto* constant = make<ast::Constant>(Kind::Constant, start);
  if (token.kind == TokenKind::Number) {
    read_number(token.text, *constant);
  } else {
    constant->type = token.text == "None" ? Type::None : token.text == "..." ? Type::Ellipsis : Type::Bool;
    constant->integer = token.text == "True" ? 1 : 0;
  }
  return constant;
}

const Node* Grammar::name() {
  auto* node = make<ast::Name>(Kind::Name, here());
  node->id = identifier();
  return finish(node);
}

const Node* Grammar::parenthesized() {
  const Point start = next().start;
  if (accept(")")) return make<ast::Sequence>(Kind::Tuple, start);
  const Point first_start = here();
  const bool is_yield = at("yield");
  const Node* first = is_yield ? yield() : star_named_expression();
  if (!is_yield && (at(",") || at_comprehension())) return display(Kind::Tuple, start, first_start, first, ")");
  if (first->kind == Kind::Starred) fail(first->start, "cannot use starred expression here");
  expect_closing(")", first_start);
  return first;
}

/// The rest of a tuple, list or set, or of its comprehension.
const Node* Grammar::display(Kind kind, Point start, Point first_start, const Node* first, std::string_view closer) {
  if (at_comprehension()) {
    const Kind result = kind == Kind::List ? Kind::ListComp : kind == Kind::Set ? Kind::SetComp : Kind::GeneratorExp;
    ast::Comprehension* node = comprehension(result, start, first);
    expect(closer);
    return finish(node);
  }
  auto* node = make<ast::Sequence>(kind, start);
  node->elements.push_back(first);
  Point last_start = first_start;
  while (accept(",") && !at(closer)) {
    last_start = here();
    node->elements.push_back(star_named_expression());
  }
  expect_closing(closer, last_start);
  return finish(node);
}

const Node* Grammar::braces() {
  const Point start = next().start;
  const Point first_start = here();
  const Node* key = nullptr;
  if (!at("}") && !at("**")) {
    key = star_named_expression();
    if (!at(":") || key->kind == Kind::Starred) return display(Kind::Set, start, first_start, key, "}");
  }
  Nodes keys;
  Nodes values;
  while (key != nullptr || !at("}")) {
    if (key == nullptr && !accept("**")) key = expression();
    if (key != nullptr) expect(":");
    values.push_back(key == nullptr ? arithmetic() : expression());
    if (keys.empty() && key != nullptr && at_comprehension()) {
      ast::Comprehension* node = comprehension(Kind::DictComp, start, key);
      node->value = values[0];
      expect("}");
      return finish(node);
    }
    keys.push_back(std::exchange(key, nullptr));
    if (!accept(",")) break;
  }
  expect_closing("}", values.empty() ? start : values.back()->start);
  auto* node = make<ast::Dict>(Kind::Dict, start);
  node->keys = std::move(keys);
  node->values = std::move(values);
  return node;
}

ast::Comprehension* Grammar::comprehension(Kind kind, Point start, const Node* element) {
  if (element->kind == Kind::Starred) fail(element->start, "iterable unpacking cannot be used in comprehension");
  auto* node = make<ast::Comprehension>(kind, start);
  node->element = element;
  while (at_comprehension()) {
    auto* generator = make<ast::Generator>(Kind::Generator, here());
    generator->is_async = accept("async");
    next();
    generator->target = targets();
    expect("in");
    generator->iter = disjunction();
    while (accept("if")) generator->conditions.push_back(disjunction());
    node->generators.push_back(finish(generator));
  }
  return node;
}

/// Adjacent string literals, which make one value.
const Node* Grammar::strings() {
  const Point start = here();
  const bool is_bytes = style_of(peek().text).is_bytes;
  bool is_formatted = false;
  Nodes parts;
  while (at(TokenKind::String) || at(TokenKind::FStringStart)) {
    const Token& token = next();
    const StringStyle style = style_of(token.text);
    if (style.is_bytes != is_bytes) fail(start, "cannot mix bytes and nonbytes literals");
    if (style.is_formatted) {
      is_formatted = true;
      formatted_parts(parts, style);
      if (!accept(TokenKind::FStringEnd)) fail_expected("the end of the f-string");
    } else {
      add_text(parts, between_quotes(token.text), style, token.start, token.end);
    }
  }
  if (!is_formatted) return parts[0];
  std::erase_if(
      parts, [](const Node* part) { return part->kind == Kind::Constant && part->as<ast::Constant>().text.empty(); });
  auto* node = make<ast::Sequence>(Kind::JoinedStr, start);
  node->elements = std::move(parts);
  return node;
}

void Grammar::add_text(Nodes& parts, std::string_view text, StringStyle style, Point start, Point end) {
  if (parts.empty() || parts.back()->kind != Kind::Constant)
    parts.push_back(make<ast::Constant>(Kind::Constant, start));
  auto& constant = const_cast<ast::Constant&>(parts.back()->as<ast::Constant>());
  constant.type = style.is_bytes ? Type::Bytes : Type::String;
  constant.end = end;
  try {
    append_string(text, style, constant);
  } catch (const InputError& error) {
    fail(start, error.what());
  }
}

void Grammar::formatted_parts(Nodes& parts, StringStyle style) {
  while (at(TokenKind::FStringText) || at("{")) {
    if (at("{")) {
      formatted_field(parts, style);
    } else {
      const Token& token = next();
      add_text(parts, token.text, style, token.start, token.end);
    }
  }
}

void Grammar::formatted_field(Nodes& parts, StringStyle style) {
  const Token& brace = next();
  auto* field = make<ast::FormattedValue>(Kind::FormattedValue, brace.start);
  field->value = assigned_value();
  const bool shows_source = accept("=");
  if (shows_source) add_text(parts, {brace.text.end(), peek().text.begin()}, {.is_raw = true}, brace.end, here());
  if (accept("!")) {
    if (!at("r") && !at("s") && !at("a")) fail_expected("the conversion 's', 'r' or 'a'");
    field->conversion = next().text[0];
  }
  if (const Point colon = here(); accept(":")) {
    auto* spec = make<ast::Sequence>(Kind::JoinedStr, colon);
    formatted_parts(spec->elements, style);
    field->format_spec = finish(spec);
  }
  if (shows_source && field->conversion == 0 && field->format_spec == nullptr) field->conversion = 'r';
  expect("}");
  parts.push_back(finish(field));
}

}  // namespace tilescope::python
