#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tests/emulator/emulator.h"
#include "tests/emulator/memory.h"
#include "tests/emulator/operation.h"

namespace tilescope::emulator {

/// The threads of a block, as fibers. A lane runs until it needs its warp, and a warp until it needs the block, so
/// threads drift as far apart as the code lets them. One object runs all the blocks of a grid in turn.
class Block {
 public:
  using Index = std::array<int64_t, 3>;

  /// `body` runs the kernel for one thread.
  Block(const Kernel& kernel, const Index& grid, TensorSet& tensors, std::function<void()> body);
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
  SharedMemory& shared() { return shared_; }
  void count_iteration();

 private:
  struct Thread;

  void resume(int thread);
  void run_warp_to_barrier(int first);
  void check_together(int first, int count);

  Index grid_;
  Index index_{};
  int thread_count_;
  int64_t iteration_limit_;
  int64_t iterations_ = 0;
  GlobalMemory global_;
  SharedMemory shared_;
  std::function<void()> body_;
  std::vector<Thread> threads_;
  int current_ = 0;
};

}  // namespace tilescope::emulator
