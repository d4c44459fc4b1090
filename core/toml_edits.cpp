#include "core/toml_edits.h"

#include <algorithm>

#include "core/diagnostic.h"
#include "core/source_file.h"
#include "core/text.h"
#include "core/toml_quoting.h"

namespace tilescope {
namespace {

using Kind = TomlValue::Kind;
using Form = TomlValue::Form;
using Chain = std::vector<const TomlValue*>;
using Span = TomlDocument::Span;

constexpr std::string_view kGuessMark = "# guessed";

std::string dotted(const TomlPath& path, size_t first, size_t end) {
  std::vector<std::string> keys;
  for (size_t i = first; i < end; ++i) keys.push_back(toml_key(path[i]));
  return join(keys, ".");
}

TomlPath extended(TomlPath path, const std::string& key) {
  path.push_back(key);
  return path;
}

/// The last one that stands in the table's own lines or braces, or null.
const TomlValue* last_entry(const TomlValue& table) {
  const TomlValue* last = nullptr;
  for (const TomlValue& child : table.children) {
    const TomlValue* entry = child.form == Form::Dotted ? last_entry(child) : &child;
    if (entry != nullptr && entry->form == Form::Written && (last == nullptr || entry->end > last->end)) last = entry;
  }
  return last;
}

/// Each of its methods gives the text after one change to the last value of a chain.
class Change {
 public:
  Change(const TomlDocument& document, Chain chain)
      : document_(document),
        text_(document.text),
        chain_(std::move(chain)),
        value_(*chain_.back()),
        line_break_(text_.find("\r\n") != text_.npos ? "\r\n" : "\n") {}

  std::string replace(const std::string& spelled) const { return splice({value_.begin, value_.end}, spelled); }

  /// Of an entry, or of a header with nothing under it.
  std::string erase() const {
    const TomlValue& scope = *chain_[scope_depth(chain_.size() - 2)];
    if (scope.form != Form::Written) return erase_with_line({value_.start, value_.end});
    const size_t after = skip_spaces(value_.end);
    if (text_[after] == ',') return splice({value_.start, skip_spaces(after + 1)}, "");
    const size_t before = skip_spaces_back(value_.start);
    if (text_[before - 1] == ',') return splice({skip_spaces_back(before - 1), value_.end}, "");
    return splice({before, after}, "");
  }

  /// To a table, of the first key of `path` that is missing.
  std::string insert(const TomlPath& path, std::string spelled) const {
    const size_t found = chain_.size() - 1;
    const bool needs_header = value_.form == Form::Implied || (found == 0 && path.size() > 1);
    const size_t own = needs_header ? std::max<size_t>(found, 1) : found;
    for (size_t i = path.size() - 1; i > own; --i) spelled = "{ " + toml_key(path[i]) + " = " + spelled + " }";
    if (needs_header) {
      std::string text = with_last_line_ended();
      if (!text.empty() && !text.ends_with("\n" + line_break_)) text += line_break_;
      return text + "[" + dotted(path, 0, own) + "]" + line_break_ + toml_key(path[own]) + " = " + spelled +
             line_break_;
    }
    const size_t depth = scope_depth(found);
    const std::string entry = dotted(path, depth, own + 1) + " = " + spelled;
    const TomlValue* last = last_entry(value_);
    if (chain_[depth]->form == Form::Written) {
      return last != nullptr ? splice({last->end, last->end}, ", " + entry) : replace("{ " + entry + " }");
    }
    if (last != nullptr) return add_line_after(last->end, indentation(last->start) + entry);
    if (found > 0) return add_line_after(value_.end, indentation(value_.start) + entry);
    return std::string(text_).insert(line_start(0), entry + line_break_);
  }

  std::string append_item(const std::string& spelled) const {
    if (value_.children.empty()) return splice({value_.begin + 1, value_.begin + 1}, spelled);
    const TomlValue& last = value_.children.back();
    const size_t after = skip_spaces(last.end);
    const bool has_comma = text_[after] == ',';
    const bool has_own_line = starts_line(last.begin) && ends_line(has_comma ? after + 1 : after);
    if (!has_own_line) return splice({last.end, last.end}, ", " + spelled);
    const std::string text = add_line_after(last.end, indentation(last.begin) + spelled + (has_comma ? "," : ""));
    return has_comma ? text : std::string(text).insert(last.end, ",");
  }

  std::string erase_last_item() const {
    const TomlValue& last = value_.children.back();
    if (value_.children.size() > 1) {
      const size_t previous = value_.children[value_.children.size() - 2].end;
      if (line_end(previous) > last.begin) return splice({previous, last.end}, "");
    }
    const size_t after = next_token(last.end);
    return erase_with_line({last.begin, text_[after] == ',' ? after + 1 : last.end});
  }

  std::optional<Span> guess_mark() const {
    const size_t end = skip_spaces_back(line_end(value_.begin));
    const auto holds_mark = [&](const Span& comment) {
      return comment.end >= end && comment.begin + kGuessMark.size() <= end;
    };
    if (!text_.substr(0, end).ends_with(kGuessMark) || std::ranges::none_of(document_.comments, holds_mark)) return {};
    return Span{skip_spaces_back(end - kGuessMark.size()), line_end(end)};
  }

 private:
  /// Of the table whose header or braces hold the keys of `chain_[depth]`.
  size_t scope_depth(size_t depth) const {
    while (chain_[depth]->form == Form::Dotted) --depth;
    return depth;
  }

  size_t line_start(size_t at) const {
    const size_t found = text_.substr(0, at).rfind('\n');
    return found != text_.npos ? found + 1 : text_.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  }

  size_t line_end(size_t at) const { return std::min(text_.find_first_of("\r\n", at), text_.size()); }
  size_t next_line(size_t at) const { return std::min(text_.find('\n', at), text_.size() - 1) + 1; }
  size_t skip_spaces(size_t at) const { return std::min(text_.find_first_not_of(" \t", at), text_.size()); }
  size_t skip_spaces_back(size_t at) const { return text_.substr(0, at).find_last_not_of(" \t") + 1; }
  bool starts_line(size_t at) const { return skip_spaces(line_start(at)) == at; }

  /// But for a comment.
  bool ends_line(size_t at) const { return skip_spaces(at) == line_end(at) || text_[skip_spaces(at)] == '#'; }

  /// Inside a list, where there always is one.
  size_t next_token(size_t at) const {
    while (ends_line(at)) at = next_line(at);
    return skip_spaces(at);
  }

  std::string indentation(size_t at) const {
    const size_t start = line_start(at);
    return std::string(text_.substr(start, skip_spaces(start) - start));
  }

  std::string with_last_line_ended() const {
    return std::string(text_) + (text_.empty() || text_.ends_with('\n') ? "" : line_break_);
  }

  std::string add_line_after(size_t at, const std::string& line) const {
    return std::string(text_).insert(line_end(at), line_break_ + line);
  }

  std::string erase_with_line(Span span) const {
    if (!starts_line(span.begin)) return splice(span, "");
    const size_t after = skip_spaces(span.end);
    return splice(after == line_end(after) ? Span{line_start(span.begin), next_line(after)} : Span{span.begin, after},
                  "");
  }

  std::string splice(Span span, const std::string& replacement) const {
    std::string text = std::string(text_).replace(span.begin, span.end - span.begin, replacement);
    const auto statement = std::ranges::find(chain_, Form::Written, &TomlValue::form);
    if (statement == chain_.end()) return text;
    const size_t start = (*statement)->start;
    std::string rescued;
    for (const auto& [begin, end] : document_.comments) {
      if (begin < span.begin || begin >= span.end) continue;
      rescued += indentation(start) + std::string(text_.substr(begin, end - begin)) + line_break_;
    }
    return text.insert(line_start(start), rescued);
  }

  const TomlDocument& document_;
  std::string_view text_;
  Chain chain_;
  const TomlValue& value_;
  std::string line_break_;
};

void take(TomlDocument& document, std::string text, const TomlPath& path) {
  std::optional<TomlDocument> changed = TomlDocument::parse(std::move(text));
  if (!changed) {
    throw InputError("launch", "cannot change " + dotted(path, 0, path.size()) + " as it is laid out; edit the text");
  }
  document = std::move(*changed);
}

/// Item by item, so that a list keeps its lines and their comments.
void set_items(TomlDocument& document, const TomlPath& path, const std::vector<TomlValue>& items) {
  for (size_t i = 0; i < items.size(); ++i) {
    Chain chain = document.chain(path);
    const std::vector<TomlValue>& old = chain.back()->children;
    if (i == old.size()) {
      take(document, Change(document, chain).append_item(items[i].spelled()), path);
    } else if (old[i].spelled() != items[i].spelled()) {
      chain.push_back(&old[i]);
      take(document, Change(document, chain).replace(items[i].spelled()), path);
    }
  }
  while (document.find(path)->children.size() > items.size()) {
    take(document, Change(document, document.chain(path)).erase_last_item(), path);
  }
}

void remove(TomlDocument& document, const TomlPath& path) {
  while (document.find(path) != nullptr) {
    Chain chain = document.chain(path);
    while (chain.back()->form != Form::Written && !chain.back()->children.empty()) {
      chain.push_back(&chain.back()->children.back());
    }
    take(document, Change(document, chain).erase(), path);
  }
}

void set(TomlDocument& document, const TomlPath& path, const TomlValue& value) {
  const Chain chain = document.chain(path);
  const TomlValue& old = *chain.back();
  if (chain.size() <= path.size()) {
    if (old.kind != Kind::Table) {
      throw InputError("launch", dotted(path, 0, chain.size() - 1) + " is not a table, so it has no " + path.back());
    }
    return take(document, Change(document, chain).insert(path, value.spelled()), path);
  }
  if (old.spelled() == value.spelled()) return;
  if (old.kind == Kind::Table && value.kind == Kind::Table && !value.children.empty()) {
    const std::vector<TomlValue> members = old.children;
    for (const TomlValue& member : value.children) set(document, extended(path, member.key), member);
    for (const TomlValue& member : members) {
      if (value.find(member.key) == nullptr) remove(document, extended(path, member.key));
    }
  } else if (old.form != Form::Written) {
    remove(document, path);
    set(document, path, value);
  } else if (old.kind == Kind::List && value.kind == Kind::List) {
    set_items(document, path, value.children);
  } else {
    take(document, Change(document, chain).replace(value.spelled()), path);
  }
}

std::optional<Span> guess_mark(const TomlDocument& document, const TomlPath& path) {
  return document.find(path) != nullptr ? Change(document, document.chain(path)).guess_mark() : std::nullopt;
}

}  // namespace

void set_value(TomlDocument& document, const TomlPath& path, const TomlValue& value) {
  TomlDocument changed = document;
  set(changed, path, value);
  document = std::move(changed);
}

void remove_value(TomlDocument& document, const TomlPath& path) {
  TomlDocument changed = document;
  remove(changed, path);
  document = std::move(changed);
}

bool has_guess_mark(const TomlDocument& document, const TomlPath& path) {
  return guess_mark(document, path).has_value();
}

void remove_guess_mark(TomlDocument& document, const TomlPath& path) {
  if (const std::optional<Span> mark = guess_mark(document, path)) {
    take(document, std::string(document.text).erase(mark->begin, mark->end - mark->begin), path);
  }
}

}  // namespace tilescope
