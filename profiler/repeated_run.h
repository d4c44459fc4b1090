#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "profiler/poisoned_run.h"

namespace tilescope::profiler {

/// One element in the first launch and in a later one.
struct ChangedElement {
  int64_t index = 0;
  uint64_t first_bits = 0;
  uint64_t later_bits = 0;
};

/// How a tensor differed from the first launch's, in the launch where it lay furthest from that.
struct Variation {
  std::string tensor;
  int64_t elements = 0;
  ChangedElement first;
  ChangedElement worst;
  double tolerances = 0;  ///< How far apart the worst element's values are. Infinite if only one is finite.
};

/// An element whose value follows what the guard zones hold.
struct GuardRead {
  struct Zone {
    size_t storage;
    GuardSide side;
  };
  std::string tensor;
  ChangedElement element;
  std::vector<Zone> zones;  ///< Those that change it each by itself. There may be none.
};

struct Repeats {
  int launches = 1;                ///< Those that were compared whole, the first included.
  std::vector<StrayWrite> writes;  ///< Of each zone, what the first launch to change it did.
  std::optional<GuardRead> read;
  std::vector<Variation> variations;
};

struct RepeatPlan {
  std::vector<std::string> poisoned;
  std::vector<size_t> written;  ///< The storages that the kernel may write, whether or not its first launch did.
  /// There is a launch for each guard pattern, and then more while both of these allow.
  int most_launches = 0;
  double seconds = 0;
  std::function<Tolerance(const Tensor&)> tolerance_of;  ///< Asked only about tensors that vary.
  std::function<void()> before_launch;
  std::function<void()> after_launch;
};

/// Follows `run_poisoned`, which gave `first`: launches again on the same inputs with changing guard zones, and tells
/// what depends on those from what varies by itself. Throws KernelFault.
Repeats repeat_launch(GpuLaunch& launch, const TensorSet& inputs, const GpuOutputs& first, const RepeatPlan& plan);

}  // namespace tilescope::profiler
