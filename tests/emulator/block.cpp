#include "tests/emulator/block.h"

#include <fmt/core.h>

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <exception>
#include <utility>

namespace tilescope::emulator {
namespace {

namespace context = boost::context;

// Unoptimised code keeps every value on its stack. Untouched pages cost nothing.
constexpr size_t kStackBytes = size_t{4} << 20;

thread_local Block* running_block = nullptr;

std::string describe_stop(const Operation* operation) {
  return operation ? "waits in " + describe(operation->site) : "has returned";
}

}  // namespace

struct Block::Thread {
  context::fiber fiber;
  context::fiber scheduler;
  const Operation* operation = nullptr;  ///< Where it is; null once it has returned.
  Operands operands;
  std::exception_ptr fault;

  void yield() { scheduler = std::move(scheduler).resume(); }

  /// Runs the kernel once for each block, until the fiber is destroyed.
  [[noreturn]] void serve(const std::function<void()>& body) {
    for (;; yield()) {
      try {
        body();
        operation = nullptr;
      } catch (const std::exception&) {
        fault = std::current_exception();
      }
    }
  }
};

Block::Block(const Kernel& kernel, const Index& grid, TensorSet& tensors, std::function<void()> body)
    : grid_(grid),
      thread_count_(kernel.threads),
      iteration_limit_(kernel.iteration_limit),
      global_(tensors),
      shared_(kernel.shared_bytes, kernel.threads),
      body_(std::move(body)),
      threads_(kernel.threads) {
  for (Thread& thread : threads_) {
    thread.fiber = context::fiber(std::allocator_arg, context::protected_fixedsize_stack(kStackBytes),
                                  [this, &thread](context::fiber&& scheduler) -> context::fiber {
                                    thread.scheduler = std::move(scheduler);
                                    thread.serve(body_);
                                  });
  }
}

Block::~Block() = default;

void Block::execute(const Operation* operation, uint64_t* in, uint64_t* out) {
  Block& block = *running_block;
  Thread& thread = block.threads_[block.current_];
  uint64_t* word = in;
  for (const ValueType& type : operation->site.inputs) {
    if (type.bytes() < 8) *word &= (uint64_t{1} << (type.element == DType::Bool ? 1 : 8 * type.bytes())) - 1;
    ++word;
  }
  thread.operation = operation;
  thread.operands = {in, out};
  if (!operation->in_thread) return thread.yield();
  block.shared_.set_site(operation->site);
  operation->in_thread(block, thread.operands);
}

void Block::count_iteration() {
  if (++iterations_ > iteration_limit_) throw Error(fmt::format("endless: over {} iterations", iteration_limit_));
}

void Block::resume(int thread) {
  current_ = thread;
  Thread& state = threads_[thread];
  state.fiber = std::move(state.fiber).resume();
  if (state.fault) std::rethrow_exception(state.fault);
}

void Block::check_together(int first, int count) {
  const Operation* expected = threads_[first].operation;
  for (current_ = first; current_ < first + count; ++current_) {
    if (const Operation* found = threads_[current_].operation; found != expected) {
      throw Error(fmt::format("divergent: this thread {}, while thread {} {}", describe_stop(found), first,
                              describe_stop(expected)));
    }
  }
  current_ = first;
}

void Block::run_warp_to_barrier(int first) {
  for (;;) {
    WarpOperands operands;
    for (int lane = 0; lane < kWarpSize; ++lane) {
      resume(first + lane);
      operands[lane] = threads_[first + lane].operands;
    }
    check_together(first, kWarpSize);
    const Operation* operation = threads_[first].operation;
    if (!operation || !operation->in_warp) return;
    shared_.set_site(operation->site);
    operation->in_warp(*this, operands);
  }
}

void Block::run(const Index& index) {
  running_block = this;
  index_ = index;
  iterations_ = 0;
  shared_.reset();
  try {
    do {
      for (int first = 0; first < thread_count_; first += kWarpSize) run_warp_to_barrier(first);
      check_together(0, thread_count_);
      shared_.pass_block_barrier();
    } while (threads_[0].operation);
  } catch (const Error& error) {
    const Operation* operation = threads_[current_].operation;
    throw Error(fmt::format("{} (block {},{},{}, thread {}{})", error.what(), index[0], index[1], index[2], current_,
                            operation ? ", in " + describe(operation->site) : ""));
  }
}

}  // namespace tilescope::emulator
