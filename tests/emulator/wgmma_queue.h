#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "tests/emulator/shared_memory.h"

namespace tilescope::emulator {

constexpr int kWarpsInGroup = 4;

/// A register in each lane of a warp.
using WarpRegister = std::array<uint32_t, kWarpSize>;

/// The wgmma operations that one warp has issued.
///
/// The kernel holds a token in place of each result, until a wait that covers it gives the value. A token is NaN, or a
/// huge integer. It differs from lane to lane and counts only if it is right in all, so no data can pass for one.
class WgmmaQueue {
 public:
  static constexpr size_t kMaxResults = 512;

  /// Replaces `results` by tokens. `chunks` are those that the operations have started to read.
  void issue(std::span<WarpRegister> results, std::vector<uint32_t> chunks);
  void commit() { ++committed_; }
  /// Ends all committed groups but the newest `pending`.
  void wait(int64_t pending, SharedMemory& shared, Threads warp);

  /// If `value` is a token, replaces it by its result; but by one that is in flight only for `accumulating`.
  void resolve(WarpRegister& value, bool accumulating);

  bool is_idle() const { return reads_.empty(); }

 private:
  struct Results {
    uint32_t serial;
    int64_t group;
    std::vector<WarpRegister> values;
    bool claimed = false;
  };
  struct Reads {
    int64_t group;
    std::vector<uint32_t> chunks;
  };

  std::deque<Results> results_;
  std::deque<Reads> reads_;
  uint32_t issued_ = 0;
  int64_t committed_ = 0;
  int64_t ended_ = 0;
};

/// The queues of a block. Each warp works on its own, but those of a warpgroup must issue the same operations.
class Warpgroups {
 public:
  explicit Warpgroups(int threads)
      : queues_(threads / kWarpSize), issued_(queues_.size()), logs_(queues_.size() / kWarpsInGroup) {}

  WgmmaQueue& queue(int warp) { return queues_[warp]; }
  /// Throws Error unless the other warps of the group issued the same at this point.
  void check_agreement(int warp, const Site& site, const std::vector<uint64_t>& descriptors);
  void end_block() const;

 private:
  struct Issue {
    const Site* site;
    std::vector<uint64_t> descriptors;
  };

  std::vector<WgmmaQueue> queues_;
  std::vector<size_t> issued_;
  std::vector<std::vector<Issue>> logs_;
};

}  // namespace tilescope::emulator
