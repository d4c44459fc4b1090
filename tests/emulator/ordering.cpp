#include "tests/emulator/ordering.h"

#include <algorithm>

namespace tilescope::emulator {
namespace {

void merge(Clock& into, const Clock& from) {
  if (into.size() < from.size()) into.resize(from.size());
  for (size_t i = 0; i < from.size(); ++i) into[i] = std::max(into[i], from[i]);
}

void advance(Clock& clock, Threads threads, uint32_t time) {
  if (clock.size() <= threads.last) clock.resize(threads.last + 1);
  std::fill(clock.begin() + threads.first, clock.begin() + threads.last + 1, time);
}

bool covers(const Clock& clock, int thread, uint32_t time) { return thread < clock.size() && time < clock[thread]; }

template <class Known>
bool is_over(const Event& event, Known known) {
  for (int thread = event.threads.first; thread <= event.threads.last; ++thread) {
    if (known(thread) == event.joint) return event.joint;
  }
  return !event.joint;
}

}  // namespace

void Ordering::pass_warp_barrier(int warp) {
  const Threads lanes = Threads::warp_of(warp * kWarpSize);
  for (int thread = lanes.first; thread <= lanes.last; ++thread) {
    merge(of_warps_[warp], of_threads_[thread]);
    of_threads_[thread].clear();
  }
  advance(of_warps_[warp], lanes, ++now_);
}

void Ordering::release(int thread, Clock& clock) {
  if (thread < of_threads_.size()) {
    merge(clock, of_warps_[thread / kWarpSize]);
    merge(clock, of_threads_[thread]);
  }
  advance(clock, Threads::one(thread), ++now_);
}

void Ordering::acquire(int thread, const Clock& clock) { merge(of_threads_[thread], clock); }

bool Ordering::precedes(const Event& earlier, const Clock& clock) const {
  return earlier.time < block_barrier_ ||
         is_over(earlier, [&](int thread) { return covers(clock, thread, earlier.time); });
}

bool Ordering::precedes(const Event& earlier, Threads threads) const {
  const Clock& of_warp = of_warps_[threads.first / kWarpSize];
  if (precedes(earlier, of_warp)) return true;
  for (int later = threads.first; later <= threads.last; ++later) {
    const auto known = [&](int thread) {
      return thread == later || covers(of_warp, thread, earlier.time) ||
             covers(of_threads_[later], thread, earlier.time);
    };
    if (!is_over(earlier, known)) return false;
  }
  return true;
}

void EventSets::clear() {
  first_ += nodes_.size();
  nodes_.clear();
}

EventSets::Set EventSets::with(Set set, const Event& event, const Ordering& ordering) {
  Node added{event, set};
  Threads& threads = added.event.threads;
  for (const Node* head = node(set); head; head = node(added.rest)) {
    const Threads others = head->event.threads;
    const bool adjoins = head->event.time == event.time && !head->event.joint && !event.joint &&
                         others.first <= threads.last + 1 && threads.first <= others.last + 1;
    if (adjoins) {
      threads = {std::min(threads.first, others.first), std::max(threads.last, others.last)};
      if (threads == others) return added.rest;
    } else if (!ordering.precedes(head->event, event.threads)) {
      break;
    }
    added.rest = head->rest;
  }
  nodes_.push_back(added);
  return first_ + nodes_.size() - 1;
}

std::vector<Event> EventSets::events(Set set) const {
  std::vector<Event> all;
  for (const Node* head = node(set); head; head = node(head->rest)) all.push_back(head->event);
  return all;
}

const Event* EventSets::find_unordered(Set set, Threads threads, const Ordering& ordering) const {
  for (const Node* head = node(set); head; head = node(head->rest)) {
    if (!ordering.precedes(head->event, threads)) return &head->event;
  }
  return nullptr;
}

}  // namespace tilescope::emulator
