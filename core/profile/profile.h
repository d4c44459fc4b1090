#pragma once

#include <map>
#include <memory>

#include "core/profile/analysis.h"
#include "core/run_comparison.h"

// What `profile` finds (docs/profiling.md). What was not measured is absent, never zero.

namespace tilescope {

struct DeviceFacts {
  std::string id;  ///< "cuda:0".
  std::string name;
  int sm = 0;
  int multiprocessors = 0;
  int64_t memory_bytes = 0;
  int64_t l2_bytes = 0;
  std::optional<double> sm_clock_mhz;  ///< The highest.
  std::optional<double> memory_clock_mhz;
  std::optional<int> bus_bits;
};

struct Timing {
  std::string mode;                ///< "cold", "hot" or "graph".
  std::vector<double> samples_us;  ///< In the order in which they were taken. Never empty.
  double median_us = 0;
  double lower_quartile_us = 0;
  double upper_quartile_us = 0;
  double uncertainty = 0;              ///< Half the width of the median's 99% interval, as a share of it.
  bool settled = false;                ///< It stopped because that was small, not because the time was up.
  int throttled = 0;                   ///< Samples that were dropped for a low clock.
  std::optional<double> sm_clock_mhz;  ///< The median while it ran.
};

struct InstructionSamples {
  uint32_t address = 0;
  std::vector<int64_t> counts;  ///< One for each of Sampling::reasons.
};

/// Where warps were when the SMs looked, and why they did not go on.
struct Sampling {
  std::vector<std::string> reasons;              ///< NVIDIA's names: "long_scoreboard", "selected".
  std::vector<InstructionSamples> instructions;  ///< By rising address.
  int64_t dropped = 0;
  int64_t period_cycles = 0;
  int launches = 0;
};

/// The most that one part of the GPU can do in a second: bytes for "dram", else operations.
struct Peak {
  std::string unit;  ///< "dram", "f32", "f64", or of the tensor cores "tf32", "f16", "f8", "i8". bf16 counts as "f16".
  std::optional<double> formula;
  std::optional<double> measured;

  std::optional<double> rate() const { return measured ? measured : formula; }
};

/// What one launch does.
struct Work {
  std::string origin;  ///< "source": the useful operations and the tensors' bytes. "counters": what the GPU did.
  std::string unit;    ///< The Peak that most of the arithmetic is held to.
  double operations = 0;
  double bytes = 0;
};

struct Profile {
  Analysis analysis;
  std::vector<Advice> advice;  ///< The most promising first.
  std::vector<Missing> missing;

  std::optional<DeviceFacts> device;
  std::optional<Timing> timing;
  std::map<std::string, std::optional<double>> counters;  ///< By NVIDIA's names. Nothing for one that gave no number.
  std::vector<std::string> asked_metrics;                 ///< Those of them that the user added.
  std::optional<Sampling> sampling;
  std::vector<Peak> peaks;
  std::vector<Work> work;
  std::optional<TimeDifference> against_baseline;  ///< If the two could be launched in turns.

  std::optional<double> counter(const std::string& name) const;
  std::optional<double> peak(std::string_view unit) const;
};

void transfer(JsonArchive& json, Peak& peak);
/// Its fields lie at the top of a report.
void transfer_profile(JsonArchive& json, std::shared_ptr<const Profile>& profile);

}  // namespace tilescope
