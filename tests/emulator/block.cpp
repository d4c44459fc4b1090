#include "tests/emulator/block.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <exception>
#include <utility>

#include "tests/sanitizers/stack_visit.h"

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
  context::stack_context stack;
  context::fiber fiber;
  context::fiber scheduler;
  const Operation* operation = nullptr;  ///< Where it is; null once it has returned.
  Operands operands;
  std::exception_ptr fault;
  bool needs_others = false;                       ///< It has returned, or is at an operation of its warp or block.
  const std::function<bool()>* awaited = nullptr;  ///< What else it has stopped for.

  bool can_run() const { return !needs_others && (!awaited || (*awaited)()); }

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

Block::State::State(int threads, int shared_bytes, GlobalMemory& global)
    : ordering(threads),
      shared(shared_bytes, threads, ordering),
      mbarriers(threads, ordering, shared),
      bulk_copies(threads, ordering, global, shared, mbarriers),
      warpgroups(threads) {}

Block::Block(const Kernel& kernel, const Index& grid, GlobalMemory& global, std::function<void()> body)
    : grid_(grid),
      thread_count_(kernel.threads),
      shared_bytes_(kernel.shared_bytes),
      iteration_limit_(kernel.iteration_limit),
      global_(global),
      body_(std::move(body)),
      threads_(kernel.threads) {
  for (Thread& thread : threads_) {
    context::protected_fixedsize_stack allocator(kStackBytes);
    thread.stack = allocator.allocate();
    const context::preallocated place(thread.stack.sp, thread.stack.size, thread.stack);
    const StackVisit visit(thread.stack.sp, thread.stack.size);
    thread.fiber = context::fiber(std::allocator_arg, place, allocator,
                                  [this, &thread](context::fiber&& scheduler) -> context::fiber {
                                    thread.scheduler = std::move(scheduler);
                                    thread.serve(body_);
                                  });
  }
}

Block::~Block() {
  for (Thread& thread : threads_) {
    const StackVisit visit(thread.stack.sp, thread.stack.size);
    thread.fiber = {};
  }
}

void Block::execute(const Operation* operation, uint64_t* in, uint64_t* out) {
  uint64_t* word = in;
  for (const ValueType& type : operation->site.inputs) {
    if (type.bytes() < 8) *word &= (uint64_t{1} << (type.element == DType::Bool ? 1 : 8 * type.bytes())) - 1;
    ++word;
  }
  running_block->perform(*operation, {in, out});
}

void Block::perform(const Operation& operation, Operands operands) {
  Thread& thread = threads_[current_];
  thread.operation = &operation;
  thread.operands = operands;
  if (!operation.in_thread) return thread.yield();
  ordering().set_site(operation.site);
  operation.in_thread(*this, operands);
}

void Block::wait_until(const std::function<bool()>& condition) {
  if (condition()) return;
  Thread& thread = threads_[current_];
  thread.awaited = &condition;
  thread.yield();
  thread.awaited = nullptr;
  ordering().set_site(thread.operation->site);
}

void Block::count_iteration() {
  if (++iterations_ > iteration_limit_) throw Error(fmt::format("endless: over {} iterations", iteration_limit_));
}

void Block::resume(int thread) {
  current_ = thread;
  Thread& state = threads_[thread];
  {
    const StackVisit visit(state.stack.sp, state.stack.size);
    state.fiber = std::move(state.fiber).resume();
  }
  if (state.fault) std::rethrow_exception(state.fault);
  state.needs_others = !state.awaited;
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

/// Runs each lane that can run, and then the warp's operation if all have reached one. Returns whether any ran.
bool Block::advance_warp(int first) {
  const std::span lanes = std::span(threads_).subspan(first, kWarpSize);
  bool ran = false;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    if (!lanes[lane].can_run()) continue;
    resume(first + lane);
    ran = true;
  }
  if (!ran || !std::ranges::all_of(lanes, &Thread::needs_others)) return ran;
  check_together(first, kWarpSize);
  if (const Operation* operation = lanes[0].operation; operation && operation->in_warp) {
    WarpOperands operands;
    std::ranges::transform(lanes, operands.begin(), &Thread::operands);
    ordering().set_site(operation->site);
    operation->in_warp(*this, operands);
    for (Thread& lane : lanes) lane.needs_others = false;
  }
  return true;
}

void Block::run_to_barrier() {
  for (Thread& thread : threads_) thread.needs_others = false;
  for (bool ran = true; std::exchange(ran, false);) {
    for (int first = 0; first < thread_count_; first += kWarpSize) {
      while (advance_warp(first)) ran = true;
    }
  }
  if (const auto stuck = std::ranges::find(threads_, false, &Thread::needs_others); stuck != threads_.end()) {
    current_ = static_cast<int>(stuck - threads_.begin());
    throw Error("deadlock: no thread can complete the phase that this one waits for");
  }
  check_together(0, thread_count_);
}

void Block::run(const Index& index) {
  running_block = this;
  index_ = index;
  iterations_ = 0;
  state_.emplace(thread_count_, shared_bytes_, global_);
  try {
    do {
      run_to_barrier();
      ordering().pass_block_barrier();
      shared().forget_accesses();
    } while (threads_[0].operation);
    warpgroups().end_block();
    mbarriers().end_block();
    bulk_copies().end_block();
  } catch (const Error& error) {
    const Operation* operation = threads_[current_].operation;
    throw Error(fmt::format("{} (block {},{},{}, thread {}{})", error.what(), index[0], index[1], index[2], current_,
                            operation ? ", in " + describe(operation->site) : ""));
  }
}

}  // namespace tilescope::emulator
