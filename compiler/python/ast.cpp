#include "compiler/python/ast.h"

#include <array>

namespace tilescope::python {
namespace {

void add(Nodes& children, const Node* child) {
  if (child != nullptr) children.push_back(child);
}

template <typename T>
void add(Nodes& children, const std::vector<const T*>& list) {
  for (const T* child : list) add(children, child);
}

template <typename T, typename... Fields>
Nodes gather(const Node& node, Fields T::*... fields) {
  Nodes children;
  (add(children, static_cast<const T&>(node).*fields), ...);
  return children;
}

}  // namespace

std::string_view name_of(Kind kind) {
  // clang-format off
  static constexpr std::array kNames{
      "Constant", "Name", "Attribute", "Subscript", "Slice", "Call", "BinOp", "UnaryOp", "BoolOp", "Compare", "IfExp",
      "Lambda", "NamedExpr", "Tuple", "List", "Set", "Dict", "Starred", "ListComp", "SetComp", "DictComp",
      "GeneratorExp", "JoinedStr", "FormattedValue", "Await", "Yield", "YieldFrom",
      "Module", "Expr", "Assign", "AugAssign", "AnnAssign", "Return", "If", "For", "While", "With", "Try", "Match",
      "FunctionDef", "ClassDef", "Import", "ImportFrom", "Assert", "Raise", "Delete", "Global", "Nonlocal", "TypeAlias",
      "Pass", "Break", "Continue",
      "Parameter", "Keyword", "Alias", "Generator", "WithItem", "ExceptHandler", "MatchCase", "TypeParameter",
      "MatchValue", "MatchSingleton", "MatchSequence", "MatchMapping", "MatchClass", "MatchStar", "MatchAs", "MatchOr"};
  // clang-format on
  static_assert(kNames.size() == static_cast<size_t>(Kind::MatchOr) + 1);
  return kNames[static_cast<size_t>(kind)];
}

std::string_view spelling(BinaryOperator op) {
  static constexpr std::array kSpellings{"+", "-", "*", "@", "/", "//", "%", "**", "<<", ">>", "&", "|", "^"};
  return kSpellings[static_cast<size_t>(op)];
}

std::string_view spelling(UnaryOperator op) {
  static constexpr std::array kSpellings{"not", "~", "+", "-"};
  return kSpellings[static_cast<size_t>(op)];
}

std::string_view spelling(CompareOperator op) {
  static constexpr std::array kSpellings{"==", "!=", "<", "<=", ">", ">=", "is", "is not", "in", "not in"};
  return kSpellings[static_cast<size_t>(op)];
}

Nodes children_of(const Node& node) {
  using namespace ast;
  if (node.get_if<Sequence>() != nullptr) return gather(node, &Sequence::elements);
  if (node.get_if<Wrapper>() != nullptr) return gather(node, &Wrapper::value);
  if (node.get_if<Pattern>() != nullptr) return gather(node, &Pattern::values, &Pattern::patterns);
  if (node.get_if<Comprehension>() != nullptr) {
    return gather(node, &Comprehension::element, &Comprehension::value, &Comprehension::generators);
  }
  switch (node.kind) {
    case Kind::Attribute: return gather(node, &Attribute::value);
    case Kind::Subscript: return gather(node, &Subscript::value, &Subscript::index);
    case Kind::Slice: return gather(node, &Slice::lower, &Slice::upper, &Slice::step);
    case Kind::Call: return gather(node, &Call::func, &Call::args, &Call::keywords);
    case Kind::BinOp: return gather(node, &BinOp::left, &BinOp::right);
    case Kind::UnaryOp: return gather(node, &UnaryOp::operand);
    case Kind::BoolOp: return gather(node, &BoolOp::values);
    case Kind::Compare: return gather(node, &Compare::left, &Compare::comparators);
    case Kind::IfExp: return gather(node, &IfExp::test, &IfExp::body, &IfExp::orelse);
    case Kind::NamedExpr: return gather(node, &NamedExpr::target, &NamedExpr::value);
    case Kind::Dict: return gather(node, &Dict::keys, &Dict::values);
    case Kind::FormattedValue: return gather(node, &FormattedValue::value, &FormattedValue::format_spec);
    case Kind::Lambda:
    case Kind::FunctionDef:
      return gather(node, &FunctionDef::decorators, &FunctionDef::type_parameters, &FunctionDef::parameters,
                    &FunctionDef::returns, &FunctionDef::body);
    case Kind::Module: return gather(node, &Module::body);
    case Kind::Assign: return gather(node, &Assign::targets, &Assign::value);
    case Kind::AugAssign: return gather(node, &AugAssign::target, &AugAssign::value);
    case Kind::AnnAssign: return gather(node, &AnnAssign::target, &AnnAssign::annotation, &AnnAssign::value);
    case Kind::If: return gather(node, &If::test, &If::body, &If::orelse);
    case Kind::For: return gather(node, &For::target, &For::iter, &For::body, &For::orelse);
    case Kind::While: return gather(node, &While::test, &While::body, &While::orelse);
    case Kind::With: return gather(node, &With::items, &With::body);
    case Kind::Try: return gather(node, &Try::body, &Try::handlers, &Try::orelse, &Try::finalbody);
    case Kind::Match: return gather(node, &Match::subject, &Match::cases);
    case Kind::ClassDef:
      return gather(node, &ClassDef::decorators, &ClassDef::type_parameters, &ClassDef::bases, &ClassDef::keywords,
                    &ClassDef::body);
    case Kind::Import:
    case Kind::ImportFrom: return gather(node, &Import::names);
    case Kind::Assert: return gather(node, &Assert::test, &Assert::message);
    case Kind::Raise: return gather(node, &Raise::exception, &Raise::cause);
    case Kind::TypeAlias: return gather(node, &TypeAlias::name, &TypeAlias::type_parameters, &TypeAlias::value);
    case Kind::Parameter: return gather(node, &Parameter::annotation, &Parameter::default_value);
    case Kind::Keyword: return gather(node, &Keyword::value);
    case Kind::Generator: return gather(node, &Generator::target, &Generator::iter, &Generator::conditions);
    case Kind::WithItem: return gather(node, &WithItem::context, &WithItem::target);
    case Kind::ExceptHandler: return gather(node, &ExceptHandler::type, &ExceptHandler::body);
    case Kind::MatchCase: return gather(node, &MatchCase::pattern, &MatchCase::guard, &MatchCase::body);
    case Kind::TypeParameter: return gather(node, &TypeParameter::bound, &TypeParameter::default_value);
    default: return {};
  }
}

std::string dotted_name(const Node& node) {
  if (const auto* name = node.get_if<ast::Name>()) return name->id;
  const auto* attribute = node.get_if<ast::Attribute>();
  if (attribute == nullptr) return "";
  const std::string base = dotted_name(*attribute->value);
  return base.empty() ? "" : base + "." + attribute->attr;
}

}  // namespace tilescope::python
