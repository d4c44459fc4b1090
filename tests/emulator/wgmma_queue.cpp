#include "tests/emulator/wgmma_queue.h"

#include <fmt/core.h>

#include <algorithm>

#include "tests/emulator/emulator.h"

namespace tilescope::emulator {
namespace {

constexpr uint32_t kQuietNan = 0x7fc00000;
constexpr uint32_t kPayloads = 1 << 22;
constexpr uint32_t kSerials = kPayloads / WgmmaQueue::kMaxResults;
/// Results are kept for a while after their first use, as the same token may come again.
constexpr size_t kKeptResults = 16;

WarpRegister token(uint32_t payload) {
  WarpRegister lanes;
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) lanes[lane] = kQuietNan | (payload ^ lane * 0x9e3779b1) % kPayloads;
  return lanes;
}

}  // namespace

void WgmmaQueue::issue(std::span<WarpRegister> results, std::vector<uint32_t> chunks) {
  if (results_.size() >= kKeptResults) {
    const auto oldest = std::ranges::find_if(results_, &Results::claimed);
    if (oldest != results_.end()) results_.erase(oldest);
  }
  const uint32_t serial = issued_++ % kSerials;
  std::erase_if(results_, [&](const Results& old) { return old.serial == serial; });
  results_.push_back({serial, committed_, {results.begin(), results.end()}});
  reads_.push_back({committed_, std::move(chunks)});
  for (size_t i = 0; i < results.size(); ++i) results[i] = token(serial * kMaxResults + i);
}

void WgmmaQueue::wait(int64_t pending, SharedMemory& shared, Threads warp) {
  ended_ = std::max(ended_, committed_ - pending);
  for (; !reads_.empty() && reads_.front().group < ended_; reads_.pop_front()) {
    shared.finish_async_read(warp, reads_.front().chunks);
  }
}

void WgmmaQueue::resolve(WarpRegister& value, bool accumulating) {
  const uint32_t payload = value[0] % kPayloads;
  if (value != token(payload)) return;
  const auto results = std::ranges::find(results_, payload / kMaxResults, &Results::serial);
  if (results == results_.end()) throw Error("uses a wgmma's accumulator long after something else has taken it");
  if (!accumulating && results->group >= ended_) return;
  value = results->values.at(payload % kMaxResults);
  results->claimed = true;
}

void Warpgroups::check_agreement(int warp, const Site& site, const std::vector<uint64_t>& descriptors) {
  if (warp / kWarpsInGroup >= logs_.size()) throw Error("wgmma needs a whole warpgroup of four warps");
  std::vector<Issue>& log = logs_[warp / kWarpsInGroup];
  if (issued_[warp] == log.size()) log.push_back({&site, descriptors});
  const Issue& first = log[issued_[warp]++];
  if (first.site != &site) throw Error("divergent: another warp of the warpgroup issued " + describe(*first.site));
  if (first.descriptors != descriptors) throw Error("divergent: the warps of a warpgroup give different descriptors");
}

void Warpgroups::end_block() const {
  for (size_t warp = 0; warp < queues_.size(); ++warp) {
    if (!queues_[warp].is_idle()) throw Error(fmt::format("warp {} returns with a wgmma in flight", warp));
    if (issued_[warp] != issued_[warp - warp % kWarpsInGroup]) {
      throw Error(fmt::format("divergent: warp {} issued more or fewer wgmmas than the first of its warpgroup", warp));
    }
  }
}

}  // namespace tilescope::emulator
