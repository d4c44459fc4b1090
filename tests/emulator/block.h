#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tests/emulator/bulk_copies.h"
#include "tests/emulator/emulator.h"
#include "tests/emulator/operation.h"
#include "tests/emulator/wgmma_queue.h"

namespace tilescope::emulator {

/// The threads of a block, as fibers. A lane runs until it needs its warp, and a warp until it needs the block or an
/// mbarrier, so threads drift as far apart as the code lets them. One object runs all the blocks of a grid in turn.
class Block {
 public:
  using Index = std::array<int64_t, 3>;

  /// `body` runs the kernel for one thread.
  Block(const Kernel& kernel, const Index& grid, GlobalMemory& global, std::function<void()> body);
  ~Block();

  void run(const Index& index);

  /// What retargeted code calls at every site, from within `run`.
  static void execute(const Operation* operation, uint64_t* in, uint64_t* out);

  // For operations.

  /// The running thread; in an operation of a whole warp, its first lane.
  int thread() const { return current_; }
  int thread_count() const { return thread_count_; }
  const Index& index() const { return index_; }
  const Index& grid() const { return grid_; }
  GlobalMemory& global() { return global_; }
  Ordering& ordering() { return state_->ordering; }
  SharedMemory& shared() { return state_->shared; }
  Mbarriers& mbarriers() { return state_->mbarriers; }
  BulkCopies& bulk_copies() { return state_->bulk_copies; }
  Warpgroups& warpgroups() { return state_->warpgroups; }
  void count_iteration();

  // For operations of one thread. Others may run before these return.

  void perform(const Operation& operation, Operands operands);
  void wait_until(const std::function<bool()>& condition);

 private:
  struct Thread;
  /// What each block starts afresh.
  struct State {
    State(int threads, int shared_bytes, GlobalMemory& global);

    Ordering ordering;
    SharedMemory shared;
    Mbarriers mbarriers;
    BulkCopies bulk_copies;
    Warpgroups warpgroups;
  };

  void resume(int thread);
  bool advance_warp(int first);
  void run_to_barrier();
  void check_together(int first, int count);

  Index grid_;
  Index index_{};
  int thread_count_;
  int shared_bytes_;
  int64_t iteration_limit_;
  int64_t iterations_ = 0;
  GlobalMemory& global_;
  std::optional<State> state_;
  std::function<void()> body_;
  std::vector<Thread> threads_;
  int current_ = 0;
};

}  // namespace tilescope::emulator
