#include "core/toml_document.h"

#include <toml++/toml.h>

#include <algorithm>

#include "core/source_file.h"
#include "core/text.h"
#include "core/toml_depth.h"
#include "core/toml_quoting.h"

namespace tilescope {
namespace {

using Kind = TomlValue::Kind;
using Form = TomlValue::Form;

bool is_valid(std::string_view text) {
  if (line_too_deep_for_toml(text)) return false;
  try {
    return toml::parse(text).is_table();
  } catch (const toml::parse_error&) {
    return false;
  }
}

/// Finds the places in a text that is known to be valid.
class Scanner {
 public:
  explicit Scanner(TomlDocument& document) : document_(document), text_(document.text) {}

  void scan() {
    take(kByteOrderMark);
    TomlValue* table = &document_.root;
    for (skip_blanks(); at_ < text_.size(); skip_blanks()) {
      if (text_[at_] == '[') {
        table = &header();
      } else {
        entry(*table);
      }
    }
  }

 private:
  bool take(std::string_view token) {
    const bool found = text_.substr(at_).starts_with(token);
    if (found) at_ += token.size();
    return found;
  }

  size_t next_of(std::string_view stops) const { return std::min(text_.find_first_of(stops, at_), text_.size()); }

  void skip_blanks() {
    while (true) {
      at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
      if (!text_.substr(at_).starts_with('#')) return;
      document_.comments.push_back({at_, next_of("\r\n")});
      at_ = document_.comments.back().end;
    }
  }

  bool at_quote() const { return text_[at_] == '"' || text_[at_] == '\''; }

  std::string string() {
    const size_t begin = at_;
    const char quote = text_[at_];
    const std::string fence(take(std::string(3, quote)) ? 3 : 1, quote);
    at_ = begin + fence.size();
    while (!take(fence)) at_ += quote == '"' && text_[at_] == '\\' ? 2 : 1;
    // The content of a long string may end with quotes.
    while (fence.size() == 3 && at_ < text_.size() && text_[at_] == quote) ++at_;
    const std::string whole(text_.substr(begin, at_ - begin));
    if (fence.size() == 1 && whole.find('\\') == whole.npos) return whole.substr(1, whole.size() - 2);
    return toml::parse("value = " + whole)["value"].value_or(std::string());
  }

  TomlPath key() {
    TomlPath parts;
    do {
      skip_blanks();
      if (at_quote()) {
        parts.push_back(string());
      } else {
        parts.emplace_back();
        while (is_bare_key_character(text_[at_])) parts.back() += text_[at_++];
      }
      skip_blanks();
    } while (take("."));
    return parts;
  }

  static TomlValue& member(TomlValue& table, const std::string& name, size_t start) {
    const auto found = std::ranges::find(table.children, name, &TomlValue::key);
    if (found != table.children.end()) return *found;
    return table.children.emplace_back(TomlValue{.form = Form::Implied, .key = name, .start = start, .begin = start});
  }

  TomlValue& header() {
    const size_t start = at_++;
    const bool is_list = take("[");
    TomlValue* table = &document_.root;
    for (const std::string& name : key()) {
      table = &member(table->kind == Kind::List ? table->children.back() : *table, name, start);
    }
    at_ += is_list ? 2 : 1;
    if (is_list) {
      table->kind = Kind::List;
      table = &table->children.emplace_back();
    }
    table->form = Form::Header;
    table->start = table->begin = start;
    table->end = at_;
    return *table;
  }

  void entry(TomlValue& scope) {
    const size_t start = at_;
    TomlValue* target = &scope;
    for (const std::string& name : key()) {
      target = &member(*target, name, start);
      target->form = Form::Dotted;
    }
    take("=");
    skip_blanks();
    value(*target);
  }

  void value(TomlValue& result) {
    result.form = Form::Written;
    result.begin = at_;
    if (at_quote()) {
      result.kind = Kind::String;
      result.text = string();
    } else if (take("[")) {
      result.kind = Kind::List;
      items("]", [&] { value(result.children.emplace_back(TomlValue{.start = at_})); });
    } else if (take("{")) {
      items("}", [&] { entry(result); });
    } else {
      result.kind = Kind::Plain;
      result.text = trim(text_.substr(at_, next_of(",]}#\r\n") - at_));
      at_ += result.text.size();
    }
    result.end = at_;
  }

  template <class Read>
  void items(std::string_view closing, const Read& read) {
    for (skip_blanks(); !take(closing); skip_blanks()) {
      if (!take(",")) read();
    }
  }

  TomlDocument& document_;
  std::string_view text_;
  size_t at_ = 0;
};

bool find_path(const TomlValue& table, size_t offset, TomlPath& path) {
  for (const TomlValue& child : table.children) {
    path.push_back(child.key);
    const bool is_inside = child.kind == Kind::Table && find_path(child, offset, path);
    if (is_inside || (child.start <= offset && offset < child.end)) return true;
    path.pop_back();
  }
  return false;
}

}  // namespace

const TomlValue* TomlValue::find(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &TomlValue::key);
  return kind == Kind::Table && found != children.end() ? &*found : nullptr;
}

void TomlValue::put(const std::string& name, TomlValue member) {
  member.key = name;
  const auto found = std::ranges::find(children, name, &TomlValue::key);
  (found != children.end() ? *found : children.emplace_back()) = std::move(member);
}

std::string TomlValue::spelled() const {
  if (kind == Kind::String) return toml_string(text);
  if (kind == Kind::Plain) return text;
  std::vector<std::string> parts;
  for (const TomlValue& child : children) {
    parts.push_back((kind == Kind::Table ? toml_key(child.key) + " = " : "") + child.spelled());
  }
  if (kind == Kind::List) return "[" + join(parts, ", ") + "]";
  return parts.empty() ? "{}" : "{ " + join(parts, ", ") + " }";
}

std::optional<TomlDocument> TomlDocument::parse(std::string text) {
  if (!is_valid(text)) return std::nullopt;
  TomlDocument document{std::move(text)};
  Scanner(document).scan();
  return document;
}

std::vector<const TomlValue*> TomlDocument::chain(const TomlPath& path) const {
  std::vector<const TomlValue*> values{&root};
  for (const std::string& name : path) {
    const TomlValue* next = values.back()->find(name);
    if (next == nullptr) break;
    values.push_back(next);
  }
  return values;
}

const TomlValue* TomlDocument::find(const TomlPath& path) const {
  const std::vector<const TomlValue*> values = chain(path);
  return values.size() > path.size() ? values.back() : nullptr;
}

TomlPath TomlDocument::path_at(int line, int column) const {
  const std::vector<std::string_view> lines = split_lines(text);
  if (line < 1 || line > std::ssize(lines)) return {};
  size_t offset = lines[line - 1].data() - text.data();
  for (; column > 1 && offset < text.size(); --column) {
    for (++offset; offset < text.size() && (text[offset] & 0xC0) == 0x80;) ++offset;
  }
  TomlPath path;
  find_path(root, offset, path);
  return path;
}

int TomlDocument::line_of(const TomlValue& value) const {
  return 1 + static_cast<int>(std::ranges::count(std::string_view(text).substr(0, value.begin), '\n'));
}

std::optional<TomlValue> parse_toml_value(std::string_view text) {
  std::optional<TomlDocument> document = TomlDocument::parse("value = " + std::string(trim(text)));
  if (!document || document->root.children.front().end != document->text.size()) return std::nullopt;
  return std::move(document->root.children.front());
}

}  // namespace tilescope
