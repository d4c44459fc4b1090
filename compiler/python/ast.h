#pragma once

// The syntax tree. Kinds, fields and positions follow CPython's `ast` module, except where a comment says otherwise.
// An optional child is null when absent. Nodes belong to their SyntaxTree (parser.h).

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/diagnostic.h"

namespace tilescope::python {

/// Python's integers, as far as we follow them. Going beyond is a `limit` error.
using Int = __int128;

/// Lines and columns count from 1, columns in code points.
struct Point {
  int line = 0;
  int column = 0;

  bool operator==(const Point&) const = default;
};

// clang-format off
enum class Kind : uint8_t {
  // Expressions
  Constant, Name, Attribute, Subscript, Slice, Call, BinOp, UnaryOp, BoolOp, Compare, IfExp, Lambda, NamedExpr,
  Tuple, List, Set, Dict, Starred, ListComp, SetComp, DictComp, GeneratorExp, JoinedStr, FormattedValue,
  Await, Yield, YieldFrom,
  // Statements
  Module, Expr, Assign, AugAssign, AnnAssign, Return, If, For, While, With, Try, Match, FunctionDef, ClassDef,
  Import, ImportFrom, Assert, Raise, Delete, Global, Nonlocal, TypeAlias, Pass, Break, Continue,
  // Parts of the above
  Parameter, Keyword, Alias, Generator, WithItem, ExceptHandler, MatchCase, TypeParameter,
  MatchValue, MatchSingleton, MatchSequence, MatchMapping, MatchClass, MatchStar, MatchAs, MatchOr,
};

enum class BinaryOperator : uint8_t {
  Add, Sub, Mult, MatMult, Div, FloorDiv, Mod, Pow, LShift, RShift, BitAnd, BitOr, BitXor,
};
// clang-format on
enum class UnaryOperator : uint8_t { Not, Invert, Plus, Minus };
enum class CompareOperator : uint8_t { Eq, NotEq, Lt, LtE, Gt, GtE, Is, IsNot, In, NotIn };

/// The enumerator's own name: "BinOp".
std::string_view name_of(Kind kind);

/// As written in source: "//", "not in".
std::string_view spelling(BinaryOperator op);
std::string_view spelling(UnaryOperator op);
std::string_view spelling(CompareOperator op);

/// Switch on `kind`, then use `as`. Pass, Break and Continue are plain nodes.
struct Node {
  Kind kind = Kind::Pass;
  Point start;
  Point end;  ///< Just past the last character.
  const std::string* file = nullptr;

  virtual ~Node() = default;

  SourcePosition position() const { return {*file, start.line, start.column}; }

  template <typename T>
  const T* get_if() const {
    return T::has_kind(kind) ? static_cast<const T*>(this) : nullptr;
  }

  template <typename T>
  const T& as() const {
    check(T::has_kind(kind), "a syntax node is not of the expected kind");
    return static_cast<const T&>(*this);
  }
};

using Nodes = std::vector<const Node*>;

/// The direct children, without the null ones, in the order of the fields below.
Nodes children_of(const Node& node);

/// Calls `visit(node)` on `root` and its descendants, parents first. Returning false skips a node's children.
template <typename Visit>
void walk(const Node& root, const Visit& visit) {
  if (!visit(root)) return;
  for (const Node* child : children_of(root)) walk(*child, visit);
}

/// "tl.math.exp" for a chain of attributes on a name, as written; otherwise "".
std::string dotted_name(const Node& node);

namespace ast {

template <Kind... Kinds>
struct NodeOf : Node {
  static constexpr bool has_kind(Kind other) { return ((other == Kinds) || ...); }
};

// Parts

struct Parameter : NodeOf<Kind::Parameter> {
  enum class Mode : uint8_t { PositionalOnly, Normal, Star, KeywordOnly, DoubleStar };
  Mode mode = Mode::Normal;
  std::string name;
  const Node* annotation = nullptr;
  const Node* default_value = nullptr;  ///< Lies past `end`.
};

struct Keyword : NodeOf<Kind::Keyword> {
  std::string name;  ///< "" for `**value`.
  const Node* value = nullptr;
};

struct Alias : NodeOf<Kind::Alias> {
  std::string name;  ///< Dotted, or "*".
  std::string as_name;
};

/// One `for ... in ... if ...` of a comprehension.
struct Generator : NodeOf<Kind::Generator> {
  const Node* target = nullptr;
  const Node* iter = nullptr;
  Nodes conditions;
  bool is_async = false;
};

struct WithItem : NodeOf<Kind::WithItem> {
  const Node* context = nullptr;
  const Node* target = nullptr;
};

struct ExceptHandler : NodeOf<Kind::ExceptHandler> {
  const Node* type = nullptr;
  std::string name;
  Nodes body;
};

struct MatchCase : NodeOf<Kind::MatchCase> {
  const Node* pattern = nullptr;
  const Node* guard = nullptr;
  Nodes body;
};

struct TypeParameter : NodeOf<Kind::TypeParameter> {
  int stars = 0;
  std::string name;
  const Node* bound = nullptr;
  const Node* default_value = nullptr;
};

struct Pattern : NodeOf<Kind::MatchValue, Kind::MatchSingleton, Kind::MatchSequence, Kind::MatchMapping,
                        Kind::MatchClass, Kind::MatchStar, Kind::MatchAs, Kind::MatchOr> {
  Nodes values;  ///< The value, the mapping's keys, or the class.
  Nodes patterns;
  std::vector<std::string> keywords;  ///< Names of the last patterns of a MatchClass.
  std::string name;                   ///< The name captured, or "".
};

// Expressions

struct Constant : NodeOf<Kind::Constant> {
  enum class Type : uint8_t { None, Ellipsis, Bool, Integer, HugeInteger, Float, Imaginary, String, Bytes };
  Type type = Type::None;
  Int integer = 0;  ///< Also a Bool's value.
  double real = 0;
  std::string text;               ///< UTF-8, with escapes decoded.
  bool has_named_escape = false;  ///< `\N{...}` is left in `text` undecoded.
};

struct Name : NodeOf<Kind::Name> {
  std::string id;
};

struct Attribute : NodeOf<Kind::Attribute> {
  const Node* value = nullptr;
  std::string attr;
};

struct Subscript : NodeOf<Kind::Subscript> {
  const Node* value = nullptr;
  const Node* index = nullptr;  ///< A Tuple for `x[:, None]`.
};

struct Slice : NodeOf<Kind::Slice> {
  const Node* lower = nullptr;
  const Node* upper = nullptr;
  const Node* step = nullptr;
};

struct Call : NodeOf<Kind::Call> {
  const Node* func = nullptr;
  Nodes args;  ///< May hold Starred.
  std::vector<const Keyword*> keywords;
};

struct BinOp : NodeOf<Kind::BinOp> {
  const Node* left = nullptr;
  BinaryOperator op = BinaryOperator::Add;
  const Node* right = nullptr;
};

struct UnaryOp : NodeOf<Kind::UnaryOp> {
  UnaryOperator op = UnaryOperator::Not;
  const Node* operand = nullptr;
};

struct BoolOp : NodeOf<Kind::BoolOp> {
  bool is_and = false;
  Nodes values;
};

struct Compare : NodeOf<Kind::Compare> {
  const Node* left = nullptr;
  std::vector<CompareOperator> ops;
  Nodes comparators;
};

struct IfExp : NodeOf<Kind::IfExp> {
  const Node* test = nullptr;
  const Node* body = nullptr;
  const Node* orelse = nullptr;
};

struct NamedExpr : NodeOf<Kind::NamedExpr> {
  const Node* target = nullptr;
  const Node* value = nullptr;
};

/// A display, the parts of an f-string (Constant and FormattedValue), or the targets of `del`.
struct Sequence : NodeOf<Kind::Tuple, Kind::List, Kind::Set, Kind::JoinedStr, Kind::Delete> {
  Nodes elements;
};

struct Dict : NodeOf<Kind::Dict> {
  Nodes keys;  ///< Null for `**value`.
  Nodes values;
};

/// Whatever holds just one expression, which Yield and Return may lack.
struct Wrapper : NodeOf<Kind::Starred, Kind::Await, Kind::Yield, Kind::YieldFrom, Kind::Expr, Kind::Return> {
  const Node* value = nullptr;
};

struct Comprehension : NodeOf<Kind::ListComp, Kind::SetComp, Kind::DictComp, Kind::GeneratorExp> {
  const Node* element = nullptr;  ///< A DictComp's key.
  const Node* value = nullptr;    ///< A DictComp's value.
  std::vector<const Generator*> generators;
};

struct FormattedValue : NodeOf<Kind::FormattedValue> {
  const Node* value = nullptr;
  char conversion = 0;                ///< 'r', 's', 'a' or 0.
  const Node* format_spec = nullptr;  ///< A JoinedStr.
};

/// A `def`, or a lambda, whose name is "<lambda>" and whose body is one Return.
struct FunctionDef : NodeOf<Kind::FunctionDef, Kind::Lambda> {
  Nodes decorators;  ///< Lie before `start`, which is at `def`.
  std::string name;
  Nodes type_parameters;
  std::vector<const Parameter*> parameters;
  const Node* returns = nullptr;
  Nodes body;
  bool is_async = false;
};

// Statements

struct Module : NodeOf<Kind::Module> {
  Nodes body;
};

struct Assign : NodeOf<Kind::Assign> {
  Nodes targets;
  const Node* value = nullptr;
};

struct AugAssign : NodeOf<Kind::AugAssign> {
  const Node* target = nullptr;
  BinaryOperator op = BinaryOperator::Add;
  const Node* value = nullptr;
};

struct AnnAssign : NodeOf<Kind::AnnAssign> {
  const Node* target = nullptr;
  const Node* annotation = nullptr;
  const Node* value = nullptr;  ///< Optional.
};

/// `elif` is an If alone in `orelse`.
struct If : NodeOf<Kind::If> {
  const Node* test = nullptr;
  Nodes body;
  Nodes orelse;
};

struct For : NodeOf<Kind::For> {
  const Node* target = nullptr;
  const Node* iter = nullptr;
  Nodes body;
  Nodes orelse;
  bool is_async = false;
};

struct While : NodeOf<Kind::While> {
  const Node* test = nullptr;
  Nodes body;
  Nodes orelse;
};

struct With : NodeOf<Kind::With> {
  std::vector<const WithItem*> items;
  Nodes body;
  bool is_async = false;
};

struct Try : NodeOf<Kind::Try> {
  Nodes body;
  std::vector<const ExceptHandler*> handlers;
  Nodes orelse;
  Nodes finalbody;
  bool is_star = false;
};

struct Match : NodeOf<Kind::Match> {
  const Node* subject = nullptr;
  std::vector<const MatchCase*> cases;
};

struct ClassDef : NodeOf<Kind::ClassDef> {
  Nodes decorators;
  std::string name;
  Nodes type_parameters;
  Nodes bases;
  std::vector<const Keyword*> keywords;
  Nodes body;
};

struct Import : NodeOf<Kind::Import, Kind::ImportFrom> {
  std::string module;  ///< Of an ImportFrom, without the leading dots.
  int level = 0;       ///< The number of leading dots.
  std::vector<const Alias*> names;
};

struct Assert : NodeOf<Kind::Assert> {
  const Node* test = nullptr;
  const Node* message = nullptr;
};

struct Raise : NodeOf<Kind::Raise> {
  const Node* exception = nullptr;
  const Node* cause = nullptr;
};

struct Declaration : NodeOf<Kind::Global, Kind::Nonlocal> {
  std::vector<std::string> names;
};

struct TypeAlias : NodeOf<Kind::TypeAlias> {
  const Node* name = nullptr;
  Nodes type_parameters;
  const Node* value = nullptr;
};

}  // namespace ast
}  // namespace tilescope::python
