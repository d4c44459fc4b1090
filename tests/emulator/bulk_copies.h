#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <span>
#include <vector>

#include "tests/emulator/global_memory.h"
#include "tests/emulator/mbarriers.h"
#include "tests/emulator/tensor_map.h"

namespace tilescope::emulator {

/// A block's copies of boxes between global and shared memory (TMA), and the tensor maps that it has made for them.
/// Faults throw Error.
class BulkCopies {
 public:
  using Corner = std::span<const int32_t>;

  BulkCopies(int threads, Ordering& ordering, GlobalMemory& global, SharedMemory& shared, Mbarriers& mbarriers)
      : ordering_(ordering), global_(global), shared_(shared), mbarriers_(mbarriers), groups_(threads) {}

  /// Copies a tensor map from shared memory to the global address `map`.
  void publish_map(Threads warp, uint64_t map, uint32_t source);
  void acquire_map(int thread, uint64_t map);

  void load(int thread, uint32_t destination, uint64_t map, Corner corner, uint32_t mbarrier);
  /// Global memory changes only at a wait for more than the reading, or else when the block ends.
  void store(int thread, uint64_t map, Corner corner, uint32_t source);
  void commit(int thread) { ++groups_[thread]; }
  /// Waits for all of a thread's committed groups but the newest `pending`.
  void wait(int thread, int64_t pending, bool only_reading);

  void end_block();

 private:
  struct Published {
    Event release;
    std::vector<Event> acquires;
  };
  struct Piece {
    std::byte* target;
    size_t offset;
    size_t size;
  };
  struct Store {
    int thread;
    int64_t group;
    uint64_t map;
    std::vector<uint32_t> chunks;  ///< Empty once they have been read.
    std::vector<std::byte> data;
    std::vector<Piece> pieces;

    void land() const;
  };

  EncodedMap checked_map(int thread, uint64_t map, Corner corner, uint32_t shared);

  Ordering& ordering_;
  GlobalMemory& global_;
  SharedMemory& shared_;
  Mbarriers& mbarriers_;
  std::map<uint64_t, Published> maps_;
  std::vector<int64_t> groups_;  ///< How many each thread has committed.
  std::list<Store> stores_;
};

}  // namespace tilescope::emulator
