#include "core/diff/code_graph.h"

#include <charconv>

#include "core/diff/readers.h"

namespace tilescope::diff {
namespace {

/// Scopes nested deeper are one, which bounds the cost of a look-up.
constexpr size_t kMaxScopeDepth = 64;

bool is_word_character(unsigned char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '.' ||
         c == '$' || c >= 0x80;
}

size_t end_of_string(std::string_view line, size_t quote) {
  size_t at = quote + 1;
  while (at < line.size() && line[at] != '"') at += line[at] == '\\' ? 2 : 1;
  return std::min(at + 1, line.size());
}

CodeGraph read_text(const Listing& listing) {
  CodeGraph graph;
  for (int line = 0; line < listing.lines.size(); ++line) {
    const std::string& text = listing.lines[line].text;
    const Words words = split_words(text, "", "");
    if (words.empty()) continue;
    graph.nodes[graph.add_node(line)].opcode = hash_of(words.front());
    for (const std::string_view word : words) graph.add_token(text, word, hash_of(word));
  }
  return graph;
}

CodeGraph read_syntax(const Listing& listing) {
  if (is_among(listing.name, "tile layout ttir ttgir tileir mlir")) return read_mlir(listing);
  if (listing.name == "llvm") return read_llvm(listing);
  if (listing.name == "ptx") return read_ptx(listing);
  if (listing.name == "sass") return read_sass(listing);
  return read_text(listing);
}

}  // namespace

Hash hash_of(std::string_view text) { return std::hash<std::string_view>()(text); }

int CodeGraph::add_node(int line) {
  nodes.push_back({.line = line,
                   .tokens = {static_cast<int>(tokens.size())},
                   .operands = {static_cast<int>(operands.size())},
                   .results = {static_cast<int>(result_nodes.size())}});
  return nodes.size() - 1;
}

int CodeGraph::add_token(std::string_view line, std::string_view part, Hash hash) {
  const int begin = part.data() - line.data();
  tokens.push_back({begin, static_cast<int>(begin + part.size()), hash});
  ++nodes.back().tokens.size;
  return tokens.size() - 1;
}

int CodeGraph::add_operand(int value) {
  operands.push_back({static_cast<int>(tokens.size() - 1), value});
  ++nodes.back().operands.size;
  return operands.size() - 1;
}

int CodeGraph::add_result() {
  result_nodes.push_back(nodes.size() - 1);
  result_tokens.push_back(tokens.size() - 1);
  ++nodes.back().results.size;
  return result_nodes.size() - 1;
}

int CodeGraph::add_value(const std::vector<int>& results) {
  if (results.size() < 2) return results.empty() ? kNone : results.front();
  merges.push_back(results);
  return kNone - static_cast<int>(merges.size());
}

CodeGraph read_graph(const Listing& listing) {
  CodeGraph graph = read_syntax(listing);
  for (int index = 0; index < graph.operands.size(); ++index) {
    Operand& operand = graph.operands[index];
    const int copied = operand.value < 0 ? kNone : graph.nodes[graph.result_nodes[operand.value]].copied;
    if (copied != kNone) operand.passed_on = copied;
    // A copy that comes round a loop is of another turn's value.
    if (operand.passed_on >= index || (operand.passed_on != kNone && graph.operands[operand.passed_on].value == kNone))
      operand.passed_on = kNone;
  }
  for (Node& node : graph.nodes) {
    node.shape = mix(mix(node.shape, node.operands.size), node.results.size);
    for (const int token : node.tokens.indices()) node.shape = mix(node.shape, graph.tokens[token].hash);
  }
  return graph;
}

Words split_words(std::string_view line, std::string_view sigils, std::string_view comment) {
  Words words;
  words.reserve(24);
  for (size_t at = 0; at < line.size();) {
    const char first = line[at];
    size_t end = at + 1;
    if (first == ' ' || first == '\t' || first == '\r') {
      at = end;
      continue;
    }
    if (is_word_character(first)) {
      while (end < line.size() && is_word_character(line[end])) ++end;
    } else if (first == '"') {
      end = end_of_string(line, at);
    } else if (sigils.find(first) != std::string_view::npos) {
      // MLIR and LLVM allow "%c-1_i32" and `@"a name"`. PTX, whose only sigil is '%', means a subtraction.
      const bool takes_dashes = sigils.size() > 1;
      if (end < line.size() && line[end] == '"') end = end_of_string(line, end);
      while (end < line.size() && (is_word_character(line[end]) || (takes_dashes && line[end] == '-'))) ++end;
    } else if (!comment.empty() && line.substr(at).starts_with(comment)) {
      break;
    }
    words.push_back(line.substr(at, end - at));
    at = end;
  }
  return words;
}

bool is_among(std::string_view word, std::string_view list) {
  if (word.empty()) return false;
  for (size_t at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

std::optional<int> whole_number(std::string_view text, int base) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  if (error != std::errc() || end != text.end() || number < 0) return std::nullopt;
  return number;
}

void Scopes::open() {
  if (open_.size() >= kMaxScopeDepth) return open_.push_back(current());
  parents_.push_back(current());
  open_.push_back(names_.size());
  names_.emplace_back();
}

void Scopes::close() {
  if (open_.size() > 1) open_.pop_back();
}

int Scopes::find(int scope, std::string_view name) const {
  for (; scope != kNone; scope = parents_[scope]) {
    if (const auto found = names_[scope].find(name); found != names_[scope].end()) return found->second;
  }
  return kNone;
}

void link_forward_names(CodeGraph& graph, const Scopes& scopes, const std::vector<ForwardName>& names) {
  for (const ForwardName& forward : names) {
    Operand& operand = graph.operands[forward.operand];
    operand.value = scopes.find(forward.scope, forward.name);
    if (operand.value == kNone) graph.tokens[operand.token].hash = hash_of(forward.name);
  }
}

}  // namespace tilescope::diff
