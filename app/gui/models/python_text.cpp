#include "app/gui/models/python_text.h"

#include <algorithm>

#include "app/gui/models/text_search.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kBlanks = " \t\r\n\\";

bool opens(char c) { return c == '(' || c == '[' || c == '{'; }
bool closes(char c) { return c == ')' || c == ']' || c == '}'; }

std::string_view stripped(std::string_view code) {
  code.remove_prefix(std::min(code.find_first_not_of(kBlanks), code.size()));
  return code.substr(0, code.find_last_not_of(kBlanks) + 1);
}

size_t line_start(std::string_view text, size_t position) {
  return position == 0 ? 0 : text.rfind('\n', position - 1) + 1;
}

/// What follows the keyword that `code` starts with, if it does.
std::optional<std::string_view> after(std::string_view keyword, std::string_view code) {
  if (leading_name(code) == "async") code = stripped(code.substr(leading_name(code).size()));
  return leading_name(code) == keyword ? std::optional(stripped(code.substr(keyword.size()))) : std::nullopt;
}

/// Names with their dots, and each comma.
std::vector<std::string_view> words_of(std::string_view code) {
  std::vector<std::string_view> words;
  for (size_t at = 0; at < code.size();) {
    size_t end = at;
    while (end < code.size() && (is_word_byte(code[end]) || code[end] == '.')) ++end;
    if (end > at || code[at] == ',') words.push_back(code.substr(at, std::max<size_t>(end - at, 1)));
    at = std::max(end, at + 1);
  }
  return words;
}

void add_imports(std::string_view code, std::map<std::string, std::string>& imports) {
  const bool is_from = leading_name(code) == "from";
  if (!is_from && leading_name(code) != "import") return;
  const std::vector<std::string_view> words = words_of(code);
  for (size_t i = is_from ? 3 : 1; i < words.size(); ++i) {
    if (words[i] == ",") continue;
    const std::string module = is_from ? std::string(words[1]) + "." : "";
    if (i + 2 < words.size() && words[i + 1] == "as") {
      imports[std::string(words[i + 2])] = module + std::string(words[i]);
      i += 2;
    } else if (const std::string name(leading_name(words[i])); !name.empty()) {
      imports[name] = module + name;
    }
  }
}

/// The part of an assignment before its "=", or "" if the statement is none.
std::string_view assigned_part(std::string_view code) {
  int depth = 0;
  for (size_t i = 0; i < code.size(); ++i) {
    depth += opens(code[i]) ? 1 : closes(code[i]) ? -1 : 0;
    if (code[i] != '=' || depth > 0) continue;
    const std::string_view targets = stripped(code.substr(0, std::min(i, code.find(':'))));
    const bool is_plain = std::ranges::all_of(
        targets, [](char c) { return is_word_byte(c) || c == ',' || c == ' ' || c == '(' || c == ')'; });
    return is_plain && !code.substr(i).starts_with("==") ? targets : std::string_view();
  }
  return {};
}

std::vector<std::string_view> targets_of(std::string_view code) {
  for (const char* keyword : {"def", "class"}) {
    if (const auto rest = after(keyword, code)) return {leading_name(*rest)};
  }
  if (const auto rest = after("for", code)) return words_of(rest->substr(0, rest->find(" in ")));
  if (after("with", code) || after("except", code)) {
    const size_t as = code.rfind(" as ");
    return as == kNone ? std::vector<std::string_view>() : words_of(code.substr(as + 4));
  }
  if (is_listed(" if elif else while try finally assert return lambda ", leading_name(code))) return {};
  return words_of(assigned_part(code));
}

/// Where the contents start and end of the string round the caret, if it holds a kernel as Inductor's wrappers do.
std::optional<std::pair<size_t, size_t>> kernel_string_at(std::string_view text, size_t caret) {
  const size_t call = text.rfind("async_compile.triton(", caret);
  const size_t line_end = call != kNone ? text.find('\n', call) : kNone;
  if (line_end >= caret) return std::nullopt;
  const std::string_view opening = stripped(text.substr(call, line_end - call));
  if (!opening.ends_with("'''") && !opening.ends_with(R"(""")")) return std::nullopt;
  const size_t end = std::min(text.find(opening.substr(opening.size() - 3), line_end), text.size());
  return caret <= end ? std::optional(std::pair(line_end, end)) : std::nullopt;
}

}  // namespace

std::string_view leading_name(std::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, is_word_byte) - text.begin());
}

PythonText::PythonText(std::string_view text, size_t caret)
    : text_(text), caret_(std::min(caret, text.size())), code_(text) {
  const auto [begin, end] = kernel_string_at(text_, caret_).value_or(std::pair(size_t{0}, text_.size()));
  text_ = text_.substr(0, end);
  code_.resize(end);
  std::fill_n(code_.begin(), begin, '\n');
  blank_comments_and_strings(begin);
  find_statements();
}

void PythonText::blank_comments_and_strings(size_t begin) {
  for (size_t at = begin; at < text_.size(); ++at) {
    const char first = text_[at];
    if (first != '#' && first != '"' && first != '\'') continue;
    size_t end = at;
    bool is_closed = false;
    if (first == '#') {
      end = std::min(text_.find('\n', at), text_.size());
    } else {
      const std::string_view quote = text_.substr(at, text_.substr(at, 3) == std::string(3, first) ? 3 : 1);
      for (end += quote.size(); end < text_.size() && !is_closed && (quote.size() == 3 || text_[end] != '\n');) {
        is_closed = text_[end] == first && text_.substr(end).starts_with(quote);
        end = std::min(text_.size(), end + (is_closed ? quote.size() : text_[end] == '\\' ? 2 : 1));
      }
    }
    if (at < caret_ && (caret_ < end || (caret_ == end && !is_closed))) {
      in_code_ = false;
      in_string_ = first != '#';
    }
    std::fill(code_.begin() + at, code_.begin() + end, first == '#' ? ' ' : '"');
    at = end - 1;
  }
}

void PythonText::find_statements() {
  const std::string_view code = code_;
  std::vector<size_t> open;
  bool is_continued = false;
  for (size_t start = 0; start <= code.size();) {
    const size_t end = std::min(code.find('\n', start), code.size());
    const std::string_view line = stripped(code.substr(start, end - start));
    const size_t first = line.data() - code.data();
    if (!line.empty()) {
      // A bracket that was left open must not swallow the rest of the file.
      const bool is_fresh = !open.empty() && (is_listed(" def class return import ", leading_name(line)) ||
                                              (line.starts_with('@') && first == start));
      if (is_fresh) open.clear();
      if (open.empty() && !is_continued) statements_.push_back({first, first, first - start});
      Statement& statement = statements_.back();
      statement.end = first + line.size();
      statement.code = code.substr(statement.start, statement.end - statement.start);
    }
    for (size_t i = start; i <= end; ++i) {
      if (i == caret_) open_ = open;
      if (i < end && opens(code[i])) open.push_back(i);
      if (i < end && closes(code[i]) && !open.empty()) open.pop_back();
    }
    is_continued = !line.empty() && trim(code.substr(start, end - start)).ends_with('\\');
    start = end + 1;
  }
  started_ = std::ranges::lower_bound(statements_, caret_, {}, &Statement::start) - statements_.begin();
}

std::string_view PythonText::statement_so_far() const {
  if (started_ == 0) return {};
  const Statement& last = statements_[started_ - 1];
  if (open_.empty() && last.end < line_start(code_, caret_)) return {};
  return std::string_view(code_).substr(last.start, caret_ - last.start);
}

std::string_view PythonText::dotted_name_before(size_t end) const {
  size_t start = end;
  while (start > 0 && (is_word_byte(code_[start - 1]) || code_[start - 1] == '.')) --start;
  return std::string_view(code_).substr(start, end - start);
}

std::vector<std::string_view> PythonText::items_after(size_t open, size_t end) const {
  const std::string_view code = std::string_view(code_).substr(0, end);
  std::vector<std::string_view> items;
  size_t start = open + 1;
  size_t at = start;
  for (int depth = 0; at < code.size() && (depth > 0 || !closes(code[at])); ++at) {
    depth += opens(code[at]) ? 1 : closes(code[at]) ? -1 : 0;
    if (depth > 0 || code[at] != ',') continue;
    items.push_back(stripped(code.substr(start, at - start)));
    start = at + 1;
  }
  items.push_back(stripped(code.substr(start, at - start)));
  return items;
}

std::string PythonText::written(std::string_view piece) const {
  const size_t start = piece.data() - code_.data();
  std::string line;
  for (size_t i = 0; i < piece.size(); ++i) {
    const char c = piece[i] == '"' ? text_[start + i] : piece[i];
    const bool is_blank = c == ' ' || c == '\t' || c == '\r' || c == '\n';
    if (!is_blank || !line.ends_with(' ')) line += is_blank ? ' ' : c;
  }
  return line;
}

std::map<std::string, std::string> PythonText::imports() const {
  std::map<std::string, std::string> imports;
  for (const Statement& statement : statements_) add_imports(statement.code, imports);
  return imports;
}

size_t PythonText::end_of_block(size_t index) const {
  size_t end = index + 1;
  while (end < statements_.size() && statements_[end].indent > statements_[index].indent) ++end;
  return end;
}

PythonText::Function PythonText::function_at(size_t index) const {
  const Statement& head = statements_[index];
  Function function{.name = std::string(leading_name(*after("def", head.code))), .first = index};
  function.end = end_of_block(index);
  if (const size_t open = head.code.find('('); open != kNone) {
    for (const std::string_view item : items_after(head.start + open, head.end)) {
      if (!item.empty()) function.parameters.push_back(written(item));
    }
  }
  for (size_t i = index; i > 0 && statements_[i - 1].code.starts_with('@'); --i) {
    const std::string_view decorator = statements_[i - 1].code.substr(0, statements_[i - 1].code.find('('));
    function.is_kernel |= decorator.ends_with("jit") || decorator.ends_with("kernel") || decorator == "@ct.function";
  }
  if (function.end > index + 1 && statements_[index + 1].code.starts_with('"')) {
    std::string_view words = text_.substr(statements_[index + 1].start, statements_[index + 1].code.size());
    words.remove_prefix(std::min(words.find_first_not_of("\"' \t\r\n"), words.size()));
    words = words.substr(0, words.find('\n'));
    function.summary = words.substr(0, words.find_last_not_of("\"' \r") + 1);
  }
  return function;
}

std::vector<PythonText::Function> PythonText::enclosing_functions() const {
  std::vector<Function> functions;
  const bool has_begun = !statement_so_far().empty();
  size_t indent = has_begun ? statements_[started_ - 1].indent : caret_ - line_start(code_, caret_);
  for (size_t i = started_; i-- > 0 && indent > 0;) {
    if (statements_[i].indent >= indent) continue;
    indent = statements_[i].indent;
    if (after("def", statements_[i].code)) functions.insert(functions.begin(), function_at(i));
  }
  return functions;
}

std::optional<PythonText::Function> PythonText::function_named(std::string_view name) const {
  std::optional<size_t> found;
  for (size_t i = 0; i < statements_.size(); i = after("class", statements_[i].code) ? end_of_block(i) : i + 1) {
    if (const auto rest = after("def", statements_[i].code); rest && leading_name(*rest) == name) found = i;
  }
  return found ? std::optional(function_at(*found)) : std::nullopt;
}

std::map<std::string, std::string> PythonText::names_bound(const Function* function) const {
  constexpr size_t kMostShown = 160;
  std::map<std::string, std::string> names;
  const size_t end = function != nullptr ? function->end : statements_.size();
  for (size_t i = function != nullptr ? function->first + 1 : 0; i < end;) {
    const Statement& statement = statements_[i];
    for (const std::string_view target : targets_of(statement.code)) {
      const size_t start = target.data() - code_.data();
      const bool is_being_typed = start <= caret_ && caret_ <= start + target.size();
      if (target.empty() || target != leading_name(target) || is_being_typed) continue;
      if (std::string& shown = names[std::string(target)]; shown.empty()) {
        shown = written(statement.code.substr(0, kMostShown)) + (statement.code.size() > kMostShown ? "…" : "");
      }
    }
    i = after("def", statement.code) || after("class", statement.code) ? end_of_block(i) : i + 1;
  }
  return names;
}

std::string PythonText::blanks_before(size_t position) const {
  const size_t start = line_start(text_, position);
  return std::string(text_.substr(start, std::min(text_.find_first_not_of(" \t", start), position) - start));
}

std::string PythonText::next_indentation(const std::string& level) const {
  const std::string_view so_far = statement_so_far();
  if (in_string_ || so_far.empty()) return blanks_before(caret_);
  if (!open_.empty()) {
    const size_t open = open_.back();
    const size_t start = line_start(text_, open);
    if (start != line_start(text_, caret_)) return blanks_before(caret_);
    std::string blanks = blanks_before(open);
    if (stripped(std::string_view(code_).substr(open + 1, caret_ - open - 1)).empty()) return blanks + level;
    const std::string_view before = text_.substr(start + blanks.size(), open + 1 - start - blanks.size());
    return blanks.append(std::ranges::count_if(before, [](char c) { return (c & 0xC0) != 0x80; }), ' ');
  }
  const Statement& statement = statements_[started_ - 1];
  std::string blanks = blanks_before(statement.start);
  if (trim(so_far).ends_with(':') || trim(so_far).ends_with('\\')) return blanks + level;
  if (caret_ >= statement.end && is_listed(" return pass break continue raise ", leading_name(so_far))) {
    blanks.resize(blanks.size() - std::min(blanks.size(), level.size()));
  }
  return blanks;
}

}  // namespace tilescope::gui
