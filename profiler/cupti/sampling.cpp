#include "profiler/cupti/sampling.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace tilescope::profiler::cupti {
namespace {

// As in cupti_pcsampling.h.

struct ReasonCount {
  Header header;
  void* context;
  size_t* count;
};
struct Reasons {
  Header header;
  void* context;
  size_t count;
  uint32_t* indices;
  char** names;
};
struct ReasonSamples {
  uint32_t reason;
  uint32_t samples;
};
struct Record {
  size_t size = sizeof(Record);
  uint64_t cubin_checksum;
  uint64_t address;
  uint32_t function_index;
  uint32_t padding;
  char* function;  ///< Shared among records in no stated way, so it is never freed.
  size_t reason_count;
  ReasonSamples* reasons;
  uint32_t correlation;
};
struct Records {
  size_t size = sizeof(Records);
  size_t capacity;
  uint64_t samples;
  uint64_t dropped;
  size_t count;
  size_t remaining;
  uint64_t range;
  Record* records;
  uint64_t system_samples;
  uint8_t overflowed;
};
struct Setting {
  enum class Id : int {
    Period = 1,
    Reasons = 2,
    HardwareBuffer = 4,
    Mode = 5,
    StartAndStop = 6,
    Buffer = 8,
    Sleep = 9
  };
  Id id;
  int status;
  std::array<uint64_t, 3> value;
};
struct Settings {
  Header header;
  void* context;
  size_t count;
  Setting* settings;
};
struct GetData {
  Header header;
  void* context;
  Records* records;
};

constexpr std::string_view kReasonPrefix = "smsp__pcsamp_warps_issue_stalled_";
constexpr size_t kNameBytes = 128;
constexpr size_t kInstructionBytes = 16;
constexpr int kOutOfMemory = 8;

/// The default of 512 MiB takes a fifth of a second longer to set up.
constexpr uint64_t kHardwareBufferBytes = 32 << 20;
constexpr double kMostSamples = 5e5;
constexpr double kSampledUs = 8000;
constexpr double kFlushUs = 100;
constexpr int kMostLaunches = 200;
constexpr double kCyclesInUs = 2000;
constexpr int kShortestPeriod = 5;
constexpr int kLongestPeriod = 31;

/// By CUPTI's index. Each reason has a twin that counts some of the same samples again, and is left out.
std::map<uint32_t, std::string> stall_reasons(const Library& library, void* context) {
  size_t count = 0;
  library.call("cuptiPCSamplingGetNumStallReasons", ReasonCount{{}, context, &count});
  std::vector<uint32_t> indices(count);
  std::vector<std::array<char, kNameBytes>> names(count);
  std::vector<char*> places;
  for (auto& name : names) places.push_back(name.data());
  library.call("cuptiPCSamplingGetStallReasons", Reasons{{}, context, count, indices.data(), places.data()});
  std::map<uint32_t, std::string> reasons;
  for (size_t i = 0; i < count; ++i) {
    const std::string_view name = places[i];
    const bool counts = name.starts_with(kReasonPrefix) && !name.ends_with("_not_issued");
    reasons[indices[i]] = counts ? name.substr(kReasonPrefix.size()) : "";
  }
  return reasons;
}

class Attempt {
 public:
  Attempt(const Library& library, const Rig& rig, const Binary& binary)
      : library_(library),
        rig_(rig),
        binary_(binary),
        context_{.object = rig.context().handle()},
        ending_(library, "cuptiPCSamplingDisable", library.call("cuptiPCSamplingEnable", context_)) {}

  /// Nothing if the hardware's buffer overflowed.
  std::optional<Sampling> run(int launches, int period) {
    reasons_ = stall_reasons(library_, context_.object);
    configure(period);
    GpuLaunch& launch = *rig_.launches().front();
    library_.call("cuptiPCSamplingStart", context_);
    for (int i = 0; i < launches; ++i) {
      rig_.prepare(launch);
      launch.enqueue();
    }
    rig_.context().wait();
    library_.call("cuptiPCSamplingStop", context_);
    // Stopping fills the buffer, and asking for data replaces what it holds with what did not fit.
    do {
      take_records();
      GetData more{{}, context_.object, &buffer_};
      const int status = library_.try_call("cuptiPCSamplingGetData", more);
      if (status == kOutOfMemory || buffer_.overflowed != 0) return std::nullopt;
      if (status != 0) throw library_.explain("cuptiPCSamplingGetData", status);
    } while (buffer_.count > 0);
    return result(launches, period);
  }

 private:
  void configure(int period) {
    using Id = Setting::Id;
    constexpr uint64_t kContinuous = 1;
    constexpr uint64_t kSleepMs = 2;
    records_.resize(binary_.cubin.size() / kInstructionBytes + 1);
    counts_.resize(records_.size() * reasons_.size());
    for (size_t i = 0; i < records_.size(); ++i) records_[i].reasons = &counts_[i * reasons_.size()];
    buffer_ = {.capacity = records_.size(), .records = records_.data()};
    for (const auto& [index, name] : reasons_) indices_.push_back(index);
    std::vector<Setting> settings{{Id::Period, 0, {static_cast<uint64_t>(period)}},
                                  {Id::Reasons, 0, {indices_.size(), reinterpret_cast<uintptr_t>(indices_.data())}},
                                  {Id::Mode, 0, {kContinuous}},
                                  {Id::StartAndStop, 0, {1}},
                                  {Id::Buffer, 0, {reinterpret_cast<uintptr_t>(&buffer_)}},
                                  {Id::HardwareBuffer, 0, {kHardwareBufferBytes}},
                                  {Id::Sleep, 0, {kSleepMs}}};
    library_.call("cuptiPCSamplingSetConfigurationAttribute",
                  Settings{{}, context_.object, settings.size(), settings.data()});
  }

  void take_records() {
    dropped_ += static_cast<int64_t>(buffer_.dropped);
    for (const Record& record : std::span(records_).first(std::min(buffer_.count, records_.size()))) {
      if (record.function == nullptr || record.function != binary_.entry) continue;
      for (const ReasonSamples& found : std::span(record.reasons, record.reason_count)) {
        const std::string& reason = reasons_[found.reason];
        if (!reason.empty() && found.samples > 0) samples_[record.address][reason] += found.samples;
      }
    }
  }

  Sampling result(int launches, int period) {
    Sampling sampling{.dropped = dropped_, .period_cycles = int64_t{1} << period, .launches = launches};
    for (const auto& [index, reason] : reasons_) {
      const auto has_it = [&, &name = reason](const auto& entry) { return entry.second.contains(name); };
      if (std::ranges::any_of(samples_, has_it)) sampling.reasons.push_back(reason);
    }
    for (auto& [address, by_reason] : samples_) {
      sampling.instructions.push_back({address});
      for (const std::string& reason : sampling.reasons)
        sampling.instructions.back().counts.push_back(by_reason[reason]);
    }
    return sampling;
  }

  const Library& library_;
  const Rig& rig_;
  const Binary& binary_;
  One context_;
  std::map<uint32_t, std::string> reasons_;
  std::map<uint32_t, std::map<std::string, int64_t>> samples_;
  int64_t dropped_ = 0;
  // CUPTI may write to these until it is disabled.
  std::vector<uint32_t> indices_;
  std::vector<ReasonSamples> counts_;
  std::vector<Record> records_;
  Records buffer_{};
  Ending<One> ending_;
};

}  // namespace

Sampling sample_stalls(const Library& library, const Rig& rig, const Binary& binary, double time_us) {
  constexpr int kAttempts = 3;
  const double each_us = std::max(time_us, 1.0) + (rig.mode() == CacheMode::Cold ? kFlushUs : 0);
  const int launches = static_cast<int>(std::clamp<double>(kSampledUs / each_us, 1, kMostLaunches));
  const double cycles = launches * each_us * kCyclesInUs * rig.context().device().multiprocessors;
  int period = static_cast<int>(std::ceil(std::log2(cycles / kMostSamples)));
  for (int attempt = 0; attempt < kAttempts; ++attempt, period += 3) {
    std::optional<Sampling> sampling =
        Attempt(library, rig, binary).run(launches, std::clamp(period, kShortestPeriod, kLongestPeriod));
    if (!sampling) continue;
    if (!sampling->instructions.empty()) return std::move(*sampling);
    throw MachineError("no-samples",
                       "CUPTI reported success, but took no sample of the kernel; check that no other profiler or DCGM "
                       "holds the GPU, or leave samples out with --skip samples");
  }
  throw MachineError("no-samples",
                     "the GPU's buffer for samples kept overflowing; check that no other program is using it");
}

}  // namespace tilescope::profiler::cupti
