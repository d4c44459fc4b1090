#include "core/superseded.h"

#include <atomic>

namespace tilescope {
namespace {

std::atomic<bool> superseded = false;

}  // namespace

void set_superseded(bool now) { superseded = now; }

bool is_superseded() { return superseded; }

void stop_if_superseded() {
  if (superseded) throw Superseded();
}

}  // namespace tilescope
