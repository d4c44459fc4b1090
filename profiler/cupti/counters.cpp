#include "profiler/cupti/counters.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"

namespace tilescope::profiler::cupti {
namespace {

// As in cupti_profiler_target.h, cupti_profiler_host.h and cupti_range_profiler.h.

struct ChipName {
  Header header;
  size_t device;
  const char* name;
};
/// Also the parameters of whatever else fills a buffer for one object.
struct Image {
  Header header;
  void* object;
  size_t size;
  uint8_t* bytes;
};
struct ImageSize {
  Header header;
  void* object;
  size_t size;
};
struct HostStart {
  Header header;
  int profiler_type;
  const char* chip;
  const uint8_t* availability;
  void* host;
};
struct BaseMetrics {
  Header header;
  void* host;
  int kind;
  const char** names;
  size_t count;
};
struct SubMetrics {
  Header header;
  void* host;
  int kind;
  const char* metric;
  size_t count;
  const char** suffixes;
};
struct AddMetrics {
  Header header;
  void* host;
  const char** names;
  size_t count;
};
struct Enable {
  Header header;
  void* context;
  void* profiler;
};
struct DataSize {
  Header header;
  void* profiler;
  const char** names;
  size_t count;
  size_t most_ranges;
  uint32_t most_nodes;
  size_t size;
};
struct Configuration {
  static constexpr size_t kSize = 90;
  Header header;
  void* profiler;
  size_t config_size;
  const uint8_t* config;
  size_t data_size;
  uint8_t* data;
  int range = 1;   ///< Each kernel is one, so no gap before or after it counts.
  int replay = 3;  ///< We launch again ourselves, and so can restore the inputs and flush.
  size_t most_ranges = 1;
  uint16_t nesting_levels = 1;
  uint16_t least_nesting_level = 1;
  size_t pass = 0;
  uint16_t target_nesting_level = 1;
};
struct Stop {
  static constexpr size_t kSize = 41;
  Header header;
  void* profiler;
  size_t pass;
  size_t target_nesting_level;
  uint8_t is_last;
};
struct Decode {
  Header header;
  void* profiler;
  size_t dropped_ranges;
};
struct Evaluate {
  Header header;
  void* host;
  const uint8_t* data;
  size_t data_size;
  size_t range;
  const char** names;
  size_t count;
  double* values;
};
static_assert(offsetof(Configuration, target_nesting_level) + 2 == Configuration::kSize);
static_assert(offsetof(Stop, is_last) + 1 == Stop::kSize);

/// For a counter, a ratio and a throughput.
constexpr std::array<std::string_view, 3> kUsualSuffixes{".sum", ".ratio", ".avg.pct_of_peak_sustained_elapsed"};
constexpr int kMostPasses = 1000;

/// Unless the range profiler is ended in this way, PC sampling reports success and no samples from then on.
Ending<Nothing> begin_profiling(const Library& library) {
  return {library, "cuptiProfilerDeInitialize", library.call("cuptiProfilerInitialize", Nothing{})};
}

void* open_host(const Library& library, const Chip& chip) {
  const HostStart start{.chip = chip.name.c_str(), .availability = chip.availability.data()};
  return library.call("cuptiProfilerHostInitialize", start).host;
}

}  // namespace

Chip ask_chip(const Library& library, const GpuContext& context) {
  constexpr const char* kAsk = "cuptiProfilerGetCounterAvailability";
  const Ending profiling = begin_profiling(library);
  Chip chip{
      library.call("cuptiDeviceGetChipName", ChipName{.device = static_cast<size_t>(context.device().index)}).name};
  chip.availability.resize(library.call(kAsk, Image{.object = context.handle()}).size);
  library.call(kAsk, Image{{}, context.handle(), chip.availability.size(), chip.availability.data()});
  void* host = open_host(library, chip);
  const Ending ending(library, "cuptiProfilerHostDeinitialize", One{.object = host});
  for (int kind = 0; kind < std::ssize(kUsualSuffixes); ++kind) {
    const auto all = library.call("cuptiProfilerHostGetBaseMetrics", BaseMetrics{.host = host, .kind = kind});
    for (size_t i = 0; i < all.count; ++i) chip.metrics[all.names[i]] = kind;
  }
  return chip;
}

CounterPlan::CounterPlan(const Library& library, const Chip& chip)
    : library_(library),
      chip_(chip),
      host_(open_host(library, chip)),
      ending_(library, "cuptiProfilerHostDeinitialize", {.object = host_}) {}

std::string CounterPlan::complete(const std::string& metric) const {
  const std::string base = metric.substr(0, metric.find('.'));
  std::vector<std::string> known;
  if (const auto found = chip_.metrics.find(base); found == chip_.metrics.end()) {
    for (const auto& [name, kind] : chip_.metrics) known.push_back(name + metric.substr(base.size()));
  } else {
    if (base == metric) return base + std::string(kUsualSuffixes[found->second]);
    const auto all =
        library_.call("cuptiProfilerHostGetSubMetrics", SubMetrics{{}, host_, found->second, base.c_str()});
    for (size_t i = 0; i < all.count; ++i) known.push_back(base + all.suffixes[i]);
    if (std::ranges::count(known, metric) > 0) return metric;
  }
  const std::string nearest = suggest_nearest(metric, known);
  throw InputError("unknown-metric", fmt::format("{} has no metric '{}'{}", chip_.name, metric,
                                                 nearest.empty() ? "; `ncu --query-metrics` lists them" : nearest));
}

std::vector<const char*> CounterPlan::names() const {
  std::vector<const char*> names;
  for (const std::string& metric : metrics_) names.push_back(metric.c_str());
  return names;
}

void CounterPlan::choose(std::vector<std::string> metrics) {
  metrics_ = std::move(metrics);
  library_.call("cuptiProfilerHostConfigAddMetrics", AddMetrics{{}, host_, names().data(), metrics_.size()});
  config_.resize(library_.call("cuptiProfilerHostGetConfigImageSize", ImageSize{.object = host_}).size);
  library_.call("cuptiProfilerHostGetConfigImage", Image{{}, host_, config_.size(), config_.data()});
}

std::map<std::string, std::optional<double>> CounterPlan::collect(const Rig& rig,
                                                                  const std::function<void()>& before_pass) const {
  const GpuContext& context = rig.context();
  std::vector<const char*> names = this->names();
  const Ending profiling = begin_profiling(library_);
  std::vector<uint8_t> data;
  void* profiler = library_.call("cuptiRangeProfilerEnable", Enable{.context = context.handle()}).profiler;
  const Ending ending(library_, "cuptiRangeProfilerDisable", One{.object = profiler});
  data.resize(
      library_.call("cuptiRangeProfilerGetCounterDataSize", DataSize{{}, profiler, names.data(), names.size(), 1, 1})
          .size);
  library_.call("cuptiRangeProfilerCounterDataImageInitialize", Image{{}, profiler, data.size(), data.data()});
  library_.call("cuptiRangeProfilerSetConfig",
                Configuration{{}, profiler, config_.size(), config_.data(), data.size(), data.data()});

  GpuLaunch& launch = *rig.launches().front();
  for (int pass = 0, is_last = 0; is_last == 0; ++pass) {
    if (pass == kMostPasses) throw MachineError("cupti", "CUPTI asks for passes without end; ask for fewer metrics");
    before_pass();
    rig.prepare_clean(launch);
    context.wait();
    library_.call("cuptiRangeProfilerStart", One{.object = profiler});
    launch.enqueue();
    is_last = library_.call("cuptiRangeProfilerStop", Stop{.profiler = profiler}).is_last;
  }
  context.wait();
  library_.call("cuptiRangeProfilerDecodeData", Decode{.profiler = profiler});

  std::vector<double> values(names.size());
  library_.call("cuptiProfilerHostEvaluateToGpuValues",
                Evaluate{{}, host_, data.data(), data.size(), 0, names.data(), names.size(), values.data()});
  std::map<std::string, std::optional<double>> counters;
  for (size_t i = 0; i < metrics_.size(); ++i) {
    counters[metrics_[i]] = std::isfinite(values[i]) ? std::optional(values[i]) : std::nullopt;
  }
  return counters;
}

}  // namespace tilescope::profiler::cupti
