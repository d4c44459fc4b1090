#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "core/tensor.h"
#include "tests/emulator/operation.h"

/// The device's memories. The kernel sees made-up addresses, so no access escapes the checks. Faults throw Error.
namespace tilescope::emulator {

/// Four bytes that spoil a result whatever their type: NaN, or a huge number of either sign.
uint32_t garbage_word(uint64_t seed);

class GlobalMemory {
 public:
  explicit GlobalMemory(TensorSet& tensors) : tensors_(tensors) {}

  /// Where the kernel sees the first element.
  static uint64_t address_of(const Tensor& tensor);

  std::byte* at(uint64_t address, size_t size, int alignment);

 private:
  TensorSet& tensors_;
};

/// A range of a block's threads, both ends included.
struct Threads {
  int16_t first = 0;
  int16_t last = 0;

  static Threads one(int thread) { return {static_cast<int16_t>(thread), static_cast<int16_t>(thread)}; }
  static Threads warp_of(int thread) {
    return {static_cast<int16_t>(thread & -kWarpSize), static_cast<int16_t>(thread | (kWarpSize - 1))};
  }
  bool operator==(const Threads&) const = default;
};

/// One block's shared memory. It remembers who last read and wrote each byte, and reports two accesses by different
/// threads with no barrier between them, unless both read or both write the same value.
class SharedMemory {
 public:
  static constexpr uint32_t kBase = 1024;

  SharedMemory(int bytes, int threads) : cells_(bytes), warp_barriers_(threads / kWarpSize), copies_(threads) {}

  /// Starts a block: every byte is garbage.
  void reset();
  /// Names the site that the following accesses come from, for messages.
  void set_site(const Site& site) { site_ = &site; }

  void pass_block_barrier() { block_barrier_ = ++now_; }
  void pass_warp_barrier(int warp) { warp_barriers_[warp] = ++now_; }

  void read(Threads readers, uint64_t address, std::span<std::byte> data, int alignment);
  void write(int thread, uint64_t address, std::span<const std::byte> data, int alignment);
  /// Atomic, so it races with reads and writes but not with others of its kind.
  void add(int thread, uint64_t address, uint32_t amount);

  /// The destination holds garbage until the wait that covers the copy, which counts as the write.
  void start_copy(int thread, uint64_t address, std::span<const std::byte> data);
  void commit_copies(int thread);
  /// Lands all of a thread's committed groups but the newest `pending`.
  void wait_for_copies(int thread, size_t pending);

 private:
  struct Access {
    const Site* site = nullptr;
    uint64_t time = 0;
    Threads threads;  ///< Covers all the accesses that nothing has ordered yet.
  };
  struct Cell {
    Access read;
    Access write;
    Access add;
    std::byte value{};
    int copies_in_flight = 0;  ///< While there are any, `value` is what they bring.
  };
  struct Copy {
    size_t offset = 0;
    size_t size = 0;
  };
  struct ThreadCopies {
    std::vector<Copy> open;
    std::deque<std::vector<Copy>> committed;
  };

  size_t offset_of(uint64_t address, size_t size, int alignment) const;
  bool is_ordered(const Access& earlier, Threads threads) const;
  void record(Access& access, Threads threads) const;
  void write_byte(int thread, size_t offset, std::byte value);
  [[noreturn]] static void report_race(size_t offset, const char* now, const char* before, const Access& earlier);

  std::vector<Cell> cells_;
  uint64_t now_ = 1;
  uint64_t block_barrier_ = 1;
  std::vector<uint64_t> warp_barriers_;
  std::vector<ThreadCopies> copies_;
  const Site* site_ = nullptr;
};

/// "the store at file.py:12".
std::string describe(const Site& site);

}  // namespace tilescope::emulator
