#include "compiler/toolchain/files/elf.h"

#include <algorithm>

#include "core/file.h"

namespace tilescope::toolchain {
namespace {

constexpr int kAbiOfCuda13 = 8;

/// The processor's own types include some that take no room in the file, under other names than NOBITS.
bool is_stored(const Elf::Section& section) {
  return section.header.sh_type < SHT_NOBITS || section.header.sh_type == SHT_REL ||
         section.name.starts_with(".nv.info") || section.name == ".nv.compat" ||
         section.name.starts_with(".nv.merc.rela.");
}

}  // namespace

Elf::Elf(std::string_view bytes, std::string file) : file_(std::move(file)) {
  if (bytes.starts_with("\x50\xed\x55\xba")) refuse("is a fat binary; take a cubin out with `cuobjdump -xelf all`");
  if (!bytes.starts_with(ELFMAG)) refuse("is not a cubin: it does not start as an ELF file does");
  header_ = load<Elf64_Ehdr>(bytes, 0);
  if (header_.e_machine != EM_CUDA || header_.e_ident[EI_CLASS] != ELFCLASS64) {
    refuse("is not a cubin but other machine code; take its cubins out with `cuobjdump -xelf all`");
  }
  if (header_.e_type != ET_EXEC) refuse("is relocatable device code; link it with nvlink, or build it without -rdc");
  slice(bytes, header_.e_phoff, size_t{header_.e_phnum} * sizeof(Elf64_Phdr));
  for (size_t i = 0; i < header_.e_shnum; ++i) {
    sections_.push_back({.header = load<Elf64_Shdr>(bytes, header_.e_shoff + i * sizeof(Elf64_Shdr))});
  }
  if (header_.e_shstrndx >= sections_.size()) damaged();
  const Elf64_Shdr names = sections_[header_.e_shstrndx].header;
  for (Section& section : sections_) {
    section.name = string_at(slice(bytes, names.sh_offset, names.sh_size), section.header.sh_name);
    if (is_stored(section)) section.bytes = slice(bytes, section.header.sh_offset, section.header.sh_size);
  }
}

const Elf::Section* Elf::section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() ? nullptr : &*found;
}

std::string_view Elf::bytes_of(std::string_view name) const {
  const Section* found = section(name);
  return found == nullptr ? std::string_view() : found->bytes;
}

std::vector<Elf::Symbol> Elf::symbols() const {
  const std::string_view table = bytes_of(".symtab");
  const std::string_view names = bytes_of(".strtab");
  std::vector<Symbol> found;
  for (size_t at = 0; at + sizeof(Elf64_Sym) <= table.size(); at += sizeof(Elf64_Sym)) {
    const auto symbol = load<Elf64_Sym>(table, at);
    found.push_back({symbol, string_at(names, symbol.st_name)});
  }
  return found;
}

/// Each is a format, a code and two bytes: the value, or in format 4 the size of the value that follows.
std::vector<Elf::Attribute> Elf::attributes(std::string_view section_name) const {
  std::vector<Attribute> found;
  for (std::string_view rest = bytes_of(section_name); !rest.empty();) {
    const auto field = load<uint16_t>(rest, 2);
    const bool is_sized = rest[0] == 4;
    found.push_back({static_cast<uint8_t>(rest[1]), is_sized ? slice(rest, 4, field) : rest.substr(2, 2)});
    rest.remove_prefix(4 + (is_sized ? field : 0));
  }
  return found;
}

std::vector<Elf64_Rela> Elf::relocations(std::string_view section_name) const {
  std::vector<Elf64_Rela> found;
  const std::string_view with_addends = bytes_of(".rela" + std::string(section_name));
  for (size_t at = 0; at < with_addends.size(); at += sizeof(Elf64_Rela)) {
    found.push_back(load<Elf64_Rela>(with_addends, at));
  }
  const std::string_view without = bytes_of(".rel" + std::string(section_name));
  for (size_t at = 0; at < without.size(); at += sizeof(Elf64_Rel)) {
    const auto entry = load<Elf64_Rel>(without, at);
    found.push_back({entry.r_offset, entry.r_info, 0});
  }
  return found;
}

bool Elf::is_new_abi() const { return header_.e_ident[EI_ABIVERSION] >= kAbiOfCuda13; }

int Elf::sm() const { return static_cast<int>(header_.e_flags >> (is_new_abi() ? 8 : 0) & 0xff); }

void Elf::damaged() const { refuse("is damaged or cut short; build or copy it again"); }

void Elf::refuse(const std::string& why) const { throw InputError("cubin", file_name_of(file_) + " " + why, {file_}); }

std::string_view Elf::slice(std::string_view bytes, size_t offset, size_t size) const {
  if (offset > bytes.size() || size > bytes.size() - offset) damaged();
  return bytes.substr(offset, size);
}

std::string_view Elf::string_at(std::string_view table, size_t offset) const {
  const size_t end = table.find('\0', offset);
  if (end == std::string_view::npos) damaged();
  return table.substr(offset, end - offset);
}

}  // namespace tilescope::toolchain
