#pragma once

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

/// Looks into a cubin without judging it. Saved reports may hold any bytes, so what lies past the end reads as empty or
/// zero. `toolchain::Elf` is the reader that refuses a damaged one.
namespace tilescope::elf {

inline std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size = std::string_view::npos) {
  return bytes.substr(std::min<uint64_t>(offset, bytes.size()), size);
}

template <class T>
T load(std::string_view bytes, uint64_t offset) {
  T value{};
  slice(bytes, offset).copy(reinterpret_cast<char*>(&value), sizeof(T));
  return value;
}

std::string_view string_at(std::string_view table, uint64_t offset);

struct Section {
  std::string_view name;
  Elf64_Shdr header;
  std::string_view bytes;
};

/// Views into `image`. None if it is no ELF file.
std::vector<Section> sections_of(std::string_view image);

}  // namespace tilescope::elf
