#include "compiler/python/recovery.h"

#include <algorithm>
#include <cctype>

#include "compiler/python/lexer.h"
#include "compiler/python/module.h"
#include "core/text.h"

namespace tilescope::python {
namespace {

constexpr size_t kMostDamage = 16;
constexpr std::string_view kBlanks = " \t\f";

struct Line {
  std::string text;
  std::string code;  ///< Without its strings and its comment.
  bool inside_string = false;

  size_t indent() const { return text.find_first_not_of(kBlanks); }
  bool begins(std::string_view word) const { return !inside_string && trim(code).starts_with(word); }
  bool is_def() const { return begins("def ") || begins("async def "); }
  /// Whether a statement may start here.
  bool may_start() const {
    return !inside_string && !trim(code).empty() && !begins(")") && !begins("]") && !begins("}");
  }
  bool continues_compound() const { return begins("else") || begins("elif ") || begins("except") || begins("finally"); }
};

/// The lexer stops at an error, so this looks only for quotes. A short string that is left open ends with its line.
std::vector<Line> read_lines(std::string_view source) {
  std::vector<Line> lines;
  std::string_view quote;
  for (const std::string_view text : split_lines(source)) {
    if (quote.size() == 1) quote = {};
    Line line{std::string(text), {}, !quote.empty()};
    for (size_t i = 0; i < text.size() && (text[i] != '#' || !quote.empty()); ++i) {
      if (quote.empty() && (text[i] == '"' || text[i] == '\'')) {
        quote = text.substr(i, text.substr(i, 3) == std::string(3, text[i]) ? 3 : 1);
        i += quote.size() - 1;
        line.code += '"';
      } else if (quote.empty()) {
        line.code += text[i];
      } else if (text[i] == '\\') {
        ++i;
      } else if (text.substr(i).starts_with(quote)) {
        i += quote.size() - 1;
        quote = {};
      }
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

std::vector<std::string> names_in(std::string_view code) {
  std::vector<std::string> names(1);
  for (const unsigned char c : code) {
    if (std::isalnum(c) != 0 || c == '_' || c >= 0x80) {
      names.back() += static_cast<char>(c);
    } else if (!names.back().empty()) {
      names.emplace_back();
    }
  }
  if (names.back().empty()) names.pop_back();
  return names;
}

/// The lines of one statement. `head` is its `def`, which follows any decorators, or else its first line.
struct Extent {
  size_t first = 0;
  size_t head = 0;
  size_t end = 0;
};

/// The outermost function around line `at`, else the statement at the top level.
Extent statement_around(const std::vector<Line>& lines, size_t at) {
  size_t head = at;
  size_t indent = std::string::npos;
  for (size_t i = at + 1; i-- > 0 && indent > 0;) {
    if (!lines[i].may_start() || lines[i].indent() >= indent || lines[i].continues_compound()) continue;
    indent = lines[i].indent();
    if (lines[i].is_def() || lines[i].begins("@") || !(lines[head].is_def() || lines[head].begins("@"))) head = i;
  }
  indent = lines[head].may_start() ? lines[head].indent() : 0;
  const auto is_peer = [&](size_t i) { return lines[i].may_start() && lines[i].indent() <= indent; };
  Extent extent{head, head, head + 1};
  for (size_t i = head; i-- > 0;) {
    if (!is_peer(i)) continue;
    if (!lines[i].begins("@")) break;
    extent.first = i;
  }
  for (; extent.end < lines.size(); ++extent.end) {
    if (!is_peer(extent.end) || (!lines[extent.head].is_def() && lines[extent.end].continues_compound())) continue;
    if (!lines[extent.head].begins("@")) break;
    extent.head = extent.end;
  }
  return extent;
}

/// Adds the names that a line outside any function may bind.
void note_bindings(const Line& line, bool is_import, std::set<std::string>& bound) {
  const std::string_view code = trim(line.code);
  const std::vector<std::string> names = names_in(code);
  if (is_import) bound.insert(names.begin(), names.end());
  if (is_import && code.find('*') != std::string_view::npos) bound.insert("*");
  for (size_t i = 0; i + 1 < names.size(); ++i) {
    if (names[i] == "def" || names[i] == "class" || names[i] == "as" || names[i] == "del") bound.insert(names[i + 1]);
  }
  // The targets of an assignment or a loop. A line with no bracket may be an assignment that lacks its "=".
  const size_t bracket = code.find_first_of("([.", 1);
  size_t end = line.begins("for ") ? code.find(" in ") : code.substr(0, bracket).rfind('=');
  if (end == std::string_view::npos && bracket != std::string_view::npos && !line.begins("for ")) end = 0;
  for (std::string& name : names_in(code.substr(0, end))) bound.insert(std::move(name));
}

Damage describe(const std::vector<Line>& lines, const Extent& extent, Diagnostic error) {
  Damage damage{std::move(error)};
  const Line& head = lines[extent.head];
  const bool is_main = head.begins("if __name__");
  for (size_t i = extent.head; i < extent.end; ++i) {
    const std::vector<std::string> names = names_in(lines[i].code);
    if (lines[i].begins("global ")) damage.bound.insert(names.begin(), names.end());
    if (is_main) continue;
    damage.mentioned.insert(names.begin(), names.end());
    const auto imports = [](const Line& line) { return line.begins("import ") || line.begins("from "); };
    if (!head.is_def() && !head.begins("class ")) {
      note_bindings(lines[i], imports(head) || imports(lines[i]), damage.bound);
    } else if (i == extent.head && names.size() > 1) {
      damage.bound.insert(names[names[0] == "async" && names.size() > 2 ? 2 : 1]);
    }
  }
  // A line that lost its indentation cuts short the function that it belongs to.
  const bool may_be_cut = !head.is_def() && damage.error.message.find("indent") != std::string::npos;
  if (may_be_cut && extent.first > 0) {
    const Line& before = lines[statement_around(lines, extent.first - 1).head];
    if (before.is_def()) note_bindings(before, false, damage.bound);
  }
  return damage;
}

/// Empties the statement, and moves no other line. A function keeps its name, and the decorator that makes it a kernel.
void blank(std::vector<Line>& lines, const Extent& extent) {
  const Line head = lines[extent.head];
  const std::vector<std::string> names = names_in(head.code);
  const bool is_named = head.begins("def ") && names.size() > 1;
  const std::string margin = head.is_def() ? head.text.substr(0, head.indent()) : "";
  for (size_t i = extent.first; i < extent.end; ++i) {
    const std::string name(trim(std::string_view(lines[i].code).substr(0, lines[i].code.find('('))));
    const bool stays =
        is_named && i < extent.head && name.starts_with('@') && (name.ends_with("jit") || name.ends_with("kernel"));
    const std::string stub = is_named ? "def " + names[1] + "(): pass" : "pass";
    const std::string text = stays ? margin + name : i == extent.head ? margin + stub : "";
    lines[i] = {text, text};
  }
}

}  // namespace

Recovered parse_with_recovery(std::string_view text, const std::string& file) {
  std::vector<Damage> damage;
  std::vector<Line> lines;
  for (std::string repaired;;) {
    try {
      SyntaxTree tree = parse_module(damage.empty() ? text : repaired, file);
      return {std::move(tree), std::move(damage)};
    } catch (const InputError& failure) {
      const Diagnostic& error = failure.diagnostic();
      if (damage.empty()) lines = read_lines(normalize_source(text));
      if (error.code != "syntax" || error.position.line < 1 || lines.empty() || damage.size() == kMostDamage) {
        throw InputError(damage.empty() ? error : damage.front().error);
      }
      size_t at = std::min<size_t>(error.position.line, lines.size()) - 1;
      // A missing body is noticed at the next statement.
      if (error.message.find("expected an indented") != std::string::npos && at > 0) --at;
      const Extent extent = statement_around(lines, at);
      damage.push_back(describe(lines, extent, error));
      blank(lines, extent);
      repaired.clear();
      for (const Line& line : lines) repaired += line.text + '\n';
    }
  }
}

void require_intact(const Module& module, const std::string& name) {
  for (const Damage& damage : module.damage()) {
    if (name.empty() || damage.bound.contains(name) || damage.bound.contains("*")) throw InputError(damage.error);
  }
}

std::vector<Diagnostic> syntax_warnings(const Module& module) {
  std::vector<Diagnostic> warnings;
  for (const Damage& damage : module.damage()) {
    Diagnostic& warning = warnings.emplace_back(damage.error);
    warning.severity = Severity::Warning;
    warning.message += "; this statement is left out, and Python would refuse the file";
  }
  return warnings;
}

}  // namespace tilescope::python
