#include <deque>
#include <string>

#include "core/diff/readers.h"

// MLIR, tile IR and LLVM IR: each name is defined once in its scope.

namespace tilescope::diff {
namespace {

/// Bounds the "%results:N" of a malformed line.
constexpr int kMaxResults = 1024;

constexpr std::string_view kPureTileOps =
    "tt.splat tt.broadcast tt.expand_dims tt.make_range tt.addptr tt.get_program_id tt.get_num_programs tt.reshape "
    "tt.trans tt.bitcast ttg.convert_layout triton_gpu.convert_layout llvm.mlir.constant llvm.mlir.undef "
    "llvm.extractvalue llvm.insertvalue constant splat broadcast expand_dims reshape arange iota addptr add sub mul";
constexpr std::string_view kPureLlvmOps =
    "add sub mul shl lshr ashr and or xor udiv sdiv urem srem fadd fsub fmul fdiv fneg icmp fcmp select trunc zext "
    "sext fptrunc fpext bitcast addrspacecast ptrtoint inttoptr sitofp uitofp fptosi fptoui getelementptr "
    "extractelement insertelement shufflevector extractvalue insertvalue";

std::string_view word_at(const Words& words, size_t index) { return index < words.size() ? words[index] : ""; }

/// Whether the next word follows with no space between.
bool touches_next(const Words& words, size_t index) {
  return index + 1 < words.size() && words[index].end() == words[index + 1].begin();
}

bool is_name(std::string_view word, std::string_view sigils) {
  return word.size() > 1 && sigils.find(word.front()) != std::string_view::npos;
}

/// Triton 3.3 shortened the names of its dialects.
Hash hash_of_mlir_word(std::string_view word) {
  using Renaming = std::pair<std::string_view, std::string_view>;
  for (const auto& [before, after] : {Renaming{"triton_gpu.", "ttg."}, Renaming{"triton_nvidia_gpu.", "ttng."}}) {
    if (const size_t at = word.find(before); at <= 1)
      return hash_of(std::string(word).replace(at, before.size(), after));
  }
  return hash_of(word);
}

Words without_locations(Words words) {
  size_t kept = 0;
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] != "loc" || word_at(words, i + 1) != "(") {
      words[kept++] = words[i];
      continue;
    }
    ++i;
    for (int depth = 1; depth > 0 && i + 1 < words.size();) {
      ++i;
      depth += (words[i] == "(") - (words[i] == ")");
    }
  }
  words.resize(kept);
  return words;
}

/// What the two readers share: names, and regions in braces.
class SsaReader {
 protected:
  /// Starts a line's node. It closes a region if it starts with a brace, and opens one if it ends with one.
  Node& begin_line(int line, std::string_view text, const Words& words) {
    line_text = text;
    const int index = graph.add_node(line);
    const bool closes = words.front() == "}";
    if (closes) scopes.close();
    outer_scope = scopes.current();
    if (closes && !regions.empty()) {
      graph.add_token(line_text, words.front(), kReadName);
      graph.add_operand(regions.back());
      regions.pop_back();
    }
    opens = words.back() == "{";
    if (opens) {
      scopes.open();
      regions.push_back(graph.add_result());
    }
    graph.nodes[index].structural = opens || closes;
    return graph.nodes[index];
  }

  void define(std::string_view word, std::string_view name, int scope, int count = 1) {
    graph.add_token(line_text, word, kWrittenName);
    scopes.define(scope, name, graph.add_result());
    for (int i = 1; i < count; ++i) graph.add_result();
  }

  void read_later(std::string_view word) {
    graph.add_token(line_text, word, kReadName);
    forward.push_back({graph.add_operand(), scopes.current(), word});
  }

  CodeGraph graph;
  Scopes scopes;
  std::vector<ForwardName> forward;
  std::vector<int> regions;  ///< For each open region, a result of the line that opened it, which its end reads.
  std::string_view line_text;
  int outer_scope = 0;
  bool opens = false;
};

class MlirReader : SsaReader {
 public:
  CodeGraph read(const Listing& listing) {
    for (int line = 0; line < listing.lines.size(); ++line) {
      const std::string& text = listing.lines[line].text;
      const Words words = without_locations(split_words(text, "%#^@!", "//"));
      const bool is_location = words.size() == 2 && words[0].starts_with('#') && words[1] == "=";
      if (!words.empty() && !is_location) read_line(line, text, words);
    }
    link_forward_names(graph, scopes, forward);
    return std::move(graph);
  }

 private:
  /// The index of the word after "%a, %b:2 =", or 0.
  static size_t end_of_results(const Words& words) {
    for (size_t i = 0; i < words.size(); ++i) {
      if (words[i] == "=") return i + 1;
      if (!is_name(words[i], i == 0 ? "%#!" : "%") && words[i] != "," && words[i] != ":" && !whole_number(words[i]))
        break;
    }
    return 0;
  }

  void read_line(int line, std::string_view text, const Words& words) {
    Node& node = begin_line(line, text, words);
    const size_t start = end_of_results(words);
    const std::string_view opcode = word_at(words, start);
    node.floating = start > 0 && !words[0].starts_with('%');
    node.structural |= words[0].starts_with('^');
    node.opcode = is_name(opcode, "%^") ? opcode.front() : hash_of_mlir_word(opcode);
    node.pure =
        !opens && (opcode.starts_with("arith.") || opcode.starts_with("math.") || is_among(opcode, kPureTileOps));
    // A parameter on a line of its own is known by its place.
    parameters_ = start == 0 && is_name(words[0], "%") ? parameters_ + 1 : 0;
    node.shape = parameters_;
    const bool has_arguments = opens || parameters_ > 0 || words[0].starts_with('^');

    for (size_t i = node.tokens.size; i < words.size(); ++i) {
      const std::string_view word = words[i];
      const std::string_view next = word_at(words, i + 1);
      if (i < start && is_name(word, "%#!")) {
        const int count = next == ":" ? whole_number(word_at(words, i + 2)).value_or(1) : 1;
        define(word, word, outer_scope, std::min(count, kMaxResults));
      } else if (has_arguments && is_name(word, "%") &&
                 (next == "=" || next == "in" || (next == ":" && touches_next(words, i)))) {
        define(word, word, scopes.current());
      } else if (is_name(word, "%")) {
        i += read_value(words, i);
      } else if (i == 0 && is_name(word, "^")) {
        define(word, word, scopes.current());
      } else if ((is_name(word, "@") && opens && start == 0 && i <= 3) || (i == 1 && words[0] == "kernel")) {
        define(word, word, outer_scope);
      } else if (is_name(word, "^@") || (is_name(word, "#!") && word.find('.') == std::string_view::npos)) {
        read_later(word);
      } else {
        graph.add_token(line_text, word, hash_of_mlir_word(word));
      }
    }
  }

  /// Reads "%a" or "%a#1", and returns how many more words it took.
  int read_value(const Words& words, size_t index) {
    const std::string_view word = words[index];
    const int first = scopes.find(scopes.current(), word);
    if (first == kNone) {
      read_later(word);
      return 0;
    }
    const std::string_view next = touches_next(words, index) ? words[index + 1] : "";
    const int slot = next.starts_with('#') ? whole_number(next.substr(1)).value_or(kNone) : kNone;
    const bool has_slot =
        slot != kNone && slot < graph.nodes[graph.result_nodes[first]].results.size - graph.slot_of(first);
    graph.add_token(line_text, has_slot ? std::string_view(word.begin(), next.end()) : word, kReadName);
    graph.add_operand(has_slot ? first + slot : first);
    return has_slot ? 1 : 0;
  }

  int parameters_ = 0;
};

class LlvmReader : SsaReader {
 public:
  CodeGraph read(const Listing& listing) {
    for (int line = 0; line < listing.lines.size(); ++line) {
      const std::string& text = listing.lines[line].text;
      const Words words = without_debug_links(split_words(text, "%#@!", ";"));
      if (!words.empty() && !is_debug_line(words)) read_line(line, text, words);
    }
    link_forward_names(graph, scopes, forward);
    return std::move(graph);
  }

 private:
  static Words without_debug_links(Words words) {
    const auto link = std::ranges::find(words, "!dbg");
    if (link == words.end() || link == words.begin() || link + 1 == words.end()) return words;
    words.erase(link[-1] == "," ? link - 1 : link, link + 2);
    return words;
  }

  static bool is_debug_line(const Words& words) {
    const std::string_view content = word_at(words, word_at(words, 2) == "distinct" ? 3 : 2);
    return words[0] == "source_filename" || words[0].starts_with("#dbg_") || words[0] == "!llvm.dbg.cu" ||
           words[0] == "!llvm.ident" || (words[0].starts_with('!') && content.starts_with("!DI"));
  }

  static bool is_numbered(std::string_view word) { return is_name(word, "#!") && whole_number(word.substr(1)); }

  /// The name by which instructions read a label.
  std::string_view label_name(std::string_view label) { return labels_.emplace_back("%").append(label); }

  void read_line(int line, std::string_view text, const Words& words) {
    Node& node = begin_line(line, text, words);
    if (words.back() == ":" && !opens) {
      const std::string_view label(words.front().begin(), words.back().begin());
      node.structural = true;
      return define(label, label_name(label), scopes.current());
    }
    const bool is_header = words[0] == "define";
    const bool assigns = word_at(words, 1) == "=";
    const std::string_view opcode = word_at(words, assigns ? 2 : 0);
    node.opcode = hash_of(is_among(opcode, "tail musttail notail") ? "call" : opcode);
    node.pure = is_among(opcode, kPureLlvmOps);
    node.floating = regions.empty() && !node.structural;
    // The name of something external says what it is.
    const bool is_external = words[0] == "declare" || (is_among(opcode, "external extern_weak") && assigns);

    bool in_parameters = false;
    int numbered_parameters = 0;
    for (size_t i = node.tokens.size; i < words.size(); ++i) {
      const std::string_view word = words[i];
      const bool is_symbol = is_name(word, "%@") || is_numbered(word);
      if (is_header && !in_parameters && is_name(word, "@")) {
        define(word, word, outer_scope);
        in_parameters = true;
      } else if (in_parameters && is_name(word, "%") && is_among(word_at(words, i + 1), ", )") && words[i - 1] != "(") {
        define(word, word, scopes.current());
        numbered_parameters += whole_number(word.substr(1)).has_value();
      } else if (is_symbol && !is_external && word_at(words, i + 1) == "=") {
        define(word, word, outer_scope);
      } else if (is_symbol) {
        read_later(word);
      } else {
        graph.add_token(line_text, word, hash_of(word));
      }
    }
    // An entry block with no label takes the next number.
    if (is_header && opens) {
      scopes.define(scopes.current(), label_name(std::to_string(numbered_parameters)), regions.back());
    }
  }

  std::deque<std::string> labels_;
};

}  // namespace

CodeGraph read_mlir(const Listing& listing) { return MlirReader().read(listing); }

CodeGraph read_llvm(const Listing& listing) { return LlvmReader().read(listing); }

}  // namespace tilescope::diff
