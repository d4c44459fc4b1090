#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "profiler/cupti/library.h"
#include "profiler/rig.h"

namespace tilescope::profiler::cupti {

/// What is learnt of one GPU's counters once.
struct Chip {
  std::string name;
  std::vector<uint8_t> availability;
  std::map<std::string, int> metrics;  ///< Without suffixes, to their kinds.
};

// Everything here throws MachineError.

Chip ask_chip(const Library& library, const GpuContext& context);

/// Which metrics to collect, and in what passes. Making one needs no GPU, and takes a while.
class CounterPlan {
 public:
  CounterPlan(const Library& library, const Chip& chip);

  /// A user's metric, with its usual suffix if it has none. Throws InputError if the chip has no such.
  std::string complete(const std::string& metric) const;
  /// Once. Their order can change the number of passes.
  void choose(std::vector<std::string> metrics);

  /// Launches the rig's kernel once for each pass, and calls `before_pass` each time.
  std::map<std::string, std::optional<double>> collect(const Rig& rig, const std::function<void()>& before_pass) const;

 private:
  std::vector<const char*> names() const;

  const Library& library_;
  const Chip& chip_;
  void* host_;
  Ending<One> ending_;
  std::vector<std::string> metrics_;
  std::vector<uint8_t> config_;
};

}  // namespace tilescope::profiler::cupti
