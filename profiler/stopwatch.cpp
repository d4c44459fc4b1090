#include "profiler/stopwatch.h"

#include <numeric>

namespace tilescope::profiler {
namespace {

constexpr int kMostRounds = 1000;
constexpr int kMostQueuedLaps = 128;
/// Flushes that keep the GPU busy while the first launches are queued.
constexpr int kHeadStartFlushes = 4;
constexpr uint64_t kNanosecondsToQueueLap = 40'000;

/// Over less than this, the timer's steps of up to a microsecond would show.
constexpr uint64_t kShortestSpanNs = 30'000;

std::optional<double> clock_from(const std::vector<ClockStamp>& stamps, size_t lap) {
  for (size_t end = lap + 1; end < stamps.size(); ++end) {
    const uint64_t span = stamps[end].nanoseconds - stamps[lap].nanoseconds;
    if (span < kShortestSpanNs || stamps[end].multiprocessor != stamps[lap].multiprocessor) continue;
    return 1e3 * static_cast<double>(stamps[end].cycles - stamps[lap].cycles) / static_cast<double>(span);
  }
  return std::nullopt;
}

}  // namespace

Stopwatch::Stopwatch(const Rig& rig) : rig_(rig), context_(rig.context()), order_(rig.launches().size()) {
  std::iota(order_.begin(), order_.end(), 0);
  if (rig.helpers() != nullptr) stamps_ = context_.allocate((kMostRounds * order_.size() + 1) * sizeof(ClockStamp));
}

int Stopwatch::most_rounds() const {
  return rig_.mode() == CacheMode::Cold ? kMostRounds : std::max<int>(1, kMostQueuedLaps / order_.size());
}

void Stopwatch::use_graphs(int launches_in_each) {
  const cuda::Driver& driver = context_.driver();
  if (driver.instantiate_graph == nullptr) {
    throw MachineError("no-driver", "this CUDA driver is too old for graphs; install a newer one, or use another mode");
  }
  constexpr int kThreadLocalCapture = 1;
  cuda::Stream stream = nullptr;
  context_.require(driver.create_stream(&stream, 0), "create a stream");
  context_.at_release([&driver, stream] { driver.destroy_stream(stream); });
  for (GpuLaunch* launch : rig_.launches()) {
    cuda::Graph graph = nullptr;
    context_.require(driver.begin_capture(stream, kThreadLocalCapture), "capture a graph");
    try {
      for (int i = 0; i < launches_in_each; ++i) launch->enqueue(stream);
    } catch (const Failure&) {
      driver.end_capture(stream, &graph);
      throw;
    }
    context_.require(driver.end_capture(stream, &graph), "capture a graph");
    context_.at_release([&driver, graph] { driver.destroy_graph(graph); });
    cuda::GraphExec ready = nullptr;
    context_.require(driver.instantiate_graph(&ready, graph, 0), "prepare a graph");
    context_.at_release([&driver, ready] { driver.destroy_graph_exec(ready); });
    graphs_.push_back(ready);
  }
  launches_in_lap_ = launches_in_each;
}

/// A flush takes longer than queueing a lap does, so in the cold mode a small start is never lost.
void Stopwatch::get_ahead(size_t laps) const {
  if (rig_.mode() != CacheMode::Cold && rig_.helpers() != nullptr) {
    return rig_.helpers()->launch("spin", 1, 1, {(laps + 2) * kNanosecondsToQueueLap});
  }
  const size_t flushes = kHeadStartFlushes + (rig_.mode() == CacheMode::Cold ? 0 : laps / 2);
  for (size_t i = 0; i < flushes; ++i) rig_.flush();
}

void Stopwatch::stamp(size_t lap) const {
  if (rig_.helpers() != nullptr) rig_.helpers()->launch("stamp", 1, 1, {stamps_ + lap * sizeof(ClockStamp)});
}

std::vector<ClockStamp> Stopwatch::read_stamps(size_t count) const {
  std::vector<ClockStamp> stamps(rig_.helpers() != nullptr ? count : 0);
  if (stamps.empty()) return stamps;
  context_.require(context_.driver().copy_to_host(stamps.data(), stamps_, count * sizeof(ClockStamp)),
                   "read the clock");
  return stamps;
}

void Stopwatch::run_lap(size_t launch, size_t lap) {
  const cuda::Driver& driver = context_.driver();
  stamp(lap);
  rig_.prepare(*rig_.launches()[launch]);
  context_.require(driver.record_event(events_[2 * lap], nullptr), "record an event");
  if (graphs_.empty()) {
    rig_.launches()[launch]->enqueue();
  } else {
    context_.require(driver.launch_graph(graphs_[launch], nullptr), "launch a graph");
  }
  context_.require(driver.record_event(events_[2 * lap + 1], nullptr), "record an event");
}

std::vector<std::vector<Lap>> Stopwatch::measure(int rounds) {
  while (events_.size() < 2 * order_.size() * rounds) events_.push_back(context_.create_event());
  get_ahead(order_.size() * rounds);
  std::vector<size_t> turns;
  for (int round = 0; round < rounds; ++round) {
    shuffle();
    for (const size_t launch : order_) {
      run_lap(launch, turns.size());
      turns.push_back(launch);
    }
  }
  stamp(turns.size());
  context_.wait();
  const std::vector<ClockStamp> stamps = read_stamps(turns.size() + 1);
  std::vector<std::vector<Lap>> laps(order_.size());
  for (size_t i = 0; i < turns.size(); ++i) {
    float milliseconds = 0;
    context_.require(context_.driver().elapsed_ms(&milliseconds, events_[2 * i], events_[2 * i + 1]), "read an event");
    laps[turns[i]].push_back({milliseconds * 1e3 / launches_in_lap_, clock_from(stamps, i)});
  }
  return laps;
}

/// So that no launch always inherits the heat and the clocks that one other leaves.
void Stopwatch::shuffle() {
  for (size_t i = order_.size(); i > 1; --i) {
    random_ = random_ * 6364136223846793005 + 1442695040888963407;
    std::swap(order_[i - 1], order_[(random_ >> 33) % i]);
  }
}

}  // namespace tilescope::profiler
