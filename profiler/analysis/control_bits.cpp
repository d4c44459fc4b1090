#include "profiler/analysis/control_bits.h"

#include <elf.h>
#include <fmt/core.h>

#include <vector>

#include "core/text.h"

namespace tilescope::profiler {
namespace {

constexpr size_t kInstructionBytes = 16;
constexpr int kFirstControlBit = 41;  // In an instruction's upper 64 bits, on every chip from Volta on.
constexpr int kBarriers = 6;

std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size) {
  return offset > bytes.size() || size > bytes.size() - offset ? std::string_view() : bytes.substr(offset, size);
}

/// Zeros, if it is not all there.
template <class T>
T load(std::string_view bytes, uint64_t offset) {
  T value{};
  slice(bytes, offset, sizeof(T)).copy(reinterpret_cast<char*>(&value), sizeof(T));
  return value;
}

}  // namespace

std::string_view machine_code(std::string_view cubin, std::string_view entry) {
  if (!cubin.starts_with(ELFMAG)) return {};
  const auto header = load<Elf64_Ehdr>(cubin, 0);
  const auto section = [&](size_t index) {
    return load<Elf64_Shdr>(cubin, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const std::string_view names = slice(cubin, section(header.e_shstrndx).sh_offset, section(header.e_shstrndx).sh_size);
  const std::string wanted = ".text." + std::string(entry) + '\0';
  for (size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr found = section(index);
    if (slice(names, found.sh_name, wanted.size()) == wanted) return slice(cubin, found.sh_offset, found.sh_size);
  }
  return {};
}

std::string control_text(std::string_view code, uint32_t address) {
  const std::string_view instruction = slice(code, address, kInstructionBytes);
  if (instruction.empty()) return "";
  const uint64_t bits = load<uint64_t>(instruction, 8) >> kFirstControlBit;
  std::string text = fmt::format("stall {}", bits & 15);
  if ((bits >> 4 & 1) == 0) text += ", yield";
  if (const uint64_t barrier = bits >> 5 & 7; barrier < kBarriers)
    text += fmt::format(", sets barrier {} on write", barrier);
  if (const uint64_t barrier = bits >> 8 & 7; barrier < kBarriers)
    text += fmt::format(", sets barrier {} on read", barrier);
  std::vector<std::string> awaited;
  for (int barrier = 0; barrier < kBarriers; ++barrier) {
    if ((bits >> (11 + barrier) & 1) != 0) awaited.push_back(std::to_string(barrier));
  }
  return awaited.empty() ? text : text + ", waits for " + join(awaited, " and ");
}

}  // namespace tilescope::profiler
