#include "core/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

namespace tilescope {

int64_t usable_cores() {
  constexpr int kEnoughToSaturateMemory = 16;
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 1;
  return std::min(CPU_COUNT(&allowed), kEnoughToSaturateMemory);
}

void for_each_piece(int64_t count, int64_t piece, const std::function<void(int64_t first, int64_t size)>& work) {
  std::atomic<int64_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto take_pieces = [&] {
    try {
      for (int64_t first = next.fetch_add(piece); first < count && !failed; first = next.fetch_add(piece)) {
        work(first, std::min(piece, count - first));
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  {
    constexpr int64_t kPiecesWorthAThread = 4;
    const int64_t threads = std::min(usable_cores(), count / piece / kPiecesWorthAThread);
    std::vector<std::jthread> others;
    for (int64_t i = 1; i < threads; ++i) others.emplace_back(take_pieces);
    take_pieces();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace tilescope
