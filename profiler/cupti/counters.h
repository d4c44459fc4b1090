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

/// CUPTI's range profiler. While one lives, and after it unless it is ended in just this way, PC sampling reports
/// success and no samples. Everything throws MachineError.
class CounterSession {
 public:
  /// Fills `chip` if it is empty.
  CounterSession(const Library& library, const GpuContext& context, Chip& chip);

  bool has(const std::string& metric) const { return chip_.metrics.contains(metric.substr(0, metric.find('.'))); }
  /// A user's metric, with its usual suffix if it has none. Throws InputError if the chip has no such.
  std::string complete(const std::string& metric) const;

  /// Launches the rig's kernel once for each pass that the metrics need, and calls `before_pass` each time.
  std::map<std::string, std::optional<double>> collect(const Rig& rig, const std::vector<std::string>& metrics,
                                                       const std::function<void()>& before_pass) const;

 private:
  void* open_host();
  std::vector<uint8_t> configure(std::vector<const char*>& names) const;

  const Library& library_;
  const GpuContext& context_;
  Chip& chip_;
  Ending<Nothing> profiler_ending_;
  void* host_;
  Ending<One> host_ending_;
};

}  // namespace tilescope::profiler::cupti
