#pragma once

#include <cstdint>
#include <functional>

namespace tilescope {

/// How many threads are worth starting.
int64_t usable_cores();

/// Calls `work(first, size)` on pieces of [0, count), none longer than `piece`, from all cores and in no fixed order.
/// The first exception stops the rest and is thrown again here.
void for_each_piece(int64_t count, int64_t piece, const std::function<void(int64_t first, int64_t size)>& work);

}  // namespace tilescope
