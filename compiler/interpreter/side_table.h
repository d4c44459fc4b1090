#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "core/tensor.h"

namespace tilescope::interpreter {

/// An entry for each element of a storage, all zero at first. It is made when first needed, by any thread, and is as
/// sparse as the storage.
template <typename Entry>
class SideTable {
 public:
  /// Null until it is made.
  Entry* get() const { return entries_.load(std::memory_order_acquire); }

  /// An element has 2^shift bytes.
  Entry* make(const Storage& storage, int shift) {
    if (Entry* entries = get()) return entries;
    std::call_once(made_, [&] {
      const size_t size = ((storage.size() >> shift) + 1) * sizeof(Entry);
      table_.emplace(size, std::vector<ByteRange>(storage.used().size() == 1 ? 1 : 0, {0, size}));
      entries_.store(reinterpret_cast<Entry*>(table_->data()), std::memory_order_release);
    });
    return get();
  }

 private:
  std::once_flag made_;
  std::optional<Storage> table_;
  std::atomic<Entry*> entries_ = nullptr;
};

}  // namespace tilescope::interpreter
