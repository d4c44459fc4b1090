#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "tests/emulator/ordering.h"

namespace tilescope::emulator {

/// The unit in which wgmma and bulk copies address shared memory.
constexpr int kChunkBytes = 16;

/// Where a chunk lies in rows of `span` bytes (32, 64 or 128; 0 for no swizzle): bits from 7 up flip bits from 4 up.
constexpr uint32_t swizzled(uint32_t address, int span) {
  return span == 0 ? address : address ^ (address >> 3 & (span - kChunkBytes));
}

/// One block's shared memory, which starts as garbage. It remembers who read and wrote each byte, and reports two
/// accesses that nothing orders, unless both read or both write the same value. Faults throw Error.
class SharedMemory {
 public:
  static constexpr uint32_t kBase = 1024;

  SharedMemory(int bytes, int threads, Ordering& ordering);

  /// To be called at a barrier of the block.
  void forget_accesses() { sets_.clear(); }

  void read(Threads readers, uint64_t address, std::span<std::byte> data, int alignment);
  void write(Threads writers, uint64_t address, std::span<const std::byte> data, int alignment);
  /// Atomic, so it races with reads and writes but not with others of its kind.
  void add(int thread, uint64_t address, uint32_t amount);

  /// The destination holds garbage until the wait that covers the copy, which counts as the write.
  void start_copy(int thread, uint64_t address, std::span<const std::byte> data);
  void commit_copies(int thread);
  /// Lands all of a thread's committed groups but the newest `pending`.
  void wait_for_copies(int thread, size_t pending);

  // The async proxy, through which wgmma and bulk copies go.

  /// Puts the thread's accesses so far before those that go through it.
  void fence_proxy(int thread);
  /// Nothing may write the chunks at these addresses until the read is finished.
  std::vector<std::byte> start_async_read(Threads readers, std::span<const uint32_t> chunks);
  void finish_async_read(Threads readers, std::span<const uint32_t> chunks);
  /// Nothing may touch the bytes until the write is finished.
  void start_bulk_write(int thread, uint64_t address, std::span<const std::byte> data);
  void finish_bulk_write(int writer, uint64_t address, size_t size);

  // The eight bytes of an mbarrier, which no other access may touch while it is valid.

  void claim_mbarrier(int thread, uint64_t address);
  void use_mbarrier(int thread, uint64_t address);
  void free_mbarrier(int thread, uint64_t address);

 private:
  enum Kind : uint8_t { Read, Write, Add };
  enum class Owner : uint8_t { Threads, Mbarrier, BulkCopy };
  struct Cell {
    std::array<EventSets::Set, 3> accesses{};  ///< By Kind.
    uint32_t written_at = 0;                   ///< 0 unless the value came from threads, and so needs a proxy fence.
    Threads writers;
    int16_t copies_in_flight = 0;  ///< While there are any, `value` is what they bring.
    int16_t async_readers = 0;
    Owner owner = Owner::Threads;
    std::byte value{};
  };
  using Cells = std::span<Cell>;
  struct ThreadCopies {
    std::vector<Cells> open;
    std::deque<std::vector<Cells>> committed;
  };

  Cells cells_at(uint64_t address, size_t size, int alignment, Owner owner = Owner::Threads);
  size_t offset_of(const Cell& cell) const { return &cell - cells_.data(); }
  std::byte visible_value(const Cell& cell) const;
  void require_after(Kind earlier, Cells cells, Threads threads, const char* action) const;
  void require_writable(Cells cells, Threads writers) const;
  void require_exclusive(Cells cells, int thread) const;
  void require_fenced(const Cell& cell, Kind kind, const Event& access, Threads later) const;
  void record(Kind kind, Cells cells, const Event& event);
  void store(Threads writers, Cells cells, std::span<const std::byte> data);

  Ordering& ordering_;
  std::vector<Cell> cells_;
  EventSets sets_;
  std::vector<ThreadCopies> copies_;
  std::vector<std::vector<uint32_t>> proxy_fences_;  ///< The times of each thread's.
};

}  // namespace tilescope::emulator
