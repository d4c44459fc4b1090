#include "core/elf_sections.h"

namespace tilescope::elf {

std::string_view string_at(std::string_view table, uint64_t offset) {
  const std::string_view rest = slice(table, offset);
  return rest.substr(0, rest.find('\0'));
}

std::vector<Section> sections_of(std::string_view image) {
  if (!image.starts_with(ELFMAG)) return {};
  const auto file = load<Elf64_Ehdr>(image, 0);
  const auto header_at = [&](size_t index) {
    return load<Elf64_Shdr>(slice(image, file.e_shoff), index * sizeof(Elf64_Shdr));
  };
  const std::string_view names = slice(image, header_at(file.e_shstrndx).sh_offset);
  std::vector<Section> sections;
  for (size_t index = 0; index < file.e_shnum; ++index) {
    const Elf64_Shdr header = header_at(index);
    sections.push_back({string_at(names, header.sh_name), header,
                        header.sh_type == SHT_NOBITS ? "" : slice(image, header.sh_offset, header.sh_size)});
  }
  return sections;
}

}  // namespace tilescope::elf
