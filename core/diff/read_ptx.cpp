#include <unordered_set>

#include "core/diff/ptx_statements.h"
#include "core/diff/register_flow.h"

namespace tilescope::diff {
namespace {

using Kind = PtxStatement::Kind;

/// The flag that `add.cc` writes and `addc` reads.
constexpr int kCarry = 0;

constexpr std::string_view kStateSpaces = ".param .shared .global .local .const";

bool is_identifier(std::string_view word) {
  const char first = word.front();
  return (first >= 'a' && first <= 'z') || (first >= 'A' && first <= 'Z') || first == '$' ||
         ((first == '_' || first == '%') && word.size() > 1);
}

std::string_view without_number(std::string_view word) {
  return word.substr(0, word.find_last_not_of("0123456789") + 1);
}

enum class FirstOperand { Read, Written, Both };

FirstOperand use_of_first_operand(Opcode opcode, InstructionClass kind) {
  const std::string_view base = opcode.base();
  if (base == "wgmma") return FirstOperand::Both;
  if (only_computes(kind) || kind == InstructionClass::Warp ||
      is_among(base, "ld ldu atom ldmatrix mbarrier createpolicy")) {
    return FirstOperand::Written;
  }
  if (is_among(base, "bar barrier")) return opcode.has("red") ? FirstOperand::Written : FirstOperand::Read;
  if (base == "tcgen05") return opcode.has("ld") ? FirstOperand::Written : FirstOperand::Read;
  return kind == InstructionClass::Control && base != "call" ? FirstOperand::Read : FirstOperand::Both;
}

class PtxReader {
 public:
  explicit PtxReader(const Listing& listing) : listing_(listing) {}

  CodeGraph read() {
    const std::vector<PtxStatement> statements = ptx_statements(listing_);
    find_used_labels(statements);
    for (const PtxStatement& statement : statements) {
      switch (statement.kind) {
        case Kind::Instruction: read_instruction(statement); break;
        case Kind::Directive: read_directive(statement); break;
        case Kind::Label: read_label(statement); break;
        case Kind::Open:
        case Kind::Close: read_brace(statement); break;
      }
    }
    link_forward_names(graph_, symbols_, label_reads_);
    link_registers(graph_, steps_);
    for (const auto& [operand, name] : undeclared_reads_) {
      if (graph_.operands[operand].value == kNone) graph_.tokens[graph_.operands[operand].token].hash = hash_of(name);
    }
    return std::move(graph_);
  }

 private:
  struct Declaration {
    Hash type = 0;
    bool is_range = false;    ///< "%r<100>".
    bool is_spelled = false;  ///< A vector or a function's parameter, which is not followed and so keeps its name.
  };

  struct NamedRegister {
    int name = 0;
    Hash type = 0;
    bool is_declared = true;
  };

  void find_used_labels(const std::vector<PtxStatement>& statements) {
    std::unordered_set<std::string_view> labels;
    for (const PtxStatement& statement : statements) {
      if (statement.kind == Kind::Label) labels.insert(statement.words[0].text);
    }
    for (const PtxStatement& statement : statements) {
      for (const PtxWord& word : statement.words) {
        const bool may_be_label = statement.kind != Kind::Label && is_identifier(word.text);
        if (may_be_label && labels.contains(word.text)) used_labels_.insert(word.text);
      }
    }
  }

  /// Adds the word to its line's node, and returns whether it is the first there.
  bool add_word(const PtxWord& word, Hash hash) {
    const bool is_first = graph_.nodes.empty() || graph_.nodes.back().line != word.line;
    if (is_first) graph_.add_node(word.line);
    graph_.add_token(listing_.lines[word.line].text, word.text, hash);
    return is_first;
  }

  /// A line is a plain computation only if it holds one whole instruction and nothing else.
  void note_mixed_line() {
    Node& node = graph_.nodes.back();
    node.pure = false;
    node.copied = kNone;
    node.constant = 0;
  }

  void read_brace(const PtxStatement& statement) {
    const bool opens = statement.kind == Kind::Open;
    add_word(statement.words[0], hash_of(statement.words[0].text));
    note_mixed_line();
    for (Scopes* scopes : {&symbols_, &declarations_}) opens ? scopes->open() : scopes->close();
    if (opens) {
      braces_.push_back(graph_.add_result());
    } else if (!braces_.empty()) {
      graph_.add_operand(braces_.back());
      braces_.pop_back();
    }
  }

  void read_label(const PtxStatement& statement) {
    const PtxWord& name = statement.words[0];
    if (!used_labels_.contains(name.text)) return;
    add_word(name, kWrittenName);
    note_mixed_line();
    graph_.nodes.back().structural = true;
    symbols_.define(symbols_.current(), name.text, graph_.add_result());
    steps_.push_back({.node = static_cast<int>(graph_.nodes.size() - 1), .is_label = true});
  }

  void declare_register(std::string_view name, Declaration declaration) {
    declarations_.define(declarations_.current(), name, declared_.size());
    declared_.push_back(declaration);
  }

  void declare_registers(const std::vector<PtxWord>& words) {
    Declaration declaration;
    for (size_t i = 1; i < words.size(); ++i) {
      const std::string_view word = words[i].text;
      // Only a register's size matters: LLVM 21 declares as ".b32" what was ".f32".
      if (word.starts_with('.')) declaration.type = hash_of(word.substr(without_number(word).size()));
      declaration.is_spelled |= word.starts_with(".v");
      declaration.is_range = i + 1 < words.size() && words[i + 1].text == "<";
      if (is_identifier(word)) declare_register(word, declaration);
    }
  }

  void read_directive(const PtxStatement& statement) {
    const std::vector<PtxWord>& words = statement.words;
    if (words[0].text == ".reg") return declare_registers(words);
    std::string_view declaring;
    int parameters = 0;
    for (const PtxWord& word : words) {
      const bool is_name = is_identifier(word.text);
      if (is_name && declaring == ".reg") declare_register(word.text, {.is_spelled = true});
      if (is_name && !declaring.empty() && declaring != ".reg") {
        add_word(word, kWrittenName);
        symbols_.define(symbols_.current(), word.text, graph_.add_result());
        // A parameter is known by its place.
        if (declaring == ".param") graph_.nodes.back().shape = ++parameters;
      } else if (!is_name || !read_symbol(word)) {
        if (add_word(word, hash_of(word.text))) graph_.nodes.back().opcode = hash_of(word.text);
      }
      note_mixed_line();
      if (is_name) declaring = {};
      if (declaring.empty() && (is_among(word.text, kStateSpaces) || is_among(word.text, ".entry .reg")))
        declaring = word.text;
    }
  }

  /// Reads a label, a variable or a parameter. False if the word is none of them.
  bool read_symbol(const PtxWord& word) {
    if (used_labels_.contains(word.text)) {
      add_word(word, kReadName);
      label_reads_.push_back({graph_.add_operand(), symbols_.current(), word.text});
      return true;
    }
    const int symbol = symbols_.find(symbols_.current(), word.text);
    if (symbol == kNone) return false;
    add_word(word, kReadName);
    graph_.add_operand(symbol);
    return true;
  }

  std::optional<NamedRegister> find_register(std::string_view word) {
    int declaration = declarations_.find(declarations_.current(), word);
    const std::string_view stem = without_number(word);
    if (declaration == kNone || declared_[declaration].is_range) {
      if (stem.size() == word.size()) return std::nullopt;
      declaration = declarations_.find(declarations_.current(), stem);
      if (declaration != kNone && !declared_[declaration].is_range) declaration = kNone;
    }
    if (declaration == kNone ? !is_among(stem, "%r %rd %rs %f %fd %p %h %hh") : declared_[declaration].is_spelled) {
      return std::nullopt;
    }
    const int name = registers_.try_emplace(mix(hash_of(word), declaration), registers_.size() + 1).first->second;
    return NamedRegister{name, declaration == kNone ? 0 : declared_[declaration].type, declaration != kNone};
  }

  void read_register(const PtxWord& word, const NamedRegister& named, FirstOperand use, bool is_guarded, Step& step) {
    const bool is_written = use != FirstOperand::Read;
    add_word(word, is_written ? mix(kWrittenName, named.type) : kReadName);
    const int result = is_written ? graph_.add_result() : kNone;
    if (is_written) step.writes.push_back({result, named.name});
    if (use == FirstOperand::Written && !is_guarded) return;
    step.reads.push_back({graph_.add_operand(), named.name, use == FirstOperand::Written ? result : kNone});
    if (!named.is_declared && use != FirstOperand::Written)
      undeclared_reads_.emplace_back(step.reads.back().operand, word.text);
  }

  void read_instruction(const PtxStatement& statement) {
    const Opcode opcode = statement.opcode();
    const InstructionClass kind = ptx_class(opcode);
    const bool is_guarded = statement.opcode_word > 0;
    const bool starts_line = graph_.nodes.empty() || graph_.nodes.back().line != statement.words[0].line;
    Step step{.guard_negated = statement.opcode_word == 3, .conditional = is_guarded};
    FirstOperand use = FirstOperand::Read;
    int depth = 0;
    bool reads_state = false;
    for (int i = 0; i < statement.words.size(); ++i) {
      const PtxWord& word = statement.words[i];
      const bool is_name = i != statement.opcode_word && is_identifier(word.text);
      if (const std::optional<NamedRegister> named = is_name ? find_register(word.text) : std::nullopt) {
        read_register(word, *named, use, is_guarded, step);
        if (i < statement.opcode_word) step.guard = step.reads.back().operand;
      } else if (is_name && read_symbol(word)) {
        if (opcode.base() == "bra") step.targets.push_back(graph_.operands.size() - 1);
      } else {
        add_word(word, hash_of(word.text));
        reads_state |= is_name && !word.text.starts_with("%tid") && !word.text.starts_with("%ctaid");
      }
      depth += (word.text == "{" || word.text == "(") - (word.text == "}" || word.text == ")");
      if (i == statement.opcode_word) use = use_of_first_operand(opcode, kind);
      if (word.text == "[" || (word.text == "," && depth == 0)) use = FirstOperand::Read;
    }
    if (is_among(opcode.base(), "addc subc madc") || (opcode.has("cc") && is_guarded))
      step.reads.push_back({graph_.add_operand(), kCarry});
    if (opcode.has("cc")) step.writes.push_back({graph_.add_result(), kCarry});
    if (is_among(opcode.base(), "bra brx")) step.control = Control::Jump;
    if (is_among(opcode.base(), "ret exit")) step.control = Control::Exit;
    step.node = graph_.nodes.size() - 1;
    steps_.push_back(std::move(step));

    note_mixed_line();
    if (starts_line && statement.words[0].line == statement.words.back().line) describe(statement, kind, reads_state);
  }

  void describe(const PtxStatement& statement, InstructionClass kind, bool reads_state) {
    const Opcode opcode = statement.opcode();
    Node& node = graph_.nodes.back();
    node.opcode = hash_of(opcode.base());
    node.pure = only_computes(kind) && !reads_state && !is_among(opcode.base(), "wgmma tcgen05");
    const bool is_plain_move =
        node.pure && opcode.base() == "mov" && statement.words.size() == 5 && node.results.size == 1;
    if (is_plain_move && node.operands.size == 1) node.copied = node.operands.first;
    if (is_plain_move && node.operands.size == 0)
      node.constant = hash_of(statement.words[3].text == "0x0" ? "0" : statement.words[3].text);
  }

  const Listing& listing_;
  CodeGraph graph_;
  std::vector<Step> steps_;
  std::unordered_set<std::string_view> used_labels_;
  Scopes symbols_;       ///< Of results.
  Scopes declarations_;  ///< Of indices into `declared_`.
  std::vector<Declaration> declared_;
  std::unordered_map<Hash, int> registers_;
  std::vector<int> braces_;  ///< For each open brace, the result that the closing one reads.
  std::vector<ForwardName> label_reads_;
  std::vector<std::pair<int, std::string_view>> undeclared_reads_;
};

}  // namespace

CodeGraph read_ptx(const Listing& listing) { return PtxReader(listing).read(); }

}  // namespace tilescope::diff
