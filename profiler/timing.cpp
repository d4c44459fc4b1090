#include "profiler/timing.h"

#include <algorithm>
#include <chrono>
#include <numeric>

#include "profiler/statistics.h"

namespace tilescope::profiler {
namespace {

using Samples = std::vector<std::vector<double>>;

constexpr size_t kLeastFlushBytes = size_t{256} << 20;
constexpr double kWarmUpSeconds = 0.025;
constexpr double kBatchSeconds = 0.1;
constexpr int kMostRounds = 1000;
/// A slow kernel is still timed this often, unless that would take longer than kPatienceSeconds.
constexpr int kWantedLaunches = 5;
constexpr int kWantedPairs = 40;
constexpr double kPatienceSeconds = 2;
/// Flushes that keep the GPU busy while the first launches are queued.
constexpr int kHeadStartFlushes = 4;

class Stopwatch {
 public:
  explicit Stopwatch(std::span<const TimedLaunch> launches)
      : launches_(launches),
        context_(launches.front().launch->context()),
        driver_(context_.driver()),
        flush_bytes_(std::max(kLeastFlushBytes, size_t{2} * context_.device().l2_bytes)),
        flush_buffer_(context_.allocate(flush_bytes_)),
        order_(launches.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    for (const TimedLaunch& timed : launches) {
      for (const size_t storage : timed.restored) back_up(timed, storage);
    }
    flush();
    context_.wait();
  }

  /// A flush takes longer than queueing a launch does, so the GPU never waits for the host between two events.
  Samples measure_us(int rounds) {
    while (events_.size() < 2 * launches_.size() * rounds) {
      context_.require(driver_.create_event(&events_.emplace_back(), 0), "create an event");
    }
    for (int i = 0; i < kHeadStartFlushes; ++i) flush();
    std::vector<size_t> turns;
    for (int round = 0; round < rounds; ++round) {
      shuffle();
      for (const size_t index : order_) {
        enqueue(*launches_[index].launch, events_[2 * turns.size()], events_[2 * turns.size() + 1]);
        turns.push_back(index);
      }
    }
    context_.wait();
    Samples times(launches_.size());
    for (size_t i = 0; i < turns.size(); ++i) {
      float milliseconds = 0;
      context_.require(driver_.elapsed_ms(&milliseconds, events_[2 * i], events_[2 * i + 1]), "read an event");
      times[turns[i]].push_back(milliseconds * 1e3);
    }
    return times;
  }

 private:
  struct Backup {
    const GpuTensors* memory;
    cuda::Address live;
    cuda::Address copy;
    size_t bytes;
  };

  void back_up(const TimedLaunch& timed, size_t storage) {
    const GpuTensors& memory = timed.launch->memory();
    const size_t bytes = timed.inputs->storages()[storage].size();
    if (bytes == 0 || std::ranges::count(backups_, memory.address_of(storage), &Backup::live) > 0) return;
    memory.upload(*timed.inputs, storage);
    backups_.push_back({&memory, memory.address_of(storage), context_.allocate(bytes), bytes});
    copy(backups_.back().copy, backups_.back().live, bytes);
  }

  /// Restores what any launch on this memory changes, as the one before may have been another.
  void enqueue(GpuLaunch& launch, cuda::Event start, cuda::Event end) {
    for (const Backup& backup : backups_) {
      if (backup.memory == &launch.memory()) copy(backup.live, backup.copy, backup.bytes);
    }
    flush();
    record(start);
    launch.enqueue();
    record(end);
  }

  /// So that no launch always inherits the heat and the clocks that one other leaves.
  void shuffle() {
    for (size_t i = order_.size(); i > 1; --i) {
      random_ = random_ * 6364136223846793005 + 1442695040888963407;
      std::swap(order_[i - 1], order_[(random_ >> 33) % i]);
    }
  }

  void copy(cuda::Address to, cuda::Address from, size_t bytes) {
    context_.require(driver_.copy_on_device(to, from, bytes, nullptr), "restore a tensor");
  }
  void flush() { context_.require(driver_.set_words(flush_buffer_, 0, flush_bytes_ / 4, nullptr), "flush L2"); }
  void record(cuda::Event event) { context_.require(driver_.record_event(event, nullptr), "record an event"); }

  std::span<const TimedLaunch> launches_;
  const GpuContext& context_;
  const cuda::Driver& driver_;
  size_t flush_bytes_;
  cuda::Address flush_buffer_;
  std::vector<size_t> order_;
  uint64_t random_ = 0;
  std::vector<Backup> backups_;
  std::vector<cuda::Event> events_;
};

int rounds_within(double seconds, double seconds_each) {
  return static_cast<int>(std::clamp<double>(seconds / seconds_each, 1, kMostRounds));
}

}  // namespace

Samples time_launches(std::span<const TimedLaunch> launches, const std::function<void()>& before_batch) {
  Stopwatch stopwatch(launches);
  double seconds_each = 0;  // Of a round, with the flushes and the restoring.
  const auto batch = [&](int rounds) {
    before_batch();
    const auto start = std::chrono::steady_clock::now();
    Samples times = stopwatch.measure_us(rounds);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    double kernels_us = 0;
    for (const std::vector<double>& of_one : times) kernels_us += median(of_one);
    seconds_each = std::max({elapsed.count() / rounds, kernels_us * 1e-6, 1e-6});
    return times;
  };
  batch(1);
  if (seconds_each < kWarmUpSeconds) batch(rounds_within(kWarmUpSeconds, seconds_each));

  const auto count = static_cast<double>(launches.size());
  const int affordable = rounds_within(kPatienceSeconds * count, seconds_each);
  const int fewest =
      launches.size() == 1 ? std::min(kWantedLaunches, affordable) : std::clamp(affordable, kFewestPairs, kWantedPairs);
  const int batch_size = rounds_within(kBatchSeconds, seconds_each);
  Samples samples(launches.size());
  for (size_t batches = 0; batches < launches.size() || std::ssize(samples.front()) < fewest; ++batches) {
    const Samples times = batch(batch_size);
    for (size_t i = 0; i < times.size(); ++i) samples[i].insert(samples[i].end(), times[i].begin(), times[i].end());
  }
  return samples;
}

}  // namespace tilescope::profiler
