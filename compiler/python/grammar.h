#pragma once

// The recursive-descent parser behind parser.h. parser.cpp has the token cursor; parse_*.cpp have the rules.

#include <string>
#include <string_view>
#include <vector>

#include "compiler/python/lexer.h"
#include "compiler/python/literals.h"
#include "compiler/python/parser.h"

namespace tilescope::python {

class Grammar {
 public:
  static SyntaxTree parse(std::string_view text, const SourcePosition& origin, bool is_expression);

 private:
  using Rule = const Node* (Grammar::*)();

  /// Bounds the recursion of the rules that can nest without brackets.
  class Nesting {
   public:
    explicit Nesting(Grammar& grammar);
    ~Nesting() { --grammar_.depth_; }

   private:
    Grammar& grammar_;
  };

  /// Where `return`, `break` and `continue` are allowed.
  struct Context {
    bool in_function = false;
    bool in_loop = false;
  };

  // The cursor
  const Token& peek(size_t ahead = 0) const;
  Point here() const { return peek().start; }
  bool at(TokenKind kind, size_t ahead = 0) const { return peek(ahead).kind == kind; }
  bool at(std::string_view text, size_t ahead = 0) const;
  bool at_expression() const;
  const Token& next();
  bool accept(std::string_view text);
  bool accept(TokenKind kind);
  void expect(std::string_view text);
  void expect_closing(std::string_view bracket, Point last_item);
  std::string identifier();
  [[noreturn]] void fail(Point point, const std::string& message, const char* code = "syntax") const;
  [[noreturn]] void fail_expected(std::string_view what) const;
  void adopt(Node* node, Kind kind, Point start);
  void check_depth() const;

  /// A node that so far reaches to the last token read. `finish` extends it.
  template <typename T>
  T* make(Kind kind, Point start) {
    T* node = new T();
    adopt(node, kind, start);
    return node;
  }

  template <typename T>
  T* finish(T* node) const {
    node->end = last_end_;
    return node;
  }

  // Expressions
  const Node* wrap(Kind kind, Point start, const Node* value);
  const Node* tuple_of(Rule item);
  const Node* expressions() { return tuple_of(&Grammar::star_expression); }
  const Node* assigned_value();
  const Node* star_expression();
  const Node* star_named_expression();
  const Node* named_expression();
  const Node* expression();
  const Node* lambda();
  const Node* yield();
  const Node* disjunction() { return boolean(false); }
  const Node* boolean(bool is_and);
  const Node* inversion();
  const Node* comparison();
  const Node* arithmetic(int least_precedence = 1);
  const Node* factor();
  const Node* primary();
  const Node* slice();
  void arguments(Nodes& positional, std::vector<const ast::Keyword*>& keywords);
  const ast::Keyword* keyword_argument(const std::vector<const ast::Keyword*>& earlier);
  std::vector<const ast::Parameter*> parameters(std::string_view closer);
  const ast::Parameter* parameter(ast::Parameter::Mode mode, bool annotated);
  const Node* target();
  const Node* targets();
  void check_target(const Node& node, std::string_view verb) const;

  // Atoms
  const Node* atom();
  const Node* name();
  const Node* parenthesized();
  const Node* display(Kind kind, Point start, Point first_start, const Node* first, std::string_view closer);
  const Node* braces();
  bool at_comprehension() const { return at("for") || (at("async") && at("for", 1)); }
  ast::Comprehension* comprehension(Kind kind, Point start, const Node* element);
  const Node* strings();
  void add_text(Nodes& parts, std::string_view text, StringStyle style, Point start, Point end);
  void formatted_parts(Nodes& parts, StringStyle style);
  void formatted_field(Nodes& parts, StringStyle style);

  // Statements
  const Node* module();
  void statement(Nodes& body);
  void simple_statements(Nodes& body);
  const Node* simple_statement();
  const Node* keyword_statement();
  const Node* assignment();
  const Node* import();
  const Node* import_from();
  const ast::Alias* alias(bool dotted);
  std::string module_name();
  Nodes block();
  Nodes block_in(Context context);
  Nodes else_block() { return accept("else") ? block() : Nodes{}; }
  const Node* compound_statement();
  const Node* if_statement();
  const Node* while_statement();
  const Node* for_statement();
  const Node* with_statement();
  bool at_parenthesized_items() const;
  const Node* try_statement();
  const Node* definition();
  Nodes type_parameters();

  // `match`
  bool at_match() const;
  const Node* match_statement();
  const Node* case_pattern();
  const Node* pattern();
  const Node* closed_pattern();
  const Node* bracketed_pattern();
  const Node* mapping_pattern();
  const Node* class_pattern(Point start, const Node* type);
  const Node* pattern_value();

  Tokens lexed_;
  size_t index_ = 0;
  Point last_end_;
  int depth_ = 0;
  Context context_;
  SyntaxTree tree_;
};

}  // namespace tilescope::python
