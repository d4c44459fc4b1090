#include <unordered_set>
#include <utility>

#include "core/diff/readers.h"
#include "core/diff/register_flow.h"
#include "core/diff/sass_instruction.h"

namespace tilescope::diff {
namespace {

/// What a call out of the listing may read and write: the arguments and the return address, and the result.
constexpr Run kCallArguments{4, 18};
constexpr Run kCallResults{4, 4};

/// For each byte of a result, from the low nibble up, the bytes of an operand that it depends on.
using ByteMap = uint16_t;
constexpr ByteMap kEveryByte = 0xffff;
constexpr ByteMap kSameBytes = 0x8421;

std::optional<int> hex_number(std::string_view word) {
  return word.starts_with("0x") ? whole_number(word.substr(2), 16) : std::nullopt;
}

/// ".reuse" asks for the operand cache. It follows from the schedule and changes no value.
Hash hash_of_suffix(std::string_view suffix) {
  const Opcode parts{suffix};
  Hash hash = 0;
  for (int i = 0; !parts.modifier(i).empty(); ++i) {
    if (parts.modifier(i) != "reuse") hash = mix(hash, hash_of(parts.modifier(i)));
  }
  return hash;
}

ByteMap byte_map(const SassInstruction& instruction, const SassRegister& source) {
  const std::string_view base = instruction.opcode.base();
  if (source.file != RegisterFile::General || source.count != 1) return kEveryByte;
  const Opcode suffix{source.suffix};
  if (suffix.has("H0_H0")) return 0x3333;
  if (suffix.has("H1_H1")) return 0xcccc;
  if (const std::optional<int> selector = hex_number(instruction.plain_operand(2));
      selector && instruction.opcode.text == "PRMT") {
    ByteMap map = 0;
    for (int byte = 0; byte < 4; ++byte) {
      const int chosen = (*selector >> 4 * byte) & 0xf;
      // From 8 on, it spreads a byte's sign.
      if (chosen >= 8) return kEveryByte;
      if ((chosen >= 4) == (source.position == 3)) map |= 1 << (4 * byte + chosen % 4);
    }
    return map;
  }
  const bool is_plain =
      instruction.operands[source.position].size == 1 && (source.suffix.empty() || source.suffix == ".reuse");
  if (!is_plain) return kEveryByte;
  if (base == "SEL" || base == "MOV" || instruction.opcode.text == "IMAD.MOV.U32") return kSameBytes;
  if (instruction.opcode.text == "LOP3.LUT" && instruction.operands.size() == 6) {
    const bool keeps_low_half = instruction.plain_operand(2) == "0xffff" && instruction.plain_operand(4) == "0xc0";
    return keeps_low_half ? 0x0021 : kSameBytes;
  }
  if (base == "SHFL" && source.position == 2) return kSameBytes;
  if (is_among(base, "HADD2 HMUL2 HFMA2 HMNMX2") && !instruction.opcode.has("F32")) return 0xcc33;
  if (is_among(base, "STG STS STL ST")) return sass_access_bits(instruction.opcode) <= 16 ? 0x3333 : kEveryByte;
  return kEveryByte;
}

Choice choice_of(const SassInstruction& instruction, const Step& step) {
  const std::vector<RegisterRead>& reads = step.reads;
  if (step.guard != kNone && reads.size() > 1 && reads[1].kept_by != kNone) {
    return {.condition = step.guard, .negated = step.guard_negated, .otherwise = reads[1].operand};
  }
  const bool is_select = !instruction.guarded && is_among(instruction.opcode.text, "SEL FSEL") && reads.size() == 3;
  if (!is_select || instruction.plain_operand(1).empty() || instruction.plain_operand(2).empty()) return {};
  return {reads[2].operand, instruction.plain_operand(3).empty(), reads[0].operand, reads[1].operand};
}

class SassReader {
 public:
  explicit SassReader(const Listing& listing) : lines_(listing.lines) {}

  CodeGraph read() {
    std::vector<SassInstruction> instructions;
    for (const ListingLine& line : lines_) note_targets(instructions.emplace_back(parse_sass(line.text)));
    // What follows the last instruction only fills a cache line.
    int end = instructions.size();
    while (end > 0 && (instructions[end - 1].opcode.text.empty() || instructions[end - 1].opcode.text == "NOP")) --end;
    for (int line = 0; line < instructions.size(); ++line) {
      const SassInstruction& instruction = instructions[line];
      if (!instruction.opcode.text.empty() && line < end) {
        read_instruction(line, instruction);
      } else if (instruction.opcode.text.empty() && !instruction.words.empty()) {
        read_label(line, instruction.words);
      }
    }
    link_forward_names(graph_, labels_, label_reads_);
    for (const auto& [operand, address] : address_reads_) {
      const auto found = addresses_.find(address);
      if (found != addresses_.end()) graph_.operands[operand].value = found->second;
      if (found == addresses_.end()) graph_.tokens[graph_.operands[operand].token].hash = mix(kReadName, address);
    }
    link_registers(graph_, steps_);
    drop_unseen_halves();
    for (const auto& [operand, name] : named_reads_) {
      // A register that nothing wrote may hold an argument, or the result of an instruction that was misread.
      Token& token = graph_.tokens[graph_.operands[operand].token];
      if (graph_.operands[operand].value == kNone && !unseen_.contains(operand)) token.hash = mix(token.hash, name);
    }
    return std::move(graph_);
  }

 private:
  static bool takes_target(const SassInstruction& instruction) {
    return is_among(instruction.opcode.base(), "BRA JMP CALL BSSY WARPSYNC") &&
           (instruction.opcode.base() != "WARPSYNC" || instruction.opcode.has("COLLECTIVE"));
  }

  /// Without labels, nvdisasm prints a target as an address.
  static std::optional<int> target_address(const SassInstruction& instruction) {
    if (instruction.operands.empty() || !takes_target(instruction)) return std::nullopt;
    return hex_number(instruction.plain_operand(instruction.operands.size() - 1));
  }

  /// The name in "`(name)".
  static bool is_label_name(const Words& words, size_t index) { return index >= 2 && words[index - 2] == "`"; }

  void note_targets(const SassInstruction& instruction) {
    if (const std::optional<int> address = target_address(instruction)) target_addresses_.insert(*address);
    for (size_t i = 0; i < instruction.words.size(); ++i) {
      if (is_label_name(instruction.words, i)) target_labels_.insert(instruction.words[i]);
      for (const std::string_view label : listed_targets(instruction.words[i])) target_labels_.insert(label);
    }
  }

  /// The labels of an indirect branch: "BRANCH_TARGETS .L_x_1,.L_x_2", in quotes.
  static Words listed_targets(std::string_view word) {
    if (!word.starts_with("\"BRANCH_TARGETS ")) return {};
    Words labels = split_words(word.substr(word.find(' ')), "", "");
    std::erase_if(labels, [](std::string_view label) { return label == "," || label == "\""; });
    return labels;
  }

  void read_label(int line, const Words& words) {
    if (!target_labels_.contains(words.front())) return;
    const int node = graph_.add_node(line);
    graph_.nodes[node].structural = true;
    graph_.add_token(lines_[line].text, words.front(), kWrittenName);
    labels_.define(0, words.front(), graph_.add_result());
    steps_.push_back({.node = node, .is_label = true});
  }

  void read_target(std::string_view text, std::string_view label, Step& step) {
    graph_.add_token(text, label, kReadName);
    label_reads_.push_back({graph_.add_operand(), 0, label});
    step.targets.push_back(label_reads_.back().operand);
  }

  /// Whether the word is the address after a call that follows soon, which a move hands to the subroutine.
  bool is_return_address(int line, const SassInstruction& instruction, std::string_view word) const {
    const std::optional<int> address = hex_number(word);
    if (!address || !lines_[line].address || sass_class(instruction.opcode) != InstructionClass::Move) return false;
    for (int next = line + 1; next < lines_.size() && lines_[next].address && *lines_[next].address < *address;
         ++next) {
      if (lines_[next].text.find("CALL") != std::string::npos) return *lines_[next].address + 16 == *address;
      if (next > line + kMaxReturnDistance) break;
    }
    return false;
  }

  void read_instruction(int line, const SassInstruction& instruction) {
    const std::string& text = lines_[line].text;
    Step step{.node = graph_.add_node(line), .guard_negated = instruction.guard_negated};
    auto named = instruction.registers.begin();
    const std::optional<int> target = target_address(instruction);
    for (int i = 0; i < instruction.words.size(); ++i) {
      const std::string_view word = instruction.words[i];
      if (named != instruction.registers.end() && named->word == i) {
        read_register(text, instruction, *named++, step);
      } else if (is_label_name(instruction.words, i)) {
        read_target(text, word, step);
      } else if (const Words labels = listed_targets(word); !labels.empty()) {
        for (const std::string_view label : labels) read_target(text, label, step);
      } else if (target && i == instruction.operands.back().first) {
        graph_.add_token(text, word, kReadName);
        step.targets.push_back(address_reads_.emplace_back(graph_.add_operand(), *target).first);
      } else if (word.starts_with('.')) {
        // A suffix that follows a mark, as in "|R2|.reuse".
        if (const Hash hash = hash_of_suffix(word); hash != 0) graph_.add_token(text, word, hash);
      } else {
        graph_.add_token(text, word, is_return_address(line, instruction, word) ? kReadName : hash_of(word));
      }
    }
    describe(instruction, step);
    if (lines_[line].address && target_addresses_.contains(*lines_[line].address)) {
      addresses_[*lines_[line].address] = graph_.add_result();
    }
    steps_.push_back(std::move(step));
  }

  void read_register(std::string_view text, const SassInstruction& instruction, const SassRegister& named, Step& step) {
    const std::string_view word = instruction.words[named.word];
    const Hash hash =
        mix(mix(named.written ? kWrittenName : kReadName, static_cast<int>(named.file)), hash_of_suffix(named.suffix));
    graph_.add_token(text, word, instruction.understood ? hash : mix(hash, named.number));

    // P2R and R2P name all the predicates, and take those of a mask.
    const bool is_masked = named.count > 1 && word.substr(0, word.find('.')).ends_with("PR");
    const int mask =
        is_masked ? hex_number(instruction.plain_operand(instruction.operands.size() - 1)).value_or(kNone) : kNone;
    const int first = static_cast<int>(named.file) * kRegistersPerFile + named.number;
    for (int i = 0; i < named.count; ++i) {
      if (is_masked && (mask >> i & 1) == 0) continue;
      const int result = named.written ? graph_.add_result() : kNone;
      if (named.written) step.writes.push_back({result, first + i});
      const bool is_read = named.read && !(named.written && is_masked && mask != kNone);
      if (!is_read && !instruction.guarded) continue;
      const int operand = graph_.add_operand();
      step.reads.push_back({operand, first + i, is_read ? kNone : result});
      byte_maps_.resize(operand + 1, kEveryByte);
      if (named.position == kNone) {
        step.guard = operand;
      } else if (!is_read) {
        byte_maps_[operand] = named.count == 1 ? kSameBytes : kEveryByte;
      } else {
        byte_maps_[operand] = byte_map(instruction, named);
        if (i == 0) named_reads_.emplace_back(operand, first);
        if (instruction.opcode.text != "PRMT" || step.writes.size() != 1) continue;
        if (step.writes[0].name == first) insertions_.push_back(operand);
        if (!instruction.guarded) permutations_.insert(step.node);
      }
    }
  }

  /// Sets what follows from the opcode.
  void describe(const SassInstruction& instruction, Step& step) {
    const Opcode opcode = instruction.opcode;
    const std::string_view base = opcode.base();
    const InstructionClass kind = sass_class(opcode);
    if (kind == InstructionClass::Control) describe_control(instruction, step);
    if (step.control == Control::Next) step.targets.clear();
    Node& node = graph_.nodes[step.node];
    node.opcode = hash_of(base);
    const std::string_view last = instruction.plain_operand(instruction.operands.size() - 1);
    const bool reads_state = last.starts_with("SR_") && !last.starts_with("SR_TID") && !last.starts_with("SR_CTAID");
    node.pure = (only_computes(kind) && !reads_state && !base.ends_with("GMMA") && !base.starts_with("UTC")) ||
                kind == InstructionClass::ConstantMemory;
    if (node.results.size == 1) node.choice = choice_of(instruction, step);
    const bool is_move = is_among(opcode.text, "MOV UMOV CS2R") ||
                         (opcode.text == "IMAD.MOV.U32" && instruction.plain_operand(1) == "RZ");
    if (!is_move || instruction.guarded || last.empty() || reads_state) return;
    if (node.operands.size == 1 && node.results.size == 1 &&
        instruction.registers.back().word == instruction.operands.back().first) {
      node.copied = node.operands.first;
    } else if (node.operands.size == 0 && (base != "MOV" || instruction.operands.size() == 2)) {
      node.constant = hash_of(is_among(last, "RZ URZ SRZ") ? "0x0" : last);
    }
  }

  void describe_control(const SassInstruction& instruction, Step& step) {
    const std::string_view base = instruction.opcode.base();
    if (is_among(base, "BRA BRX BRXU JMP JMX JMXU")) step.control = Control::Jump;
    if (base == "CALL") step.control = Control::Call;
    if (base == "RET") step.control = Control::Return;
    if (base == "EXIT") step.control = Control::Exit;
    // "BRA.DIV", and a second predicate as an operand, are conditions too.
    step.conditional = instruction.guarded || instruction.opcode.has("DIV CONV") ||
                       instruction.operands.size() > (base == "EXIT" ? 0 : 1);
    // A return names the function that its address counts from.
    if (base == "RET") step.targets.clear();
    if (base != "CALL" || !instruction.opcode.has("ABS")) return;
    for (const int name : kCallArguments.indices()) step.reads.push_back({graph_.add_operand(), name});
    for (const int name : kCallResults.indices()) step.writes.push_back({graph_.add_result(), name});
  }

  /// To fill half of a register, ptxas permutes the new half with whatever the register held. That is garbage unless
  /// something looks at the other half.
  void drop_unseen_halves() {
    if (insertions_.empty() && permutations_.empty()) return;
    byte_maps_.resize(graph_.operands.size(), kEveryByte);
    std::vector<uint8_t> seen(graph_.result_nodes.size());
    std::vector<uint8_t> needed(graph_.operands.size());
    std::vector<int> pending;
    for (int node = 0; node < graph_.nodes.size(); ++node) pending.push_back(node);
    while (!pending.empty()) {
      const Node& node = graph_.nodes[pending.back()];
      pending.pop_back();
      const int wanted = node.results.size == 1 ? seen[node.results.first] : 0xf;
      for (const int operand : node.operands.indices()) {
        int bytes = byte_maps_[operand] == kEveryByte ? 0xf : 0;
        for (int byte = 0; byte < 4; ++byte) bytes |= (wanted >> byte & 1) * (byte_maps_[operand] >> 4 * byte & 0xf);
        if (std::exchange(needed[operand], bytes) == bytes) continue;
        for (const int result : graph_.definitions(graph_.operands[operand].value)) {
          if ((bytes & ~seen[result]) != 0) pending.push_back(graph_.result_nodes[result]);
          seen[result] |= bytes;
        }
      }
    }
    for (const int operand : insertions_) {
      if (needed[operand] != 0) continue;
      graph_.operands[operand].count_as_garbage();
      unseen_.insert(operand);
    }
    see_through_permutations(needed);
  }

  /// To a reader of only some bytes, a permutation that leaves those in place is a move.
  void see_through_permutations(const std::vector<uint8_t>& needed) {
    for (int index = 0; index < graph_.operands.size(); ++index) {
      Operand& operand = graph_.operands[index];
      if (operand.value < 0 || needed[index] == 0 || !permutations_.contains(graph_.result_nodes[operand.value]))
        continue;
      for (const int source : graph_.nodes[graph_.result_nodes[operand.value]].operands.indices()) {
        const auto stays = [&](int byte) {
          return (needed[index] >> byte & 1) == 0 || (byte_maps_[source] >> 4 * byte & 0xf) == 1 << byte;
        };
        if (std::ranges::all_of(std::views::iota(0, 4), stays)) operand.passed_on = source;
      }
    }
  }

  static constexpr int kMaxReturnDistance = 32;

  const std::vector<ListingLine>& lines_;
  CodeGraph graph_;
  std::vector<Step> steps_;
  std::unordered_set<std::string_view> target_labels_;
  std::unordered_set<int> target_addresses_;
  Scopes labels_;
  std::unordered_map<int, int> addresses_;  ///< The result that stands for each target address.
  std::vector<ForwardName> label_reads_;
  std::vector<std::pair<int, int>> address_reads_;  ///< An operand and its address.
  std::vector<std::pair<int, int>> named_reads_;    ///< An operand and the register that the text names for it.
  std::vector<ByteMap> byte_maps_;                  ///< By operand.
  std::vector<int> insertions_;                     ///< The operands of PRMT that are also its destination.
  std::unordered_set<int> permutations_;            ///< The nodes of unguarded PRMT.
  std::unordered_set<int> unseen_;
};

}  // namespace

CodeGraph read_sass(const Listing& listing) { return SassReader(listing).read(); }

}  // namespace tilescope::diff
