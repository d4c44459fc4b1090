#include "profiler/analysis/ptx_kernel.h"

#include <charconv>
#include <unordered_map>
#include <utility>

#include "core/diff/ptx_statements.h"

namespace tilescope::profiler {
namespace {

using diff::PtxStatement;
using diff::PtxWord;
using Kind = PtxStatement::Kind;

/// An integer, or the bits of a float that is written as "0f3F800000".
std::optional<uint64_t> literal(std::string_view word) {
  if (word.front() < '0' || word.front() > '9') return std::nullopt;
  if (word.ends_with('U')) word.remove_suffix(1);
  int base = word.front() == '0' ? 8 : 10;
  if (word.size() > 2 && base == 8 && word[1] > '9') {
    base = word[1] == 'b' ? 2 : 16;
    word.remove_prefix(2);
  }
  uint64_t value = 0;
  const char* end = std::from_chars(word.data(), word.data() + word.size(), value, base).ptr;
  return end == word.data() + word.size() ? std::optional(value) : std::nullopt;
}

bool is_declared_name(const PtxWord& word) {
  return !word.text.starts_with('.') && !literal(word.text) && !diff::is_among(word.text, "[ ] ( ) , ;");
}

class Reader {
 public:
  PtxKernel read(const std::vector<PtxStatement>& statements, std::string_view entry) {
    bool inside = false;
    int depth = 0;
    for (const PtxStatement& statement : statements) {
      if (statement.kind == Kind::Directive) inside |= read_directive(statement.words, entry);
      if (!inside) continue;
      if (statement.kind == Kind::Open) ++depth;
      if (statement.kind == Kind::Close && --depth == 0) break;
      if (statement.kind == Kind::Label) labels_.emplace(name(statement.words[0].text), kernel_.instructions.size());
      if (statement.kind == Kind::Instruction) read_instruction(statement);
    }
    for (int index = 0; index < kernel_.instructions.size(); ++index) link_branch(index);
    return std::move(kernel_);
  }

 private:
  int name(std::string_view word) {
    const auto [found, is_new] = numbers_.try_emplace(word, kernel_.names.size());
    if (is_new) kernel_.names.push_back(word);
    return found->second;
  }

  /// Returns whether it is the header of the kernel's definition.
  bool read_directive(const std::vector<PtxWord>& words, std::string_view entry) {
    const auto header = std::ranges::find(words, ".entry", &PtxWord::text);
    const bool is_kernel = words.end() - header > 1 && (header + 1)->text == entry && words.back().text != ";";
    for (auto word = words.begin(); word != words.end(); ++word) {
      if (is_kernel ? word->text != ".param" : word->text != ".shared") continue;
      const auto declared = std::find_if(word, words.end(), is_declared_name);
      if (declared != words.end())
        (is_kernel ? kernel_.parameters : kernel_.shared_variables).push_back(name(declared->text));
    }
    return is_kernel;
  }

  void read_instruction(const PtxStatement& statement) {
    const std::vector<PtxWord>& words = statement.words;
    if (statement.opcode_word >= words.size()) return;
    PtxInstruction instruction{statement.opcode(), words[statement.opcode_word].line + 1};
    if (statement.opcode_word > 0) {
      instruction.guard = {.name = name(words[statement.opcode_word - 1].text), .negated = statement.opcode_word == 3};
    }
    int depth = 0;
    bool starts_operand = true;
    bool subtracts = false;
    for (size_t i = statement.opcode_word + 1; i < words.size() && words[i].text != ";"; ++i) {
      if (std::exchange(starts_operand, false)) instruction.operands.push_back({{PtxTerm{}}});
      PtxOperand& operand = instruction.operands.back();
      switch (const std::string_view word = words[i].text; word.front()) {
        case '[': operand.is_address = true; [[fallthrough]];
        case '{':
        case '(': ++depth; break;
        case ']':
        case '}':
        case ')': --depth; break;
        case ',':
        case '|':
          starts_operand = word == "," && depth == 0;
          if (!starts_operand) operand.terms.emplace_back();
          break;
        case '+': break;
        case '-': subtracts = true; break;
        case '!': operand.terms.back().negated = true; break;
        default:
          if (const std::optional<uint64_t> value = literal(word)) {
            operand.terms.back().constant += subtracts ? -*value : *value;
          } else {
            operand.terms.back().name = name(word);
          }
          subtracts = false;
      }
    }
    kernel_.instructions.push_back(std::move(instruction));
  }

  /// Inline PTX repeats its labels, each in its own braces: the nearest is meant.
  void link_branch(int index) {
    PtxInstruction& instruction = kernel_.instructions[index];
    if (instruction.opcode.base() != "bra" || instruction.operands.empty()) return;
    const auto [first, last] = labels_.equal_range(instruction.operands[0].terms[0].name);
    for (auto label = first; label != last; ++label) {
      if (instruction.target < 0 || std::abs(label->second - index) < std::abs(instruction.target - index)) {
        instruction.target = label->second;
      }
    }
  }

  PtxKernel kernel_;
  std::unordered_map<std::string_view, int> numbers_;
  std::unordered_multimap<int, int> labels_;
};

}  // namespace

std::span<const PtxTerm> PtxInstruction::results() const {
  if (operands.empty() || operands[0].is_address) return {};
  const bool only_reads = diff::is_among(opcode.base(), "bra brx bar barrier nanosleep") && !opcode.has("red");
  return only_reads ? std::span<const PtxTerm>() : operands[0].terms;
}

PtxKernel read_ptx_kernel(const Listing& ptx, std::string_view entry) {
  return Reader().read(diff::ptx_statements(ptx), entry);
}

}  // namespace tilescope::profiler
