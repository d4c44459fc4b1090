#include "tests/emulator/shared_memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "tests/emulator/emulator.h"

namespace tilescope::emulator {
namespace {

constexpr int kMbarrierBytes = 8;
constexpr std::array kDone{"read", "wrote", "added to"};  // By Kind.

std::string describe(Threads threads, size_t thread_count) {
  const auto [first, last] = threads;
  if (first >= thread_count) return "a bulk copy";
  return first == last ? fmt::format("thread {}", first) : fmt::format("threads {}..{}", first, last);
}

}  // namespace

SharedMemory::SharedMemory(int bytes, int threads, Ordering& ordering)
    : ordering_(ordering), cells_(bytes), copies_(threads), proxy_fences_(threads) {
  for (Cell& cell : cells_) cell.value = garbage_byte(offset_of(cell));
}

SharedMemory::Cells SharedMemory::cells_at(uint64_t address, size_t size, int alignment, Owner owner) {
  // Shared addresses have 32 bits, whatever the size of the pointers that carry them.
  const int64_t offset = static_cast<int32_t>(static_cast<uint32_t>(address) - kBase);
  if (offset < 0 || offset + size > cells_.size()) {
    throw Error(
        fmt::format("out of bounds: {} bytes at byte {} of shared memory, which has {}", size, offset, cells_.size()));
  }
  if (offset % alignment != 0) {
    throw Error(fmt::format("misaligned: byte {} of shared memory is not a multiple of {}", offset, alignment));
  }
  const Cells cells = Cells(cells_).subspan(offset, size);
  for (const Cell& cell : cells) {
    if (cell.owner == owner) continue;
    throw Error(fmt::format("byte {} of shared memory {}", offset_of(cell),
                            cell.owner == Owner::Mbarrier ? "belongs to a valid mbarrier"
                            : cell.owner == Owner::BulkCopy
                                ? "is in a race with a bulk copy that nothing has waited for"
                                : "is not an initialised mbarrier"));
  }
  return cells;
}

std::byte SharedMemory::visible_value(const Cell& cell) const {
  return cell.copies_in_flight > 0 ? garbage_byte(offset_of(cell)) : cell.value;
}

void SharedMemory::require_after(Kind earlier, Cells cells, Threads threads, const char* action) const {
  EventSets::Set checked = EventSets::kEmpty;
  for (const Cell& cell : cells) {
    if (std::exchange(checked, cell.accesses[earlier]) == cell.accesses[earlier]) continue;
    if (const Event* event = sets_.find_unordered(checked, threads, ordering_)) {
      throw Error(fmt::format("race: {} byte {} of shared memory, which {} {} in {}, with no barrier between", action,
                              offset_of(cell), describe(event->threads, copies_.size()), kDone[earlier],
                              describe(*event->site)));
    }
  }
}

void SharedMemory::require_writable(Cells cells, Threads writers) const {
  require_after(Read, cells, writers, "writes");
  require_after(Add, cells, writers, "writes");
  for (const Cell& cell : cells) {
    if (cell.async_readers == 0) continue;
    throw Error(fmt::format("race: writes byte {} of shared memory while a wgmma or a bulk store is reading it",
                            offset_of(cell)));
  }
}

void SharedMemory::require_exclusive(Cells cells, int thread) const {
  require_writable(cells, Threads::one(thread));
  require_after(Write, cells, Threads::one(thread), "writes");
  for (const Cell& cell : cells) {
    if (cell.copies_in_flight == 0) continue;
    throw Error(fmt::format("race: writes byte {} of shared memory while a copy to it is in flight", offset_of(cell)));
  }
}

void SharedMemory::require_fenced(const Cell& cell, Kind kind, const Event& access, Threads later) const {
  for (int thread = access.threads.first; thread <= access.threads.last; ++thread) {
    const auto fence = std::ranges::upper_bound(proxy_fences_[thread], access.time);
    if (fence == proxy_fences_[thread].end() ||
        !ordering_.precedes({.time = *fence, .threads = Threads::one(thread)}, later)) {
      throw Error(fmt::format("thread {} {} byte {} of shared memory, and no fence.proxy.async and barrier followed",
                              thread, kDone[kind], offset_of(cell)));
    }
  }
}

void SharedMemory::record(Kind kind, Cells cells, const Event& event) {
  std::optional<EventSets::Set> before;
  EventSets::Set after = EventSets::kEmpty;
  for (Cell& cell : cells) {
    EventSets::Set& set = cell.accesses[kind];
    if (std::exchange(before, set) != set) after = sets_.with(set, event, ordering_);
    set = after;
  }
}

void SharedMemory::read(Threads readers, uint64_t address, std::span<std::byte> data, int alignment) {
  const Cells cells = cells_at(address, data.size(), alignment);
  require_after(Write, cells, readers, "reads");
  require_after(Add, cells, readers, "reads");
  record(Read, cells, ordering_.event(readers));
  std::ranges::transform(cells, data.begin(), [&](const Cell& cell) { return visible_value(cell); });
}

void SharedMemory::store(Threads writers, Cells cells, std::span<const std::byte> data) {
  require_writable(cells, writers);
  const Event event = ordering_.event(writers);
  for (size_t i = 0; i < cells.size(); ++i) {
    Cell& cell = cells[i];
    if (data[i] != cell.value) {
      require_after(Write, {&cell, 1}, writers, "gave another value to");
      if (cell.copies_in_flight > 0) require_exclusive({&cell, 1}, writers.first);
    }
    cell.value = data[i];
    cell.writers = writers;
    cell.written_at = event.time;
  }
  record(Write, cells, event);
}

void SharedMemory::write(Threads writers, uint64_t address, std::span<const std::byte> data, int alignment) {
  store(writers, cells_at(address, data.size(), alignment), data);
}

void SharedMemory::add(int thread, uint64_t address, uint32_t amount) {
  const Threads adder = Threads::one(thread);
  const Cells cells = cells_at(address, sizeof amount, sizeof amount);
  require_after(Read, cells, adder, "adds to");
  require_after(Write, cells, adder, "adds to");
  record(Add, cells, ordering_.event(adder));
  uint64_t carry = amount;
  for (Cell& cell : cells) {
    carry += std::to_integer<uint64_t>(cell.value);
    cell.value = static_cast<std::byte>(carry);
    carry >>= 8;
  }
}

void SharedMemory::start_copy(int thread, uint64_t address, std::span<const std::byte> data) {
  const Cells cells = cells_at(address, data.size(), static_cast<int>(data.size()));
  store(Threads::one(thread), cells, data);
  for (Cell& cell : cells) ++cell.copies_in_flight;
  copies_[thread].open.push_back(cells);
}

void SharedMemory::commit_copies(int thread) {
  copies_[thread].committed.push_back(std::exchange(copies_[thread].open, {}));
}

void SharedMemory::wait_for_copies(int thread, size_t pending) {
  for (auto& groups = copies_[thread].committed; groups.size() > pending; groups.pop_front()) {
    for (const Cells cells : groups.front()) {
      std::array<std::byte, kChunkBytes> data{};
      std::ranges::transform(cells, data.begin(), &Cell::value);
      store(Threads::one(thread), cells, data);
      for (Cell& cell : cells) --cell.copies_in_flight;
    }
  }
}

void SharedMemory::fence_proxy(int thread) {
  ordering_.tick();
  proxy_fences_[thread].push_back(ordering_.event({}).time);
}

std::vector<std::byte> SharedMemory::start_async_read(Threads readers, std::span<const uint32_t> chunks) {
  std::vector<std::byte> data(chunks.size() * kChunkBytes);
  auto next = data.begin();
  const Cell* fenced = nullptr;
  for (const uint32_t address : chunks) {
    const Cells cells = cells_at(address, kChunkBytes, kChunkBytes);
    require_after(Write, cells, readers, "reads");
    require_after(Add, cells, readers, "reads");
    for (Cell& cell : cells) {
      if (cell.written_at != 0 &&
          (!fenced || fenced->written_at != cell.written_at || fenced->writers != cell.writers)) {
        require_fenced(cell, Write, {.time = cell.written_at, .threads = cell.writers}, readers);
        fenced = &cell;
      }
      ++cell.async_readers;
      *next++ = visible_value(cell);
    }
  }
  return data;
}

void SharedMemory::finish_async_read(Threads readers, std::span<const uint32_t> chunks) {
  for (const uint32_t address : chunks) {
    const Cells cells = cells_at(address, kChunkBytes, kChunkBytes);
    record(Read, cells, ordering_.event(readers, true));
    for (Cell& cell : cells) --cell.async_readers;
  }
}

void SharedMemory::start_bulk_write(int thread, uint64_t address, std::span<const std::byte> data) {
  const Cells cells = cells_at(address, data.size(), kChunkBytes);
  require_exclusive(cells, thread);
  EventSets::Set checked = EventSets::kEmpty;
  for (const Cell& cell : cells) {
    if (std::exchange(checked, cell.accesses[Read]) == cell.accesses[Read]) continue;
    for (const Event& read : sets_.events(checked)) {
      // The joint ones are the ends of reads in the async proxy.
      if (!read.joint) require_fenced(cell, Read, read, Threads::one(thread));
    }
  }
  std::ranges::transform(data, cells.begin(),
                         [](std::byte value) { return Cell{.owner = Owner::BulkCopy, .value = value}; });
}

void SharedMemory::finish_bulk_write(int writer, uint64_t address, size_t size) {
  const Cells cells = cells_at(address, size, kChunkBytes, Owner::BulkCopy);
  record(Write, cells, ordering_.event(Threads::one(writer)));
  for (Cell& cell : cells) cell.owner = Owner::Threads;
}

void SharedMemory::claim_mbarrier(int thread, uint64_t address) {
  const Cells cells = cells_at(address, kMbarrierBytes, kMbarrierBytes);
  require_exclusive(cells, thread);
  for (Cell& cell : cells) cell = {.owner = Owner::Mbarrier, .value = garbage_byte(offset_of(cell))};
  record(Write, cells, ordering_.event(Threads::one(thread)));
}

void SharedMemory::use_mbarrier(int thread, uint64_t address) {
  const Cells cells = cells_at(address, kMbarrierBytes, kMbarrierBytes, Owner::Mbarrier);
  require_after(Write, cells, Threads::one(thread), "uses the mbarrier at");
  record(Read, cells, ordering_.event(Threads::one(thread)));
}

void SharedMemory::free_mbarrier(int thread, uint64_t address) {
  for (Cell& cell : cells_at(address, kMbarrierBytes, kMbarrierBytes, Owner::Mbarrier)) cell.owner = Owner::Threads;
  const Cells cells = cells_at(address, kMbarrierBytes, kMbarrierBytes);
  require_exclusive(cells, thread);
  record(Write, cells, ordering_.event(Threads::one(thread)));
}

}  // namespace tilescope::emulator
