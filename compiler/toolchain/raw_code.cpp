#include "compiler/toolchain/raw_code.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "compiler/toolchain/files/dwarf_lines.h"
#include "compiler/toolchain/held_nvdisasm.h"
#include "compiler/toolchain/scan.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

constexpr std::string_view kCodeSection = ".text.";
/// Before it, instructions have other sizes.
constexpr int kOldestSm = 75;
constexpr uint8_t kIndirectBranchTargetsCode = 0x34;

uint64_t take_hexadecimal(std::string_view& text) {
  uint64_t number = 0;
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), number, 16).ptr - text.data());
  return number;
}

/// The text of each instruction, for as long as their addresses follow one another.
std::vector<std::string_view> instructions_of(std::string_view disassembly) {
  std::vector<std::string_view> texts;
  for (const std::string_view line : split_lines(disassembly)) {
    if (!trim(line).starts_with("/*")) continue;
    std::string_view rest = after(line, "/*");
    const uint64_t address = take_hexadecimal(rest);
    if (address != kRawCodeBase + texts.size() * kInstructionBytes || !rest.starts_with("*/")) return {};
    texts.push_back(trim(rest.substr(2)));
  }
  return texts;
}

/// An operand that is a place in the code.
struct Reference {
  std::string_view before;
  uint64_t offset = 0;
  std::string_view after;
};

std::optional<Reference> reference_in(std::string_view instruction) {
  constexpr uint64_t kReach = uint64_t{1} << 32;
  for (size_t at = instruction.find("0x"); at != std::string_view::npos; at = instruction.find("0x", at + 2)) {
    std::string_view rest = instruction.substr(at + 2);
    const uint64_t offset = take_hexadecimal(rest) - kRawCodeBase;
    if (offset + kReach < 2 * kReach) return Reference{instruction.substr(0, at), offset, rest};
  }
  return std::nullopt;
}

std::string place_text(const SourcePosition& place) { return fmt::format(R"("{}", line {})", place.file, place.line); }

std::string comment_on(SourcePosition place, const std::vector<SourcePosition>& callers) {
  std::string text;
  for (const SourcePosition& caller : callers) {
    text += fmt::format("//## File {} inlined at {}\n", place_text(place), place_text(caller));
    place = caller;
  }
  return text + fmt::format("//## File {}\n", place_text(place));
}

}  // namespace

std::optional<RawCode> RawCode::of(std::string_view cubin) try {
  RawCode code(cubin);
  const Elf& elf = code.elf_;
  for (size_t index = 0; index < elf.sections().size(); ++index) {
    const Elf::Section& section = elf.sections()[index];
    if (!section.name.starts_with(kCodeSection)) continue;
    const auto attributes = elf.attributes(".nv.info." + std::string(section.name.substr(kCodeSection.size())));
    if (section.bytes.empty() || section.bytes.size() % kInstructionBytes != 0 ||
        !elf.relocations(section.name).empty() ||
        std::ranges::count(attributes, kIndirectBranchTargetsCode, &Elf::Attribute::code) > 0) {
      return std::nullopt;
    }
    code.functions_.push_back({index, code.bytes_.size(), code.bytes_.size() + section.bytes.size()});
    code.bytes_ += section.bytes;
  }
  for (const Elf::Symbol& symbol : code.symbols_) {
    const Function* home = code.function_in(symbol.st_shndx);
    if (home == nullptr) continue;
    if (ELF64_ST_TYPE(symbol.st_info) == STT_SECTION) {
      code.functions_[home - code.functions_.data()].is_named_first = !code.names_.contains(home->start);
      continue;
    }
    const uint64_t offset = home->start + symbol.st_value;
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || offset >= home->end || code.names_.contains(offset)) {
      return std::nullopt;
    }
    code.names_[offset] = symbol.name;
  }
  if (code.bytes_.empty() || code.sm() < kOldestSm) return std::nullopt;
  return code;
} catch (const InputError&) {
  return std::nullopt;
}

bool RawCode::is_covered_by(std::string_view disassembly) const {
  return instructions_of(disassembly).size() * kInstructionBytes == bytes_.size();
}

std::optional<std::string> RawCode::restore(std::string_view disassembly, LineKind lines) const {
  const std::vector<std::string_view> instructions = instructions_of(disassembly);
  const std::optional<Notes> comments = line_comments(lines);
  if (!comments || instructions.size() * kInstructionBytes != bytes_.size()) return std::nullopt;

  // Labels are numbered in the order in which instructions name them.
  Notes labels = names_;
  for (const Function& function : functions_) {
    for (uint64_t offset = function.start; offset < function.end; offset += kInstructionBytes) {
      const std::optional<Reference> target = reference_in(instructions[offset / kInstructionBytes]);
      if (!target) continue;
      if (target->offset < function.start || target->offset >= function.end) return std::nullopt;
      labels.try_emplace(target->offset, fmt::format(".L_x_{}", labels.size() - names_.size()));
    }
  }

  std::string text = "\n";
  for (const Function& function : functions_) {
    const std::string heading = fmt::format("{}:\n", elf_.sections()[function.section].name);
    for (uint64_t offset = function.start; offset < function.end; offset += kInstructionBytes) {
      if (offset == function.start && !function.is_named_first) text += heading;
      if (const auto label = labels.find(offset); label != labels.end()) text += label->second + ":\n";
      if (offset == function.start && function.is_named_first) text += heading;
      if (const auto comment = comments->find(offset); comment != comments->end()) text += comment->second;
      text += fmt::format("/*{:04x}*/ ", offset - function.start);
      const std::string_view instruction = instructions[offset / kInstructionBytes];
      if (const std::optional<Reference> target = reference_in(instruction)) {
        text += fmt::format("{}`({}){}\n", target->before, labels.at(target->offset), target->after);
      } else {
        text.append(instruction).append("\n");
      }
    }
  }
  return text;
}

const RawCode::Function* RawCode::function_in(size_t section) const {
  const auto found = std::ranges::find(functions_, section, &Function::section);
  return found == functions_.end() ? nullptr : &*found;
}

std::optional<RawCode::Notes> RawCode::line_comments(LineKind lines) const try {
  const std::string_view name = lines == LineKind::Ptx ? ".nv_debug_line_sass" : ".debug_line";
  const LineTable table(elf_.bytes_of(name));
  const std::vector<Elf64_Rela> relocations = elf_.relocations(name);
  if (table.sequences.size() != relocations.size()) return std::nullopt;
  // nvdisasm prints a file's name as it is, and reading it back would take these for escapes.
  const auto is_odd = [](const std::string& file) { return file.find_first_of("\"\\\n") != std::string::npos; };
  if (std::ranges::any_of(table.files, is_odd)) return std::nullopt;

  Notes comments;
  for (const LineTable::Sequence& sequence : table.sequences) {
    const auto tie = std::ranges::find(relocations, sequence.address_at, &Elf64_Rela::r_offset);
    if (tie == relocations.end() || ELF64_R_SYM(tie->r_info) >= symbols_.size()) return std::nullopt;
    const Elf::Symbol& symbol = symbols_[ELF64_R_SYM(tie->r_info)];
    const Function* function = function_in(symbol.st_shndx);
    if (function == nullptr) return std::nullopt;
    const LineTable::Row* previous = nullptr;
    for (const LineTable::Row& row : sequence.rows) {
      // nvdisasm takes the last row for an address, and passes over one that repeats a line, whatever called it.
      if (&row != &sequence.rows.back() && std::next(&row)->address == row.address) continue;
      if (previous != nullptr && previous->file == row.file && previous->line == row.line) continue;
      previous = &row;
      const uint64_t offset = function->start + symbol.st_value + tie->r_addend + row.address;
      if (offset < function->start || offset >= function->end) continue;
      comments[offset] = lines == LineKind::Ptx ? comment_on({"", row.line}, {})
                                                : comment_on(table.position(row), table.callers(sequence, row));
    }
  }
  return comments;
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace tilescope::toolchain
