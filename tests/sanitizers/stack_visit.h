#pragma once

#include <cstddef>

#if __has_feature(address_sanitizer)
#include <sanitizer/common_interface_defs.h>
#endif

namespace tilescope {

/// While it lives, AddressSanitizer knows that this thread may be on a fiber's stack. An exception there would
/// otherwise leave the guard zones of the frames that it unwinds.
class StackVisit {
 public:
  StackVisit(const StackVisit&) = delete;
  StackVisit& operator=(const StackVisit&) = delete;

#if __has_feature(address_sanitizer)
  /// In the middle of a switch, it accepts both stacks.
  StackVisit(const void* top, size_t size) {
    __sanitizer_start_switch_fiber(&frames_, static_cast<const char*>(top) - size, size);
  }

  [[clang::no_sanitize("address")]] ~StackVisit() {
    const void* own_bottom = nullptr;
    size_t own_size = 0;
    __sanitizer_finish_switch_fiber(nullptr, &own_bottom, &own_size);
    __sanitizer_start_switch_fiber(nullptr, own_bottom, own_size);
    __sanitizer_finish_switch_fiber(frames_, nullptr, nullptr);
  }

 private:
  void* frames_ = nullptr;
#else
  StackVisit(const void* /*top*/, size_t /*size*/) {}
#endif
};

}  // namespace tilescope
