#include "tests/emulator/memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "tests/emulator/emulator.h"

namespace tilescope::emulator {
namespace {

// Each storage starts in the middle of a region of its own, so that no stray offset reaches another.
constexpr int kRegionBits = 48;
// The driver promises an alignment of 256 bytes and no more.
constexpr int64_t kStorageStart = (int64_t{1} << (kRegionBits - 1)) + 256;

std::byte garbage_byte(size_t offset) { return static_cast<std::byte>(garbage_word(offset / 4)); }

std::string storage_name(const TensorSet& tensors, size_t storage) {
  return std::ranges::find(tensors.tensors(), storage, &Tensor::storage)->name;
}

}  // namespace

uint32_t garbage_word(uint64_t seed) {
  // NaN alone would not do: a maximum ignores it.
  constexpr std::array<uint32_t, 4> kWords{0xffffffff, 0x7b7b7b7b, 0xffffffff, 0xfbfbfbfb};
  return kWords[(seed * 0x9e3779b97f4a7c15) >> 62];
}

std::string describe(const Site& site) {
  return fmt::format("`{}`{}{}", site.name, site.place.empty() ? "" : " at ", site.place);
}

uint64_t GlobalMemory::address_of(const Tensor& tensor) {
  return ((tensor.storage + 1) << kRegionBits) + kStorageStart + tensor.spec.offset * byte_size(tensor.spec.dtype);
}

std::byte* GlobalMemory::at(uint64_t address, size_t size, int alignment) {
  const size_t index = (address >> kRegionBits) - 1;
  if (index >= tensors_.storages().size()) throw Error(fmt::format("global address {:#x} is in no tensor", address));
  Storage& storage = tensors_.storages()[index];
  const int64_t offset = static_cast<int64_t>(address % (uint64_t{1} << kRegionBits)) - kStorageStart;
  if (offset < 0 || offset + size > storage.size()) {
    throw Error(fmt::format("out of bounds: {} bytes at byte {} of {}, which has {}", size, offset,
                            storage_name(tensors_, index), storage.size()));
  }
  if (address % alignment != 0) {
    throw Error(fmt::format("misaligned: byte {} of {} is not a multiple of {}", offset, storage_name(tensors_, index),
                            alignment));
  }
  return storage.data() + offset;
}

void SharedMemory::reset() {
  for (size_t offset = 0; offset < cells_.size(); ++offset) cells_[offset] = {.value = garbage_byte(offset)};
  std::ranges::fill(copies_, ThreadCopies{});
}

size_t SharedMemory::offset_of(uint64_t address, size_t size, int alignment) const {
  // Shared addresses have 32 bits, whatever the size of the pointers that carry them.
  const int64_t offset = static_cast<int32_t>(static_cast<uint32_t>(address) - kBase);
  if (offset < 0 || offset + size > cells_.size()) {
    throw Error(
        fmt::format("out of bounds: {} bytes at byte {} of shared memory, which has {}", size, offset, cells_.size()));
  }
  if (offset % alignment != 0) {
    throw Error(fmt::format("misaligned: byte {} of shared memory is not a multiple of {}", offset, alignment));
  }
  return offset;
}

bool SharedMemory::is_ordered(const Access& earlier, Threads threads) const {
  if (earlier.time < block_barrier_) return true;
  if (earlier.threads == threads && threads.first == threads.last) return true;
  const int warp = threads.first / kWarpSize;
  return earlier.threads.first / kWarpSize == warp && earlier.threads.last / kWarpSize == warp &&
         earlier.time < warp_barriers_[warp];
}

void SharedMemory::record(Access& access, Threads threads) const {
  if (!is_ordered(access, threads)) {
    threads = {std::min(threads.first, access.threads.first), std::max(threads.last, access.threads.last)};
  }
  access = {site_, now_, threads};
}

void SharedMemory::report_race(size_t offset, const char* now, const char* before, const Access& earlier) {
  const auto [first, last] = earlier.threads;
  const std::string who = first == last ? fmt::format("thread {}", first) : fmt::format("threads {}..{}", first, last);
  throw Error(fmt::format("race: {} byte {} of shared memory, which {} {} in {}, with no barrier between", now, offset,
                          who, before, describe(*earlier.site)));
}

void SharedMemory::read(Threads readers, uint64_t address, std::span<std::byte> data, int alignment) {
  size_t offset = offset_of(address, data.size(), alignment);
  for (std::byte& byte : data) {
    Cell& cell = cells_[offset];
    if (!is_ordered(cell.write, readers)) report_race(offset, "reads", "wrote", cell.write);
    if (!is_ordered(cell.add, readers)) report_race(offset, "reads", "added to", cell.add);
    record(cell.read, readers);
    byte = cell.copies_in_flight > 0 ? garbage_byte(offset) : cell.value;
    ++offset;
  }
}

void SharedMemory::write_byte(int thread, size_t offset, std::byte value) {
  Cell& cell = cells_[offset];
  const Threads writer = Threads::one(thread);
  if (!is_ordered(cell.read, writer)) report_race(offset, "writes", "read", cell.read);
  if (!is_ordered(cell.add, writer)) report_race(offset, "writes", "added to", cell.add);
  if (value != cell.value && !is_ordered(cell.write, writer)) {
    report_race(offset, "writes", "gave another value", cell.write);
  }
  if (value != cell.value && cell.copies_in_flight > 0) {
    throw Error(fmt::format("race: writes byte {} of shared memory while a copy to it is in flight", offset));
  }
  record(cell.write, writer);
  cell.value = value;
}

void SharedMemory::write(int thread, uint64_t address, std::span<const std::byte> data, int alignment) {
  size_t offset = offset_of(address, data.size(), alignment);
  for (const std::byte byte : data) write_byte(thread, offset++, byte);
}

void SharedMemory::add(int thread, uint64_t address, uint32_t amount) {
  const Threads adder = Threads::one(thread);
  const size_t first = offset_of(address, sizeof amount, sizeof amount);
  uint64_t carry = amount;
  for (size_t offset = first; offset < first + sizeof amount; ++offset, carry >>= 8) {
    Cell& cell = cells_[offset];
    if (!is_ordered(cell.read, adder)) report_race(offset, "adds to", "read", cell.read);
    if (!is_ordered(cell.write, adder)) report_race(offset, "adds to", "wrote", cell.write);
    record(cell.add, adder);
    carry += std::to_integer<uint64_t>(cell.value);
    cell.value = static_cast<std::byte>(carry);
  }
}

void SharedMemory::start_copy(int thread, uint64_t address, std::span<const std::byte> data) {
  size_t offset = offset_of(address, data.size(), static_cast<int>(data.size()));
  copies_[thread].open.push_back({offset, data.size()});
  for (const std::byte byte : data) {
    write_byte(thread, offset, byte);
    ++cells_[offset++].copies_in_flight;
  }
}

void SharedMemory::commit_copies(int thread) {
  copies_[thread].committed.push_back(std::exchange(copies_[thread].open, {}));
}

void SharedMemory::wait_for_copies(int thread, size_t pending) {
  for (auto& groups = copies_[thread].committed; groups.size() > pending; groups.pop_front()) {
    for (const Copy& copy : groups.front()) {
      for (size_t offset = copy.offset; offset < copy.offset + copy.size; ++offset) {
        write_byte(thread, offset, cells_[offset].value);
        --cells_[offset].copies_in_flight;
      }
    }
  }
}

}  // namespace tilescope::emulator
