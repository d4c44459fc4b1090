#include "core/diff/sass_instruction.h"

#include <array>

namespace tilescope::diff {
namespace {

using enum InstructionClass;

constexpr int kPredicates = 7;

constexpr std::string_view kUnmodelled = "TEX TLD TLD4 TXD SULD SUST SUATOM SURED BMMA OMMA UTCCP UTCSHIFT";
constexpr std::string_view kTwoPredicateResults = "ISETP FSETP DSETP HSETP2 PSETP PLOP3 UISETP UFSETP UPSETP UPLOP3";
constexpr std::string_view kWideTypes = "64 F64 S64 U64";

std::optional<SassRegister> parse_register(std::string_view word) {
  using enum RegisterFile;
  const std::string_view name = word.substr(0, word.find('.'));
  const std::string_view suffix = word.substr(name.size());
  if (name == "PR" || name == "UPR") {
    return SassRegister{.file = name == "PR" ? Predicate : UniformPredicate, .count = kPredicates, .suffix = suffix};
  }
  using Prefix = std::pair<std::string_view, RegisterFile>;
  for (const auto& [prefix, file] : {Prefix{"R", General}, Prefix{"UR", Uniform}, Prefix{"P", Predicate},
                                     Prefix{"UP", UniformPredicate}, Prefix{"B", Barrier}}) {
    if (!name.starts_with(prefix)) continue;
    const std::optional<int> number = whole_number(name.substr(prefix.size()));
    if (number && *number < kRegistersPerFile) return SassRegister{.file = file, .number = *number, .suffix = suffix};
  }
  return std::nullopt;
}

bool is_data(RegisterFile file) { return file == RegisterFile::General || file == RegisterFile::Uniform; }

enum class OperandKind { Predicate, Data, Other };

OperandKind kind_of(const SassInstruction& instruction, size_t position) {
  const std::string_view word = instruction.plain_operand(position);
  if (word == "PT" || word == "UPT") return OperandKind::Predicate;
  if (word == "RZ" || word == "URZ") return OperandKind::Data;
  const std::optional<SassRegister> named = parse_register(word);
  if (!named) return OperandKind::Other;
  return is_data(named->file) || named->file == RegisterFile::Barrier ? OperandKind::Data : OperandKind::Predicate;
}

/// The results come first: predicates, a register, then more predicates, such as carries.
int count_results(const SassInstruction& instruction, InstructionClass kind) {
  const std::string_view base = instruction.opcode.base();
  if (is_among(base, kTwoPredicateResults)) return 2;
  if (is_among(base, "FCHK R2P UR2UP P2R UP2UR BSSY")) return 1;
  if (base == "VOTE" || base == "VOTEU") return instruction.operands.size() - 1;
  if (kind == Control && base != "BMOV" && base != "USETMAXREG") return 0;
  if (kind == Synchronisation && base != "SYNCS" && base != "B2R") return 0;
  if (base == "USETMAXREG") return kind_of(instruction, 0) == OperandKind::Predicate ? 1 : 0;
  int count = 0;
  while (kind_of(instruction, count) == OperandKind::Predicate) ++count;
  if (kind_of(instruction, count) == OperandKind::Data) ++count;
  while (base != "ELECT" && kind_of(instruction, count) == OperandKind::Predicate) ++count;
  return count;
}

/// From "16816", "884" or "64x128x16".
std::optional<std::array<int, 3>> matrix_shape(Opcode opcode) {
  std::string_view text = opcode.modifier(0);
  std::array<std::optional<int>, 3> extents;
  if (const size_t first = text.find('x'), last = text.rfind('x'); first != last) {
    extents = {whole_number(text.substr(0, first)), whole_number(text.substr(first + 1, last - first - 1)),
               whole_number(text.substr(last + 1))};
  } else if (text.starts_with("168") || text.starts_with("88")) {
    extents = {text.front() == '1' ? 16 : 8, 8, whole_number(text.substr(text.front() == '1' ? 3 : 2))};
  }
  if (!std::ranges::all_of(extents, [](std::optional<int> extent) { return extent && *extent <= 256; })) return {};
  return std::array{*extents[0], *extents[1], *extents[2]};
}

/// D, A, B and C lie spread over a warp, or over four for a warpgroup's instruction, whose B is in shared memory.
int matrix_width(const SassInstruction& instruction, int position) {
  const Opcode opcode = instruction.opcode;
  const auto [m, n, k] = *matrix_shape(opcode);
  const char family = opcode.base().front();
  const int sum_bits = family == 'D' ? 64 : opcode.modifier(1) == "F16" ? 16 : 32;
  if (opcode.base().ends_with("GMMA")) {
    const bool is_a = position == 1;
    return is_a ? 4 : n * sum_bits / 64;
  }
  const int bits = family == 'D' ? 64 : opcode.has("TF32") ? 32 : family == 'H' ? 16 : opcode.has("S4 U4") ? 4 : 8;
  return (position == 1 ? m * k * bits : position == 2 ? n * k * bits : m * n * sum_bits) / 1024;
}

int conversion_width(Opcode opcode, bool is_result) {
  std::string_view base = opcode.base();
  if (base.starts_with('U')) base.remove_prefix(1);
  bool is_wide = opcode.has("F64");
  if (base == "F2F") {
    Words types;
    for (int i = 0; !opcode.modifier(i).empty(); ++i) {
      if (is_among(opcode.modifier(i), "F16 BF16 F32 F64")) types.push_back(opcode.modifier(i));
    }
    is_wide = !types.empty() && (is_result ? types.front() : types.back()) == "F64";
  } else if ((base == "F2I" && is_result) || (base == "I2F" && !is_result)) {
    is_wide = opcode.has("S64 U64");
  }
  return is_wide ? 2 : 1;
}

/// A register in brackets. `bracket` counts the instruction's addresses from 0, and `lead` is the word before.
int address_width(const SassInstruction& instruction, const SassRegister& named, std::string_view lead, int bracket) {
  const Opcode opcode = instruction.opcode;
  const std::string_view base = opcode.base();
  const Opcode suffix{named.suffix};
  if (suffix.has("64") || lead == "desc") return 2;
  if (lead == "gdesc") return base.starts_with("UTC") ? 2 : 4;
  if (lead == "tmem" || lead == "idesc" || lead == "c" || suffix.has("U32")) return 1;
  if (base.starts_with("UTMA")) {
    // A block of the shared address, a load's barrier, and the coordinates; then the tensor map's address.
    const int rank = whole_number(opcode.modifier(0).substr(0, 1)).value_or(0);
    if (bracket > 0 || rank == 0) return 2;
    return base == "UTMALDG" ? 2 + rank : 1 + rank;
  }
  if (base.starts_with("UBLK") || is_among(base, "STAS REDAS UTCBAR")) return 2;
  return opcode.has("E") && !(base == "LDGSTS" && bracket == 0) ? 2 : 1;
}

/// A register outside brackets. `source` counts the sources from 0, and is negative for a result.
int data_width(const SassInstruction& instruction, InstructionClass kind, const SassRegister& named, int source) {
  const Opcode opcode = instruction.opcode;
  const std::string_view base = opcode.base();
  if (Opcode{named.suffix}.has("64 F32x2")) return 2;
  if (kind == Tensor) return base.starts_with("UTC") ? 1 : matrix_width(instruction, named.position);
  if (kind == Conversion) return conversion_width(opcode, source < 0);
  if (kind >= GlobalMemory && kind <= TensorMemory) return sass_access_bits(opcode) / 32;
  if (base == "IMAD" || base == "UIMAD") {
    return (source < 0 && opcode.has("WIDE")) || (source == 2 && opcode.has("WIDE HI")) ? 2 : 1;
  }
  if (base == "CS2R" || base == "CS2UR") return opcode.has("32") ? 1 : 2;
  if (is_among(base, "FADD2 FMUL2 FFMA2")) return source < 0 ? 2 : 1;
  if (is_among(base, "DADD DMUL DFMA DSETP DMNMX LEPC RET CALL BRX BRXU JMX JMXU")) return 2;
  // A funnel shift names both halves; a match compares 64 bits and gives 32.
  if (base == "SHF" || base == "USHF" || (base == "MATCH" && source < 0)) return 1;
  if (base == "SYNCS") return opcode.has("64") || (source < 0 && opcode.has("TRANS64")) ? 2 : 1;
  return opcode.has(kWideTypes) ? 2 : 1;
}

void split_operands(SassInstruction& instruction, int first) {
  const Words& words = instruction.words;
  int depth = 0;
  for (int i = first; i < words.size() && words[i] != ";"; ++i) {
    if (words[i] == "," && depth == 0) {
      instruction.operands.push_back({i + 1});
      continue;
    }
    if (instruction.operands.empty()) instruction.operands.push_back({i});
    ++instruction.operands.back().size;
    depth += (words[i] == "[" || words[i] == "(") - (words[i] == "]" || words[i] == ")");
  }
}

void find_registers(SassInstruction& instruction) {
  const InstructionClass kind = sass_class(instruction.opcode);
  const std::string_view base = instruction.opcode.base();
  const bool is_warp_matrix = kind == Tensor && !base.starts_with("UTC");
  instruction.understood = kind != Unknown && !is_among(base, kUnmodelled) &&
                           !(is_warp_matrix && (!matrix_shape(instruction.opcode) ||
                                                instruction.opcode.has("SP SF STEP0 STEP1 STEP2 STEP3")));
  const int results = instruction.understood ? count_results(instruction, kind) : 0;
  int brackets = 0;
  for (int position = 0; position < instruction.operands.size(); ++position) {
    std::optional<std::string_view> lead;
    for (const int word : instruction.operands[position].indices()) {
      if (instruction.words[word] == "[") lead = instruction.words[word - 1];
      std::optional<SassRegister> named = parse_register(instruction.words[word]);
      if (!named) continue;
      named->word = word;
      named->position = position;
      named->written = position < results || !instruction.understood;
      // R2P writes only the predicates in its mask, and some LDTM only half of the lanes.
      named->read = position >= results || named->count == kPredicates || instruction.opcode.has("16dp32bit_t16_t31");
      if (is_data(named->file) && !instruction.understood) {
        named->count = named->number % 4 == 0 ? 4 : 2 - named->number % 2;
      } else if (is_data(named->file)) {
        named->count = lead ? address_width(instruction, *named, *lead, brackets)
                            : data_width(instruction, kind, *named, position - results);
      }
      // With A in registers, the first of the two descriptors is not read.
      if (lead == "gdesc" && base.ends_with("GMMA") && position == 2 && named->number + 2 < kRegistersPerFile) {
        named->number += 2;
        named->count = 2;
      }
      named->count = std::clamp(named->count, 1, kRegistersPerFile - named->number);
      instruction.registers.push_back(*named);
    }
    brackets += lead.has_value();
  }
}

}  // namespace

std::string_view SassInstruction::plain_operand(size_t position) const {
  return position < operands.size() && operands[position].size == 1 ? words[operands[position].first] : "";
}

SassInstruction parse_sass(std::string_view line) {
  SassInstruction instruction{.words = split_words(line, "", "//")};
  Words& words = instruction.words;
  // An address or an encoding, where the text is nvdisasm's own.
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    if (words[i] == "/" && words[i + 1] == "*")
      words.erase(words.begin() + i, words.begin() + std::min(i + 5, words.size()));
  }
  if (words.empty() || words.back() == ":") return instruction;
  int at = 0;
  if (words.front() == "@" && words.size() > 3) {
    instruction.guarded = true;
    instruction.guard_negated = words[1] == "!";
    at = instruction.guard_negated ? 3 : 2;
    if (std::optional<SassRegister> guard = parse_register(words[at - 1])) {
      guard->word = at - 1;
      guard->position = kNone;
      instruction.registers.push_back(*guard);
    }
  }
  instruction.opcode = {words[at]};
  split_operands(instruction, at + 1);
  find_registers(instruction);
  return instruction;
}

int sass_access_bits(Opcode opcode) {
  const std::string_view base = opcode.base();
  if (base == "LDSM" || base == "STSM") return opcode.has("4") ? 128 : opcode.has("2") ? 64 : 32;
  if (base == "LDTM" || base == "STTM") {
    int bits = opcode.has("16dp256bit") ? 128 : opcode.has("16dp128bit") ? 64 : 32;
    for (int i = 0; !opcode.modifier(i).empty(); ++i) {
      if (opcode.modifier(i).starts_with('x'))
        bits *= std::min(whole_number(opcode.modifier(i).substr(1)).value_or(1), 128);
    }
    return bits;
  }
  if (opcode.has("128 F32x4 F16x8 BF16x8 256")) return 128;
  if (opcode.has("64 F64 S64 U64 F32x2 F16x4 BF16x4")) return 64;
  return opcode.has("U16 S16") ? 16 : opcode.has("U8 S8") ? 8 : 32;
}

}  // namespace tilescope::diff
