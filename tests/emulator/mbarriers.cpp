#include "tests/emulator/mbarriers.h"

#include <fmt/core.h>

#include <algorithm>

#include "tests/emulator/emulator.h"

namespace tilescope::emulator {
namespace {

constexpr int64_t kMaxCount = (1 << 20) - 1;

}  // namespace

void Mbarriers::initialise(int thread, uint32_t address, uint64_t count) {
  if (count < 1 || count > kMaxCount) throw Error(fmt::format("an mbarrier cannot count {} arrivals", count));
  shared_.claim_mbarrier(thread, address);
  const Barrier unused{.copier = threads_ + static_cast<int>(barriers_.size())};
  Barrier& barrier = barriers_.try_emplace(address, unused).first->second;
  barrier = {.copier = barrier.copier};
  barrier.count = barrier.missing_arrivals = static_cast<int64_t>(count);
}

void Mbarriers::invalidate(int thread, uint32_t address) {
  shared_.free_mbarrier(thread, address);
  require_no_copies(barriers_.at(address), "invalidates an mbarrier");
}

Mbarriers::Barrier& Mbarriers::use(int thread, uint32_t address) {
  shared_.use_mbarrier(thread, address);
  return barriers_.at(address);
}

void Mbarriers::contribute(int thread, Barrier& barrier, int arrivals, int64_t bytes) {
  if (!barrier.awaited) throw Error("starts a phase of an mbarrier before any wait has seen the previous one complete");
  barrier.missing_arrivals -= arrivals;
  barrier.missing_bytes -= bytes;
  if (barrier.missing_arrivals < 0) throw Error("more arrivals than the mbarrier counts");
  if (std::abs(barrier.missing_bytes) > kMaxCount) throw Error("more bytes than an mbarrier can count");
  ordering_.release(thread, barrier.current.clock);
  if (barrier.missing_arrivals != 0 || barrier.missing_bytes != 0) return;

  // A wait that came this late would take the next phase for its own.
  for (const Event& wait : barrier.waits) {
    if (ordering_.precedes(wait, barrier.current.clock)) continue;
    throw Error(fmt::format("race: completes a phase of an mbarrier, so thread {} may miss the previous one in {}",
                            wait.threads.first, describe(*wait.site)));
  }
  barrier.waits.clear();
  barrier.previous = barrier.current;
  barrier.current.copies.clear();
  barrier.missing_arrivals = barrier.count;
  barrier.parity ^= 1;
  barrier.awaited = false;
}

void Mbarriers::arrive(int thread, uint32_t address, uint64_t bytes) {
  contribute(thread, use(thread, address), 1, -static_cast<int64_t>(bytes));
}

void Mbarriers::start_copy(int thread, uint32_t address, uint32_t destination, std::span<const std::byte> data,
                           uint64_t map) {
  Barrier& barrier = use(thread, address);
  shared_.start_bulk_write(thread, destination, data);
  barrier.current.copies.push_back({destination, data.size(), map});
  contribute(thread, barrier, 0, std::ssize(data));
}

void Mbarriers::start_wait(int thread, uint32_t address, uint64_t parity) {
  if (parity > 1) throw Error(fmt::format("a parity is 0 or 1, not {}", parity));
  use(thread, address);
}

void Mbarriers::finish_wait(int thread, uint32_t address) {
  Barrier& barrier = use(thread, address);
  if (!barrier.awaited) {
    for (const Copy& copy : barrier.previous.copies) {
      shared_.finish_bulk_write(barrier.copier, copy.destination, copy.size);
    }
    barrier.previous.copies.clear();
    ordering_.release(barrier.copier, barrier.previous.clock);
    barrier.awaited = true;
  }
  ordering_.acquire(thread, barrier.previous.clock);
  if (thread % kWarpSize == 0) barrier.waits.push_back(ordering_.event(Threads::one(thread)));
}

bool Mbarriers::is_using(uint64_t map) const {
  const auto uses = [&](const Phase& phase) { return std::ranges::count(phase.copies, map, &Copy::map) > 0; };
  return std::ranges::any_of(
      barriers_, [&](const auto& entry) { return uses(entry.second.current) || uses(entry.second.previous); });
}

void Mbarriers::require_no_copies(const Barrier& barrier, const char* action) {
  if (barrier.current.copies.empty() && barrier.previous.copies.empty()) return;
  throw Error(fmt::format("{} with a bulk copy that nothing has waited for", action));
}

void Mbarriers::end_block() const {
  for (const auto& [address, barrier] : barriers_) require_no_copies(barrier, "the block ends");
}

}  // namespace tilescope::emulator
