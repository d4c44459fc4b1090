#include "tests/emulator/operation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "tests/emulator/block.h"

namespace tilescope::emulator {
namespace {

std::optional<Operation> special_register(const Site& site) {
  Mnemonic name(site.name);
  if (!name.take_all("read.ptx.sreg")) return std::nullopt;
  const std::string which = name.take({"tid", "ntid", "ctaid", "nctaid"});
  const std::string axis_name = name.take({"x", "y", "z"});
  const int axis = axis_name.empty() ? -1 : axis_name[0] - 'x';
  const auto reading = [&](auto read) {
    return Operation{site, [read](Block& block, Operands operands) { operands.out[0] = read(block); }};
  };
  if (name.take_all("laneid")) return reading([](Block& block) { return block.thread() % kWarpSize; });
  if (axis < 0 || !name.done()) return std::nullopt;
  if (which == "tid") return reading([axis](Block& block) { return axis == 0 ? block.thread() : 0; });
  if (which == "ntid") return reading([axis](Block& block) { return axis == 0 ? block.thread_count() : 1; });
  if (which == "ctaid") return reading([axis](Block& block) { return block.index()[axis]; });
  return reading([axis](Block& block) { return block.grid()[axis]; });
}

/// Operands: destination, source and, if `sized`, how many bytes come from the source. The rest are zeros.
Operation start_copy(const Site& site, int size, bool sized) {
  return {site, [size, sized](Block& block, Operands operands) {
            const uint64_t source_size = sized ? operands.in[2] : size;
            if (source_size > size) throw Error("the source size is larger than the copy");
            std::array<std::byte, 16> data{};
            if (source_size > 0) {
              std::memcpy(data.data(), block.global().at(operands.in[1], source_size, size), source_size);
            }
            block.shared().start_copy(block.thread(), operands.in[0], std::span(data).first(size));
          }};
}

std::optional<Operation> asynchronous_copy(const Site& site) {
  Mnemonic name(site.name);
  if (!name.take_all("cp.async")) return std::nullopt;
  if (name.take_all("commit.group")) {
    return Operation{site, [](Block& block, Operands) { block.shared().commit_copies(block.thread()); }};
  }
  if (name.take_all("wait.group")) {
    return Operation{
        site, [](Block& block, Operands operands) { block.shared().wait_for_copies(block.thread(), operands.in[0]); }};
  }
  if (name.take_all("wait.all")) {
    return Operation{site, [](Block& block, Operands) {
                       block.shared().commit_copies(block.thread());
                       block.shared().wait_for_copies(block.thread(), 0);
                     }};
  }
  if (name.take({"ca", "cg"}).empty() || !name.take_all("shared.global")) return std::nullopt;
  const std::string size = name.take({"4", "8", "16"});
  const bool sized = name.take_all("s");
  if (size.empty() || !name.done()) return std::nullopt;
  return start_copy(site, std::stoi(size), sized);
}

}  // namespace

std::string describe(const Site& site) {
  return fmt::format("`{}`{}{}", site.name, site.place.empty() ? "" : " at ", site.place);
}

uint32_t garbage_word(uint64_t seed) {
  // NaN alone would not do: a maximum ignores it.
  constexpr std::array<uint32_t, 4> kWords{0xffffffff, 0x7b7b7b7b, 0xffffffff, 0xfbfbfbfb};
  return kWords[(seed * 0x9e3779b97f4a7c15) >> 62];
}

void reject_ptx(const Site& site) { throw Error("the emulator does not know the inline PTX `" + site.name + "`"); }

std::vector<std::string> words_of(std::string_view text, std::string_view separators) {
  std::vector<std::string> words;
  for (size_t start = 0; (start = text.find_first_not_of(separators, start)) != std::string_view::npos;) {
    words.emplace_back(text.substr(start, text.find_first_of(separators, start) - start));
    start += words.back().size();
  }
  return words;
}

Mnemonic::Mnemonic(std::string_view name) : rest_(std::string(name) + '.') {}

std::string Mnemonic::take(std::initializer_list<std::string_view> choices) {
  const auto* found = std::ranges::find_if(choices, [&](std::string_view choice) { return take_all(choice); });
  return std::string(found == choices.end() ? "" : *found);
}

bool Mnemonic::take_all(std::string_view dotted) {
  if (!rest_.starts_with(std::string(dotted) + '.')) return false;
  rest_.erase(0, dotted.size() + 1);
  return true;
}

Operation intrinsic_operation(const Site& site) {
  if (site.name == "barrier.cta.sync.aligned.all") return {site};
  // Threads take turns on one host thread, so every write is visible at once.
  if (site.name.starts_with("membar.")) return {site, [](Block&, Operands) {}};
  for (const auto family : {special_register, asynchronous_copy, warp_operation, conversion_operation}) {
    if (std::optional<Operation> operation = family(site)) return *operation;
  }
  if (std::optional<Operation> operation = math_operation(site, site.name)) return *operation;
  throw Error("the emulator does not know the intrinsic llvm.nvvm." + site.name);
}

Operation access_operation(const Site& site, Space space, int alignment) {
  const bool is_load = !site.outputs.empty();
  const size_t size = (is_load ? site.outputs[0] : site.inputs[1]).bytes();
  return {site, [=](Block& block, Operands operands) {
            const uint64_t address = operands.in[0];
            const std::span value(reinterpret_cast<std::byte*>(is_load ? operands.out : operands.in + 1), size);
            if (space == Space::Global) {
              std::byte* memory = block.global().at(address, size, alignment);
              std::memcpy(is_load ? value.data() : memory, is_load ? memory : value.data(), size);
            } else if (is_load) {
              block.shared().read(Threads::one(block.thread()), address, value, alignment);
            } else {
              block.shared().write(Threads::one(block.thread()), address, value, alignment);
            }
          }};
}

Operation count_operation(const Site& site) {
  return {site, [](Block& block, Operands operands) {
            block.shared().add(block.thread(), operands.in[0], static_cast<uint32_t>(operands.in[1]));
          }};
}

Operation iteration_operation(const Site& site) {
  return {site, [](Block& block, Operands) { block.count_iteration(); }};
}

}  // namespace tilescope::emulator
