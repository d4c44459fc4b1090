#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "tests/emulator/shared_memory.h"

namespace tilescope::emulator {

/// A block's mbarriers, by their shared addresses, and the bulk copies that report to them. Faults throw Error.
class Mbarriers {
 public:
  Mbarriers(int threads, Ordering& ordering, SharedMemory& shared)
      : threads_(threads), ordering_(ordering), shared_(shared) {}

  void initialise(int thread, uint32_t address, uint64_t count);
  void invalidate(int thread, uint32_t address);
  /// The phase then waits for `bytes` more.
  void arrive(int thread, uint32_t address, uint64_t bytes);
  /// The bytes count at once, but `data` lands only at the first wait for the phase. `map` is for `is_using`.
  void start_copy(int thread, uint32_t address, uint32_t destination, std::span<const std::byte> data, uint64_t map);

  // A wait has three steps, so that the thread can yield between them.
  void start_wait(int thread, uint32_t address, uint64_t parity);
  bool is_complete(uint32_t address, uint64_t parity) const { return barriers_.at(address).parity != parity; }
  void finish_wait(int thread, uint32_t address);

  /// Whether a copy through this tensor map is in flight.
  bool is_using(uint64_t map) const;
  void end_block() const;

 private:
  struct Copy {
    uint32_t destination;
    size_t size;
    uint64_t map;
  };
  struct Phase {
    Clock clock;
    std::vector<Copy> copies;
  };
  struct Barrier {
    int copier = 0;  ///< The thread that its copies count as.
    int64_t count = 0;
    int64_t missing_arrivals = 0;
    int64_t missing_bytes = 0;
    uint64_t parity = 0;  ///< Of `current`.
    Phase current;
    Phase previous;
    bool awaited = true;       ///< Whether a wait has seen `previous` complete.
    std::vector<Event> waits;  ///< For `previous`, by the first lanes of warps.
  };

  Barrier& use(int thread, uint32_t address);
  void contribute(int thread, Barrier& barrier, int arrivals, int64_t bytes);
  static void require_no_copies(const Barrier& barrier, const char* action);

  int threads_;
  Ordering& ordering_;
  SharedMemory& shared_;
  std::map<uint32_t, Barrier> barriers_;  ///< Those no longer valid keep their `copier`.
};

}  // namespace tilescope::emulator
