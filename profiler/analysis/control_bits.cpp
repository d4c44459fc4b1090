#include "profiler/analysis/control_bits.h"

#include <fmt/core.h>

#include <vector>

#include "core/elf_sections.h"
#include "core/text.h"

namespace tilescope::profiler {
namespace {

constexpr size_t kInstructionBytes = 16;
constexpr int kFirstControlBit = 41;  // In an instruction's upper 64 bits, on every chip from Volta on.
constexpr int kBarriers = 6;

}  // namespace

std::string_view machine_code(std::string_view cubin, std::string_view entry) {
  const std::string wanted = ".text." + std::string(entry);
  for (const elf::Section& section : elf::sections_of(cubin)) {
    if (section.name == wanted && section.bytes.size() == section.header.sh_size) return section.bytes;
  }
  return {};
}

std::string control_text(std::string_view code, uint32_t address) {
  const std::string_view instruction = elf::slice(code, address, kInstructionBytes);
  if (instruction.size() < kInstructionBytes) return "";
  const uint64_t bits = elf::load<uint64_t>(instruction, 8) >> kFirstControlBit;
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
