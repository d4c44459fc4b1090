#include "profiler/repeated_run.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstring>
#include <mutex>
#include <set>

#include "core/parallel.h"

namespace tilescope::profiler {
namespace {

/// Which of two patterns each launch of a trial gets. It has no period that a flickering result could share, and a
/// result that a coin decides follows it once in 65,536 trials.
constexpr std::string_view kTrialOrder = "0110100110010110";
/// A value stands for one of two results if it is this much nearer to it than they are to each other.
constexpr double kNearness = 256;

bool same_bytes(const Storage& first, const Storage& second) {
  constexpr int64_t kPieceBytes = int64_t{1} << 20;
  std::atomic<bool> same = true;
  for (const ByteRange& range : first.used()) {
    for_each_piece(static_cast<int64_t>(range.size), kPieceBytes, [&](int64_t start, int64_t size) {
      const size_t at = range.start + start;
      if (same && std::memcmp(first.data() + at, second.data() + at, size) != 0) same = false;
    });
  }
  return same;
}

/// For two values whose bits differ.
double tolerances_apart(DType dtype, double first, double second, const Tolerance& tolerance) {
  if (is_float(dtype) && (first == second || (std::isnan(first) && std::isnan(second)))) return 0;
  if (!std::isfinite(first) || !std::isfinite(second)) return INFINITY;
  const double distance = std::max(std::abs(first - second), is_float(dtype) ? 0.0 : 1.0);
  return distance / (tolerance.atol + tolerance.rtol * std::max(std::abs(first), std::abs(second)));
}

/// Whether `bits` is the result `wanted` rather than `other`. Atomics may have moved it a little.
bool stands_for(DType dtype, uint64_t bits, uint64_t wanted, uint64_t other) {
  if (bits == wanted || !is_float(dtype)) return bits == wanted;
  const double value = element_value(dtype, bits);
  const double near = element_value(dtype, wanted);
  const double far = element_value(dtype, other);
  if (!std::isfinite(near)) return std::isnan(near) && std::isnan(value);
  if (!std::isfinite(far)) return std::isfinite(value);
  return std::abs(value - near) * kNearness <= std::abs(near - far);
}

void merge(Variation& whole, const Variation& part) {
  if (whole.elements == 0 || part.first.index < whole.first.index) whole.first = part.first;
  if (whole.elements == 0 || part.tolerances > whole.tolerances ||
      (part.tolerances == whole.tolerances && part.worst.index < whole.worst.index)) {
    whole.worst = part.worst;
    whole.tolerances = part.tolerances;
  }
  whole.elements += part.elements;
}

class Repeater {
 public:
  Repeater(GpuLaunch& launch, const TensorSet& inputs, const GpuOutputs& first, const RepeatPlan& plan)
      : launch_(launch),
        memory_(launch.memory()),
        inputs_(inputs),
        first_(first),
        plan_(plan),
        later_({inputs.tensors().begin(), inputs.tensors().end()}),
        changed_(plan.written.begin(), plan.written.end()) {
    for (size_t storage = 0; storage < storage_count(); ++storage) {
      if (changed_.contains(storage) || same_bytes(inputs.storages()[storage], first.tensors.storages()[storage])) {
        continue;
      }
      changed_.insert(storage);
    }
  }

  Repeats run() {
    const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(plan_.seconds);
    look_for_writes(0);
    while (found_.launches < kGuardPatterns ||
           (found_.launches < plan_.most_launches && std::chrono::steady_clock::now() < end)) {
      // Once the result is known to follow the guards, only their first pattern can show what else moves it.
      repeat(found_.read ? 0 : found_.launches % kGuardPatterns);
      ++found_.launches;
    }
    // The other storages were left in place, so they still show what any launch did to them.
    for (size_t storage = 0; storage < storage_count(); ++storage) {
      if (changed_.contains(storage)) continue;
      for (const Variation& variation : compare(storage)) keep(variation);
      later_.storages()[storage] = Storage(0, {});
    }
    return std::move(found_);
  }

 private:
  using Fills = std::vector<GuardFill>;

  size_t storage_count() const { return inputs_.storages().size(); }
  Fills everywhere(int pattern) const { return {storage_count(), {pattern, pattern, pattern}}; }
  bool is_poisoned(const Tensor& tensor) const { return std::ranges::count(plan_.poisoned, tensor.name) > 0; }

  void repeat(int pattern) {
    launch_with(everywhere(pattern));
    look_for_writes(pattern);
    std::vector<Variation> variations;
    for (const size_t storage : changed_) std::ranges::move(compare(storage), std::back_inserter(variations));
    for (const Variation& variation : variations) {
      if (pattern == 0 || variation.tolerances <= 1 || !tried_.emplace(variation.tensor, pattern).second) continue;
      const Tensor& tensor = inputs_.at(variation.tensor);
      if (!follows_guards(tensor, variation.worst, pattern)) continue;
      found_.read = {tensor.name, variation.worst, zones_behind(tensor, variation.worst, pattern)};
      return;
    }
    for (const Variation& variation : variations) keep(variation);
  }

  void restore(size_t storage, const GuardFill& fill) {
    std::vector<const Tensor*> poisoned;
    bool is_all_poison = !memory_.has_gaps(storage);
    for (const Tensor& tensor : inputs_.tensors()) {
      if (tensor.storage != storage) continue;
      if (is_poisoned(tensor)) poisoned.push_back(&tensor);
      is_all_poison &= is_poisoned(tensor);
    }
    if (poisoned.empty()) return memory_.upload(inputs_, storage, fill);
    if (is_all_poison) {
      memory_.set_bytes(storage, static_cast<unsigned char>(first_poison(*poisoned.front())));
      return memory_.fill_guards(inputs_, storage, fill);
    }
    later_.storages()[storage] = inputs_.storages()[storage];
    for (const Tensor* tensor : poisoned) {
      later_.generate(*tensor,
                      [&](int64_t, std::span<uint64_t> bits) { std::ranges::fill(bits, first_poison(*tensor)); });
    }
    memory_.upload(later_, storage, fill);
  }

  void launch_with(const Fills& fills) {
    for (size_t storage = 0; storage < storage_count(); ++storage) {
      if (changed_.contains(storage)) {
        restore(storage, fills[storage]);
      } else {
        memory_.fill_guards(inputs_, storage, fills[storage]);
      }
    }
    plan_.before_launch();
    launch_.enqueue();
    launch_.context().wait();
    plan_.after_launch();
  }

  void look_for_writes(int pattern) {
    for (const StrayWrite& write : memory_.find_stray_writes({pattern, pattern, pattern})) {
      const auto same_zone = [&](const StrayWrite& old) {
        return old.storage == write.storage && old.side == write.side;
      };
      if (std::ranges::none_of(found_.writes, same_zone)) found_.writes.push_back(write);
    }
  }

  std::vector<Variation> compare(size_t storage) {
    memory_.download(later_, storage);
    std::vector<Variation> variations;
    const bool is_same = same_bytes(first_.tensors.storages()[storage], later_.storages()[storage]);
    for (const Tensor& tensor : inputs_.tensors()) {
      if (tensor.storage != storage || is_same) continue;
      if (Variation variation = compare(tensor); variation.elements > 0) variations.push_back(std::move(variation));
    }
    return variations;
  }

  /// Calls `visit` on the elements from `start` on that differ from the first launch's.
  template <class Visitor>
  void for_each_change(const Tensor& tensor, int64_t start, int64_t size, const Visitor& visit) const {
    std::array<uint64_t, kPieceElements> first;
    std::array<uint64_t, kPieceElements> later;
    first_.tensors.read_bits(tensor, start, {first.data(), static_cast<size_t>(size)});
    later_.read_bits(tensor, start, {later.data(), static_cast<size_t>(size)});
    const auto written = first_.written.find(tensor.name);
    const uint64_t poison = first_poison(tensor);
    for (int64_t i = 0; i < size; ++i) {
      // What the first launch left unwritten has had its poison taken out again.
      if (written != first_.written.end() && written->second[start + i] == 0) first[i] = poison;
      if (first[i] != later[i]) visit(ChangedElement{start + i, first[i], later[i]});
    }
  }

  Variation compare(const Tensor& tensor) {
    const auto hides_it = [&](const Tensor& other) { return other.storage == tensor.storage && is_poisoned(other); };
    if (!is_poisoned(tensor) && std::ranges::any_of(inputs_.tensors(), hides_it) && !is_whole(tensor.storage))
      return {};
    std::atomic<bool> differs = false;
    for_each_piece(tensor.element_count(), kPieceElements, [&](int64_t start, int64_t size) {
      if (!differs) for_each_change(tensor, start, size, [&](const ChangedElement&) { differs = true; });
    });
    if (!differs) return {};
    if (!tolerances_.contains(tensor.name)) tolerances_[tensor.name] = plan_.tolerance_of(tensor);
    const Tolerance& tolerance = tolerances_.at(tensor.name);
    const DType dtype = tensor.spec.dtype;
    Variation whole{tensor.name};
    std::mutex merging;
    for_each_piece(tensor.element_count(), kPieceElements, [&](int64_t start, int64_t size) {
      Variation part;
      for_each_change(tensor, start, size, [&](const ChangedElement& element) {
        const double apart = tolerances_apart(dtype, element_value(dtype, element.first_bits),
                                              element_value(dtype, element.later_bits), tolerance);
        if (part.elements == 0) part.first = element;
        if (part.elements++ > 0 && apart <= part.tolerances) return;
        part.worst = element;
        part.tolerances = apart;
      });
      const std::scoped_lock lock(merging);
      if (part.elements > 0) merge(whole, part);
    });
    return whole;
  }

  /// Whether the first launch left no poison in the storage, which its other views would show in later launches only.
  bool is_whole(size_t storage) const {
    return std::ranges::none_of(first_.written, [&](const auto& entry) {
      return inputs_.at(entry.first).storage == storage && std::ranges::find(entry.second, 0) != entry.second.end();
    });
  }

  void keep(const Variation& variation) {
    const auto old = std::ranges::find(found_.variations, variation.tensor, &Variation::tensor);
    if (old == found_.variations.end()) {
      found_.variations.push_back(variation);
    } else if (variation.tolerances > old->tolerances) {
      *old = variation;
    }
  }

  bool gives(const Fills& fills, const Tensor& tensor, const ChangedElement& element, bool later) {
    launch_with(fills);
    const uint64_t bits = memory_.read_element(tensor, element.index);
    return later ? stands_for(tensor.spec.dtype, bits, element.later_bits, element.first_bits)
                 : stands_for(tensor.spec.dtype, bits, element.first_bits, element.later_bits);
  }

  bool follows_guards(const Tensor& tensor, const ChangedElement& element, int pattern) {
    return std::ranges::all_of(kTrialOrder, [&](char turn) {
      return gives(everywhere(turn == '1' ? pattern : 0), tensor, element, turn == '1');
    });
  }

  std::vector<GuardRead::Zone> zones_behind(const Tensor& tensor, const ChangedElement& element, int pattern) {
    std::vector<GuardRead::Zone> zones;
    for (size_t storage = 0; storage < storage_count(); ++storage) {
      for (const GuardSide side : kGuardSides) {
        if (side == GuardSide::Between && !memory_.has_gaps(storage)) continue;
        Fills fills = everywhere(pattern);
        fills[storage][static_cast<size_t>(side)] = 0;
        if (!gives(fills, tensor, element, true)) zones.push_back({storage, side});
      }
    }
    return zones;
  }

  GpuLaunch& launch_;
  const GpuTensors& memory_;
  const TensorSet& inputs_;
  const GpuOutputs& first_;
  const RepeatPlan& plan_;
  TensorSet later_;           ///< Takes memory only for the storages that are read into it.
  std::set<size_t> changed_;  ///< The storages to restore before each launch, and to compare after it.
  std::map<std::string, Tolerance> tolerances_;
  std::set<std::pair<std::string, int>> tried_;  ///< The tensors and patterns that have had a trial.
  Repeats found_;
};

}  // namespace

Repeats repeat_launch(GpuLaunch& launch, const TensorSet& inputs, const GpuOutputs& first, const RepeatPlan& plan) {
  return Repeater(launch, inputs, first, plan).run();
}

}  // namespace tilescope::profiler
