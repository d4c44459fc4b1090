#pragma once

#include <cstdint>
#include <vector>

#include "tests/emulator/operation.h"

namespace tilescope::emulator {

/// A range of a block's threads, both ends included. A number beyond the last thread stands for the bulk copies that
/// report to one mbarrier.
struct Threads {
  int16_t first = 0;
  int16_t last = 0;

  static Threads one(int thread) { return {static_cast<int16_t>(thread), static_cast<int16_t>(thread)}; }
  static Threads warp_of(int thread) {
    return {static_cast<int16_t>(thread & -kWarpSize), static_cast<int16_t>(thread | (kWarpSize - 1))};
  }
  bool operator==(const Threads&) const = default;
};

/// Something that threads did.
struct Event {
  const Site* site = nullptr;
  uint32_t time = 0;
  Threads threads;
  bool joint = false;  ///< They all saw one thing end, so to come after any of them is to come after it.
};

/// For each thread, the time before which its events are known to be over. Missing entries are zero.
using Clock = std::vector<uint32_t>;

/// Which events of a block happen before which, however its threads are scheduled.
class Ordering {
 public:
  explicit Ordering(int threads) : of_warps_(threads / kWarpSize), of_threads_(threads) {}

  /// Names the site that the following events come from, for messages.
  void set_site(const Site& site) { site_ = &site; }
  Event event(Threads threads, bool joint = false) const { return {site_, now_, threads, joint}; }
  /// Gives later events a later time.
  void tick() { ++now_; }

  void pass_block_barrier() { block_barrier_ = ++now_; }
  void pass_warp_barrier(int warp);
  /// Adds to `clock` all that `thread` has done or comes after.
  void release(int thread, Clock& clock);
  void acquire(int thread, const Clock& clock);

  /// Whether `earlier` happens before what each of `threads` does now.
  bool precedes(const Event& earlier, Threads threads) const;
  /// Whether it happens before all that acquires `clock`.
  bool precedes(const Event& earlier, const Clock& clock) const;

 private:
  // A thread knows what its warp knew at their last barrier, and what it has acquired since.
  std::vector<Clock> of_warps_;
  std::vector<Clock> of_threads_;
  uint32_t now_ = 1;
  uint32_t block_barrier_ = 1;
  const Site* site_ = nullptr;
};

/// Sets of events that share their tails, so that every byte of shared memory can have some.
class EventSets {
 public:
  using Set = uint32_t;
  static constexpr Set kEmpty = 0;

  /// Empties every set: a barrier of the block comes after all their events.
  void clear();
  /// `set` and `event`, perhaps without events that come before that one.
  Set with(Set set, const Event& event, const Ordering& ordering);
  std::vector<Event> events(Set set) const;
  /// An event of `set` that does not come before `threads`, or null.
  const Event* find_unordered(Set set, Threads threads, const Ordering& ordering) const;

 private:
  struct Node {
    Event event;
    Set rest;
  };

  const Node* node(Set set) const { return set < first_ ? nullptr : &nodes_[set - first_]; }

  std::vector<Node> nodes_;
  Set first_ = 1;
};

}  // namespace tilescope::emulator
