#include "profiler/timing.h"

#include <algorithm>
#include <chrono>

namespace tilescope::profiler {
namespace {

constexpr size_t kLeastFlushBytes = size_t{256} << 20;
constexpr double kWarmUpSeconds = 0.025;
constexpr double kMeasuredSeconds = 0.1;
constexpr int kMostLaunches = 1000;
/// A slow kernel is still timed this often, unless that would take longer than kPatienceSeconds.
constexpr int kFewestLaunches = 5;
constexpr double kPatienceSeconds = 2;
/// Flushes that keep the GPU busy while the first launches are queued.
constexpr int kHeadStartFlushes = 4;

class Stopwatch {
 public:
  Stopwatch(GpuLaunch& launch, const TensorSet& inputs, const std::vector<size_t>& restored)
      : launch_(launch),
        context_(launch.context()),
        driver_(context_.driver()),
        flush_bytes_(std::max(kLeastFlushBytes, size_t{2} * context_.device().l2_bytes)),
        flush_buffer_(context_.allocate(flush_bytes_)) {
    for (const size_t storage : restored) {
      const size_t bytes = inputs.storages()[storage].size();
      if (bytes == 0) continue;
      launch.upload(inputs, storage);
      backups_.push_back({launch.address_of(storage), context_.allocate(bytes), bytes});
      copy(backups_.back().copy, backups_.back().live, bytes);
    }
    flush();
    context_.wait();
  }

  /// A flush takes longer than queueing a launch does, so the GPU never waits for the host between two events.
  std::vector<double> measure_us(int launches) {
    while (std::ssize(events_) < 2 * launches) {
      context_.require(driver_.create_event(&events_.emplace_back(), 0), "create an event");
    }
    for (int i = 0; i < kHeadStartFlushes; ++i) flush();
    for (int i = 0; i < launches; ++i) {
      for (const Backup& backup : backups_) copy(backup.live, backup.copy, backup.bytes);
      flush();
      record(events_[2 * i]);
      launch_.enqueue();
      record(events_[2 * i + 1]);
    }
    context_.wait();
    std::vector<double> times;
    for (int i = 0; i < launches; ++i) {
      float milliseconds = 0;
      context_.require(driver_.elapsed_ms(&milliseconds, events_[2 * i], events_[2 * i + 1]), "read an event");
      times.push_back(milliseconds * 1e3);
    }
    return times;
  }

 private:
  struct Backup {
    cuda::Address live;
    cuda::Address copy;
    size_t bytes;
  };

  void copy(cuda::Address to, cuda::Address from, size_t bytes) {
    context_.require(driver_.copy_on_device(to, from, bytes, nullptr), "restore a tensor");
  }
  void flush() { context_.require(driver_.set_words(flush_buffer_, 0, flush_bytes_ / 4, nullptr), "flush L2"); }
  void record(cuda::Event event) { context_.require(driver_.record_event(event, nullptr), "record an event"); }

  GpuLaunch& launch_;
  const GpuContext& context_;
  const cuda::Driver& driver_;
  size_t flush_bytes_;
  cuda::Address flush_buffer_;
  std::vector<Backup> backups_;
  std::vector<cuda::Event> events_;
};

int launches_within(double seconds, double seconds_each) {
  return static_cast<int>(std::clamp<double>(seconds / seconds_each, 1, kMostLaunches));
}

}  // namespace

Timing time_launch(GpuLaunch& launch, const TensorSet& inputs, const std::vector<size_t>& restored,
                   const std::function<void()>& before_batch) {
  Stopwatch stopwatch(launch, inputs, restored);
  double seconds_each = 0;  // With the flush and the restoring.
  const auto batch = [&](int launches) {
    before_batch();
    const auto start = std::chrono::steady_clock::now();
    std::vector<double> times = stopwatch.measure_us(launches);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    seconds_each = std::max({elapsed.count() / launches, median(times) * 1e-6, 1e-6});
    return times;
  };
  batch(1);
  if (seconds_each < kWarmUpSeconds) batch(launches_within(kWarmUpSeconds, seconds_each));

  const int fewest = std::min(kFewestLaunches, launches_within(kPatienceSeconds, seconds_each));
  const int batch_size = launches_within(kMeasuredSeconds, seconds_each);
  std::vector<double> samples;
  while (std::ssize(samples) < fewest) {
    const std::vector<double> times = batch(batch_size);
    samples.insert(samples.end(), times.begin(), times.end());
  }
  return {median(samples), static_cast<int>(samples.size())};
}

double median(std::vector<double> samples) {
  check(!samples.empty(), "no samples have a median");
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

}  // namespace tilescope::profiler
