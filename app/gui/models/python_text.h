#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tilescope::gui {

/// Python as it is while being typed, when no parser would take it. Offsets count bytes. In a string that holds a
/// kernel, that string is all the code there is.
class PythonText {
 public:
  /// With its comments blanked, and its strings filled with quotes.
  struct Statement {
    size_t start = 0;
    size_t end = 0;
    size_t indent = 0;
    std::string_view code;
  };

  struct Function {
    std::string name;
    std::vector<std::string> parameters;  ///< As written, with annotations and defaults.
    std::string summary;                  ///< The first line of its docstring.
    bool is_kernel = false;               ///< Or a helper of one, by the look of its decorators.
    size_t first = 0;                     ///< The index of its `def` among the statements.
    size_t end = 0;
  };

  /// `text` must outlive it.
  PythonText(std::string_view text, size_t caret);
  PythonText(const PythonText&) = delete;
  PythonText& operator=(const PythonText&) = delete;

  /// Whether the caret is in neither a comment nor a string.
  bool in_code() const { return in_code_; }
  /// The text, at the same offsets, without its comments and strings.
  const std::string& code() const { return code_; }
  /// The brackets that are open at the caret, outermost first.
  const std::vector<size_t>& open_brackets() const { return open_; }
  /// That which holds the caret, up to the caret.
  std::string_view statement_so_far() const;

  /// The dotted name that ends at `end`. It starts with a dot if it follows any other expression.
  std::string_view dotted_name_before(size_t end) const;
  /// The parts between the bracket at `open` and its partner or `end`, cut at the commas.
  std::vector<std::string_view> items_after(size_t open, size_t end) const;

  /// What each name that an import binds stands for: "tl" for "triton.language".
  std::map<std::string, std::string> imports() const;
  /// Those round the caret, outermost first.
  std::vector<Function> enclosing_functions() const;
  /// The last of that name that is no method.
  std::optional<Function> function_named(std::string_view name) const;
  /// Each name that the function's own statements bind, or with none the module's, and the statement that first does.
  std::map<std::string, std::string> names_bound(const Function* function) const;

  /// The blanks that should start a line begun at the caret. `level` is one step of indentation.
  std::string next_indentation(const std::string& level) const;

 private:
  void blank_comments_and_strings(size_t begin);
  void find_statements();
  Function function_at(size_t index) const;
  size_t end_of_block(size_t index) const;
  /// On one line, with its strings but without its comments.
  std::string written(std::string_view piece) const;
  std::string blanks_before(size_t position) const;

  std::string_view text_;
  size_t caret_;
  std::string code_;
  bool in_code_ = true;
  bool in_string_ = false;
  std::vector<size_t> open_;
  std::vector<Statement> statements_;
  size_t started_ = 0;  ///< How many statements start before the caret.
};

/// The name that `text` starts with, or "".
std::string_view leading_name(std::string_view text);

}  // namespace tilescope::gui
