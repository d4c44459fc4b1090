#include "compiler/frontend/document.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cctype>
#include <tuple>

#include "core/text.h"
#include "core/toml_depth.h"

namespace tilescope::frontend {
namespace {

constexpr int kMaxDepth = 32;

SourcePosition position_of(const std::string& path, const toml::source_region& region) {
  return {path, static_cast<int>(region.begin.line), static_cast<int>(region.begin.column)};
}

Node convert(const toml::node& value, const std::string& path, int depth) {
  Node node;
  node.position = position_of(path, value.source());
  if (depth > kMaxDepth) node.fail(fmt::format("values nest more than {} deep; flatten them", kMaxDepth), "limit");
  if (const auto* table = value.as_table()) {
    for (const auto& [key, member] : *table) {
      Node& child = node.children.emplace_back(convert(member, path, depth + 1));
      child.key = key.str();
      child.key_position = position_of(path, key.source());
    }
    std::vector<Node*> order;
    for (Node& child : node.children) order.push_back(&child);
    std::ranges::sort(order, {}, [](Node* n) { return std::pair(n->key_position.line, n->key_position.column); });
    std::vector<Node> sorted;
    for (Node* child : order) sorted.push_back(std::move(*child));
    node.children = std::move(sorted);
  } else if (const auto* list = value.as_array()) {
    node.kind = Node::Kind::List;
    for (const toml::node& element : *list) node.children.push_back(convert(element, path, depth + 1));
  } else if (const auto* text = value.as_string()) {
    node.kind = Node::Kind::String;
    node.text = text->get();
  } else if (const auto* integer = value.as_integer()) {
    node.kind = Node::Kind::Integer;
    node.integer = integer->get();
  } else if (const auto* real = value.as_floating_point()) {
    node.kind = Node::Kind::Float;
    node.real = real->get();
  } else if (const auto* flag = value.as_boolean()) {
    node.kind = Node::Kind::Bool;
    node.integer = flag->get() ? 1 : 0;
  } else {
    node.fail("a launch file holds no dates or times; put an expression in quotes");
  }
  return node;
}

/// Launch files sit beside Python, so most slips are Python's spellings.
std::string cure_for(std::string_view cause, std::string_view line) {
  const auto has = [](std::string_view text, std::string_view part) { return text.find(part) != text.npos; };
  if (has(cause, "redefine")) return "keep one of the two";
  if (has(line, "“") || has(line, "”") || has(line, "‘") || has(line, "’")) return "use straight quotes";
  if (has(line, "\u00a0")) return "replace the non-breaking space with a plain one";
  if (has(line, "\r")) return "save the file with LF or CRLF line ends";
  if (line.starts_with("```")) return "remove the Markdown fence";
  if (has(cause, "utf-8")) return "save the file as UTF-8";
  if (has(cause, "escape")) return "use / in paths";
  if (has(line, "True") || has(line, "False")) return "TOML spells booleans true and false";
  if (std::ranges::count(line, '"') % 2 == 1) return "close the string";
  if (has(cause, "inline table") && !has(line, "}")) return "close the { } table on the line that opens it";
  if (has(cause, "trailing comma") || has(cause, "dangling comma")) return "remove the comma before }";
  if (has(cause, "table header")) return "a section starts with a line such as [args]";
  if (!has(line, "=") || has(cause, "expected '='")) return "an entry is written name = value";
  return "lists take [ ], and names and expressions go in quotes, as in shape = [\"rows\", \"2 * cols\"]";
}

std::string cause_of(const toml::parse_error& error) {
  std::string cause(error.description());
  if (!cause.empty()) cause[0] = static_cast<char>(std::tolower(static_cast<unsigned char>(cause[0])));
  return cause;
}

void relocate(Node& node, const std::string& origin, const SourcePosition& position) {
  node.origin = origin;
  node.position = node.key_position = position;
  for (Node& child : node.children) relocate(child, origin, position);
}

}  // namespace

const Node* Node::find(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &Node::key);
  return found == children.end() ? nullptr : &*found;
}

Node* Node::find(std::string_view name) { return const_cast<Node*>(std::as_const(*this).find(name)); }

void Node::put(Node member) {
  if (Node* old = find(member.key)) {
    *old = std::move(member);
  } else {
    children.push_back(std::move(member));
  }
}

std::vector<std::string> Node::keys() const {
  std::vector<std::string> names;
  for (const Node& child : children) names.push_back(child.key);
  return names;
}

std::string_view Node::describe() const {
  constexpr std::string_view kNames[] = {"a boolean", "an integer", "a float", "a string", "a list", "a table"};
  return kNames[static_cast<size_t>(kind)];
}

void Node::fail(const std::string& message, const std::string& code) const {
  throw InputError(code, origin.empty() ? message : origin + ": " + message, position);
}

void Node::fail_at_key(const std::string& message, const std::string& code) const {
  throw InputError(code, origin.empty() ? message : origin + ": " + message, key_position);
}

const Node& Node::expect(Kind expected, std::string_view what, std::string_view form) const {
  if (kind != expected) fail(fmt::format("{} is {}; it must be {}", what, describe(), form));
  return *this;
}

void Node::expect_keys(const std::vector<std::string>& known, std::string_view where) const {
  for (const Node& child : children) {
    if (std::ranges::count(known, child.key) > 0) continue;
    child.fail_at_key(
        fmt::format("unknown key '{}' {}{}", child.key, where, suggest_or_list(child.key, known, "the keys are")));
  }
}

Node parse_document(const std::string& path, std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") || text.find('\0') != text.npos) {
    throw InputError("syntax", "the file is UTF-16 or binary; save it as UTF-8", {path, 1, 1});
  }
  if (const std::optional<int> line = line_too_deep_for_toml(text)) {
    throw InputError("limit", "this line is too long; split it", {path, *line, 1});
  }
  const std::vector<std::string_view> lines = split_lines(text);
  try {
    return convert(toml::parse(text), path, 0);
  } catch (const toml::parse_error& error) {
    const SourcePosition position = position_of(path, error.source());
    const std::string_view line = position.line >= 1 && position.line <= lines.size() ? lines[position.line - 1] : "";
    const std::string cause = cause_of(error);
    throw InputError("syntax", fmt::format("invalid TOML: {}; {}", cause, cure_for(cause, line)), position);
  }
}

Node parse_value(std::string_view text, const std::string& origin, const SourcePosition& position) {
  text = trim(text);
  Node node{.kind = Node::Kind::String, .text = std::string(text)};
  if (text.starts_with('{') || text.starts_with('[') || text == "true" || text == "false") {
    try {
      Node document = parse_document("", fmt::format("value = {}", text));
      if (document.children.size() == 1) node = std::move(document.children.front());
    } catch (const InputError& error) {
      // A list that is not TOML, such as [M, N], is still a Python expression.
      if (text.starts_with('{')) throw InputError("syntax", origin + ": " + error.what(), position);
    }
  }
  relocate(node, origin, position);
  return node;
}

std::string suggest_or_list(std::string_view name, const std::vector<std::string>& known, std::string_view lead) {
  std::string suggestion = suggest_nearest(name, known);
  if (!suggestion.empty() || known.empty()) return suggestion;
  return fmt::format("; {} {}", lead, join(known, ", "));
}

}  // namespace tilescope::frontend
