#include "tests/emulator/global_memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "tests/emulator/emulator.h"
#include "tests/emulator/operation.h"

namespace tilescope::emulator {
namespace {

// Each storage starts in the middle of a region of its own, so that no stray offset reaches another.
constexpr int kRegionBits = 48;
// The driver promises an alignment of 256 bytes and no more.
constexpr int64_t kStorageStart = (int64_t{1} << (kRegionBits - 1)) + 256;

uint64_t start_of(size_t storage) { return ((storage + 1) << kRegionBits) + kStorageStart; }

std::string storage_name(const TensorSet& tensors, size_t storage) {
  const auto found = std::ranges::find(tensors.tensors(), storage, &Tensor::storage);
  return found == tensors.tensors().end() ? "the scratch memory" : found->name;
}

}  // namespace

uint64_t GlobalMemory::address_of(const Tensor& tensor) {
  return start_of(tensor.storage) + tensor.spec.offset * byte_size(tensor.spec.dtype);
}

uint64_t GlobalMemory::add_scratch(size_t bytes) {
  std::vector<std::byte>& memory = scratch_.emplace_back(bytes);
  for (size_t offset = 0; offset < bytes; ++offset) memory[offset] = garbage_byte(offset);
  return start_of(tensors_.storages().size() + scratch_.size() - 1);
}

std::byte* GlobalMemory::at(uint64_t address, size_t size, int alignment) {
  const size_t index = (address >> kRegionBits) - 1;
  const std::span<Storage> storages = tensors_.storages();
  if (index >= storages.size() + scratch_.size()) {
    throw Error(fmt::format("global address {:#x} is in no tensor", address));
  }
  const std::span<std::byte> memory = index < storages.size()
                                          ? std::span(storages[index].data(), storages[index].size())
                                          : std::span(scratch_[index - storages.size()]);
  const auto offset = static_cast<int64_t>(address - start_of(index));
  if (offset < 0 || offset + size > memory.size()) {
    throw Error(fmt::format("out of bounds: {} bytes at byte {} of {}, which has {}", size, offset,
                            storage_name(tensors_, index), memory.size()));
  }
  if (address % alignment != 0) {
    throw Error(fmt::format("misaligned: byte {} of {} is not a multiple of {}", offset, storage_name(tensors_, index),
                            alignment));
  }
  return memory.data() + offset;
}

}  // namespace tilescope::emulator
