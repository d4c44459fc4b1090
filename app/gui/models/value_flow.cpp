#include "app/gui/models/value_flow.h"

#include <algorithm>
#include <cctype>

namespace tilescope::gui {
namespace {

using diff::kNone;

/// What the readers link without a name, such as a carry or a region, hangs on punctuation.
bool looks_like_name(std::string_view word) {
  return word.size() > 1 && word.front() != '"' && std::isdigit(static_cast<unsigned char>(word.front())) == 0;
}

/// Those of the sorted `indices` for which `token_of` gives the token.
template <class TokenOf>
diff::Run on_token(diff::Run run, int token, TokenOf token_of) {
  const auto found = std::ranges::equal_range(run.indices(), token, {}, token_of);
  return {found.empty() ? 0 : found.front(), static_cast<int>(found.size())};
}

diff::Run operands_on(const diff::CodeGraph& graph, const diff::Node& node, int token) {
  return on_token(node.operands, token, [&](int operand) { return graph.operands[operand].token; });
}

diff::Run results_on(const diff::CodeGraph& graph, const diff::Node& node, int token) {
  return on_token(node.results, token, [&](int result) { return graph.result_tokens[result]; });
}

auto linked_to(const std::vector<std::pair<int, int>>& links, int key) {
  return std::ranges::equal_range(links, key, {}, &std::pair<int, int>::first) | std::views::values;
}

}  // namespace

ValueFlow::ValueFlow(const Listing& listing) : graph_(diff::read_graph(listing)), is_name_(graph_.tokens.size()) {
  for (const diff::Node& node : graph_.nodes) {
    const std::string_view text = listing.lines[node.line].text;
    const auto note = [&](int token) {
      if (token < node.tokens.first) return;
      const diff::Token& span = graph_.tokens[token];
      is_name_[token] = looks_like_name(text.substr(span.begin, span.end - span.begin));
    };
    for (const int result : node.results.indices()) note(graph_.result_tokens[result]);
    for (const int operand : node.operands.indices()) {
      note(graph_.operands[operand].token);
      if (graph_.operands[operand].value != kNone) readers_.emplace_back(graph_.operands[operand].value, operand);
    }
  }
  for (int merge = 0; merge < std::ssize(graph_.merges); ++merge) {
    for (const int result : graph_.merges[merge]) merges_.emplace_back(result, kNone - 1 - merge);
  }
  std::ranges::sort(readers_);
  std::ranges::sort(merges_);
}

const diff::Node* ValueFlow::node_at(int line) const {
  const auto found = std::ranges::lower_bound(graph_.nodes, line, {}, &diff::Node::line);
  return found != graph_.nodes.end() && found->line == line ? &*found : nullptr;
}

const diff::Node& ValueFlow::node_of(int token) const {
  return *(std::ranges::upper_bound(graph_.nodes, token, {}, [](const diff::Node& node) { return node.tokens.first; }) -
           1);
}

std::vector<Mention> ValueFlow::names_in(int line) const {
  std::vector<Mention> names;
  const diff::Node* node = node_at(line);
  if (node == nullptr) return names;
  for (const int token : node->tokens.indices()) {
    const diff::Token& span = graph_.tokens[token];
    if (is_name_[token]) names.push_back({line, span.begin, span.end, results_on(graph_, *node, token).size > 0});
  }
  return names;
}

int ValueFlow::old_value_of(int result) const {
  const diff::Node& node = graph_.nodes[graph_.result_nodes[result]];
  const diff::Run results = results_on(graph_, node, graph_.result_tokens[result]);
  const diff::Run operands = operands_on(graph_, node, graph_.result_tokens[result]);
  return operands.size == results.size ? operands.first + result - results.first : kNone;
}

int ValueFlow::result_keeping(int operand) const {
  const int token = graph_.operands[operand].token;
  const diff::Node& node = node_of(token);
  const diff::Run results = results_on(graph_, node, token);
  const diff::Run operands = operands_on(graph_, node, token);
  return operands.size == results.size ? results.first + operand - operands.first : kNone;
}

std::vector<Mention> ValueFlow::trace(const Mention& name) const {
  const diff::Node* node = node_at(name.line);
  if (node == nullptr) return {};
  const auto tokens = node->tokens.indices();
  const auto named = std::ranges::find(tokens, name.begin, [this](int token) { return graph_.tokens[token].begin; });
  if (named == tokens.end()) return {};

  std::vector<int> results;
  std::vector<bool> seen(graph_.result_nodes.size());
  std::vector<bool> merge_seen(graph_.merges.size());
  const auto add = [&](int result) {
    if (result != kNone && !seen[result]) seen[results.emplace_back(result)] = true;
  };
  const auto is_new = [&](int value) {
    if (value >= kNone) return true;
    const bool was_seen = merge_seen[kNone - 1 - value];
    merge_seen[kNone - 1 - value] = true;
    return !was_seen;
  };
  const auto add_sources = [&](int operand) {
    if (operand == kNone || !is_new(graph_.operands[operand].value)) return;
    for (const int result : graph_.definitions(graph_.operands[operand].value)) add(result);
  };
  for (const int result : results_on(graph_, *node, *named).indices()) add(result);
  for (const int operand : operands_on(graph_, *node, *named).indices()) add_sources(operand);
  // `results` grows meanwhile.
  for (size_t next = 0; next < results.size();) add_sources(old_value_of(results[next++]));

  std::vector<int> found{*named};
  merge_seen.assign(merge_seen.size(), false);
  const auto add_readers = [&](int value) {
    if (!is_new(value)) return;
    for (const int operand : linked_to(readers_, value)) {
      found.push_back(graph_.operands[operand].token);
      add(result_keeping(operand));
    }
  };
  for (size_t next = 0; next < results.size();) {
    const int result = results[next++];
    if (graph_.result_tokens[result] >= graph_.nodes[graph_.result_nodes[result]].tokens.first) {
      found.push_back(graph_.result_tokens[result]);
    }
    add_readers(result);
    for (const int merge : linked_to(merges_, result)) add_readers(merge);
  }

  std::vector<bool> is_found(graph_.tokens.size());
  for (const int token : found) is_found[token] = is_name_[token];
  std::vector<Mention> mentions;
  const diff::Node* holder = &node_of(std::ranges::min(found));
  for (int token = holder->tokens.first, last = std::ranges::max(found); token <= last; ++token) {
    if (!is_found[token]) continue;
    while (token >= holder->tokens.first + holder->tokens.size) ++holder;
    const diff::Token& span = graph_.tokens[token];
    mentions.push_back({holder->line, span.begin, span.end, results_on(graph_, *holder, token).size > 0});
  }
  return mentions;
}

}  // namespace tilescope::gui
