#include <algorithm>
#include <cstring>

#include "compiler/toolchain/files/dwarf_lines.h"
#include "compiler/toolchain/files/elf.h"
#include "compiler/toolchain/moved_lines.h"
#include "compiler/toolchain/scan.h"

namespace tilescope::toolchain {
namespace {

/// New contents for some sections, by name.
using Replacements = std::map<std::string_view, std::string>;

template <class T>
void store(std::string& bytes, size_t offset, const T& value) {
  std::memcpy(bytes.data() + offset, &value, sizeof value);
}

uint64_t aligned(uint64_t offset, uint64_t alignment) {
  return alignment < 2 ? offset : (offset + alignment - 1) / alignment * alignment;
}

/// Rewrites one line table, and the relocations that point into it. `family` is "" or ".nv.merc".
bool move_table(const Elf& elf, const std::string& family, const LineMap& moves, Replacements& replacements) {
  const Elf::Section* section = elf.section(family + ".debug_line");
  if (section == nullptr) return true;
  const LineTable table(section->bytes);
  std::string bytes;
  size_t copied = 0;
  std::map<uint64_t, uint64_t> new_offsets;
  for (const LineTable::Sequence& sequence : table.sequences) {
    new_offsets[sequence.address_at] = bytes.size() + sequence.address_at - copied;
    int last_shift = 0;
    for (const LineTable::Row& row : sequence.rows) {
      const auto move = moves.find({table.position(row).file, row.line});
      if (move == moves.end() && row.line != 0) return false;
      const int shift = row.line == 0 ? 0 : move->second - row.line;
      if (shift == last_shift) continue;
      bytes += section->bytes.substr(copied, row.begin - copied);
      bytes += table.encode_row(row.address_step, row.line_step + shift - last_shift);
      copied = row.end;
      last_shift = shift;
    }
  }
  if (table.sequences.empty()) return false;
  bytes += section->bytes.substr(copied);
  store(bytes, 0, static_cast<uint32_t>(bytes.size() - sizeof(uint32_t)));
  replacements[section->name] = std::move(bytes);

  for (const auto& [prefix, size] : {std::pair(".rela", sizeof(Elf64_Rela)), std::pair(".rel", sizeof(Elf64_Rel))}) {
    const Elf::Section* relocations = elf.section(family + prefix + ".debug_line");
    if (relocations == nullptr) continue;
    std::string& entries = replacements[relocations->name] = relocations->bytes;
    for (size_t at = 0; at < entries.size(); at += size) {
      const auto offset = new_offsets.find(elf.load<Elf64_Rel>(entries, at).r_offset);
      if (offset == new_offsets.end()) return false;
      store(entries, at, offset->second);
    }
  }
  return true;
}

/// A segment is a run of the sections that are loaded, and moves as its first and its last do.
bool move_segment(Elf64_Phdr& segment, const Elf& elf, const std::vector<Elf64_Shdr>& headers) {
  std::optional<uint64_t> first_shift;
  uint64_t last_shift = 0;
  for (size_t index = 0; index < headers.size(); ++index) {
    const Elf64_Shdr& old = elf.sections()[index].header;
    const bool is_inside = old.sh_offset - segment.p_offset < std::max<uint64_t>(segment.p_filesz, 1);
    if ((old.sh_flags & SHF_ALLOC) == 0 || !is_inside) continue;
    last_shift = headers[index].sh_offset - old.sh_offset;
    if (!first_shift) first_shift = last_shift;
  }
  if (!first_shift) return false;
  segment.p_offset += *first_shift;
  if (segment.p_filesz == 0) return true;
  segment.p_filesz += last_shift - *first_shift;
  segment.p_memsz += last_shift - *first_shift;
  return true;
}

/// Lays the file out again as ptxas does: each section at the next aligned offset, then the two tables of headers.
/// Gives nothing if that is not how the old one is laid out.
std::optional<std::string> replace_sections(std::string_view old, const Elf& elf, const Replacements& replacements) {
  const std::vector<Elf::Section>& sections = elf.sections();
  const auto first = std::ranges::find_if(sections, [&](const auto& one) { return replacements.contains(one.name); });
  if (first == sections.end()) return std::nullopt;
  uint64_t old_end = first->header.sh_offset;
  std::string image(old.substr(0, old_end));
  std::vector<Elf64_Shdr> headers;
  for (const Elf::Section& section : sections) {
    Elf64_Shdr& header = headers.emplace_back(section.header);
    if (&section < &*first || header.sh_offset < first->header.sh_offset) continue;
    if (header.sh_offset != aligned(old_end, header.sh_addralign)) {
      // The sections for Blackwell's driver share some of their bytes with the usual ones.
      const auto twin = std::ranges::find_if(sections, [&](const Elf::Section& other) {
        return other.header.sh_offset == header.sh_offset && other.header.sh_size == header.sh_size;
      });
      if (&*twin == &section || replacements.contains(twin->name)) return std::nullopt;
      header.sh_offset = headers[twin - sections.begin()].sh_offset;
      continue;
    }
    const bool takes_room = header.sh_type != SHT_NOBITS && !contains(section.name, ".nv.shared.");
    if (header.sh_offset > old.size()) return std::nullopt;
    std::string_view bytes = old.substr(header.sh_offset, takes_room ? header.sh_size : 0);
    old_end = header.sh_offset + bytes.size();
    if (const auto replacement = replacements.find(section.name); replacement != replacements.end()) {
      bytes = replacement->second;
      header.sh_size = bytes.size();
    }
    image.resize(header.sh_offset = aligned(image.size(), header.sh_addralign));
    image += bytes;
  }

  Elf64_Ehdr file = elf.header();
  const uint64_t old_segments = file.e_phoff;
  if (file.e_shoff != aligned(old_end, 8) || old_segments != file.e_shoff + headers.size() * sizeof(Elf64_Shdr) ||
      old.size() != old_segments + file.e_phnum * sizeof(Elf64_Phdr)) {
    return std::nullopt;
  }
  file.e_shoff = aligned(image.size(), 8);
  file.e_phoff = old_segments + file.e_shoff - elf.header().e_shoff;
  image.resize(file.e_phoff + file.e_phnum * sizeof(Elf64_Phdr));
  store(image, 0, file);
  for (size_t i = 0; i < headers.size(); ++i) store(image, file.e_shoff + i * sizeof(Elf64_Shdr), headers[i]);
  for (size_t i = 0; i < file.e_phnum; ++i) {
    auto segment = elf.load<Elf64_Phdr>(old, old_segments + i * sizeof(Elf64_Phdr));
    if (segment.p_offset == old_segments) {
      segment.p_offset = file.e_phoff;
    } else if (!move_segment(segment, elf, headers)) {
      return std::nullopt;
    }
    store(image, file.e_phoff + i * sizeof(Elf64_Phdr), segment);
  }
  return image;
}

}  // namespace

std::optional<std::string> move_lines_in_cubin(std::string_view cubin, const LineMap& moves) try {
  const Elf elf(cubin);
  Replacements replacements;
  if (elf.section(".debug_info") != nullptr || !move_table(elf, "", moves, replacements) ||
      !move_table(elf, ".nv.merc", moves, replacements)) {
    return std::nullopt;
  }
  return replace_sections(cubin, elf, replacements);
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace tilescope::toolchain
