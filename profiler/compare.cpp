#include "profiler/compare.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <numeric>

#include "core/parallel.h"
#include "core/roundoff.h"

namespace tilescope::profiler {
namespace {

constexpr double kLargest = std::numeric_limits<double>::max();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr size_t kMostSlack = 1 << 16;

/// A piece of one side.
struct Buffer {
  std::array<uint64_t, kPieceElements> bits;
  std::array<double, kPieceElements> values;

  Buffer(const Elements& elements, int64_t first, size_t size) {
    if (elements.unrounded && is_float(elements.dtype())) {
      elements.unrounded(first, {values.data(), size});
    } else {
      elements.memory->read_bits(*elements.tensor, first, {bits.data(), size});
      element_values(elements.dtype(), {bits.data(), size}, values);
    }
  }
};

/// How far near ties can move the elements of a piece. It is read only if one of them needs it.
class TiePiece {
 public:
  TiePiece(const std::optional<Ties>& ties, int64_t first, size_t size) : ties_(ties), first_(first), size_(size) {}

  double slack(size_t i) {
    if (!ties_) return 0;
    if (!up_) {
      up_ = std::make_unique<Buffer>(ties_->up, first_, size_);
      down_ = std::make_unique<Buffer>(ties_->down, first_, size_);
    }
    const double apart = std::abs(up_->values[i] - down_->values[i]);
    return std::isfinite(apart) ? apart : 0;
  }

  /// Whether one of the two gives this infinity, and the other does not.
  bool may_give(size_t i, double infinity) {
    if (!ties_) return false;
    slack(i);
    return (up_->values[i] == infinity) != (down_->values[i] == infinity);
  }

 private:
  const std::optional<Ties>& ties_;
  int64_t first_;
  size_t size_;
  std::unique_ptr<Buffer> up_;
  std::unique_ptr<Buffer> down_;
};

/// Folds the pieces that `mask` touches: `add(part, first, size, taken)` in parallel, then `Total::merge`.
template <typename Total, typename Adder>
Total fold(const Tensor& tensor, const Mask& mask, const Adder& add) {
  check(mask.empty() || std::ssize(mask) == tensor.element_count(), "a mask does not fit its tensor");
  static const Mask all(kPieceElements, 1);
  constexpr int64_t kBlock = 64 * kPieceElements;
  std::vector<Total> parts((tensor.element_count() + kBlock - 1) / kBlock);
  for_each_piece(tensor.element_count(), kBlock, [&](int64_t start, int64_t length) {
    Total part;
    for (int64_t first = start; first < start + length; first += kPieceElements) {
      const int64_t size = std::min(kPieceElements, start + length - first);
      const uint8_t* taken = mask.empty() ? all.data() : mask.data() + first;
      if (std::memchr(taken, 1, size) != nullptr) add(part, first, size, taken);
    }
    parts[start / kBlock] = part;
  });
  Total total;
  for (const Total& part : parts) total.merge(part);
  return total;
}

int exponent_field(double value) { return static_cast<int>((std::bit_cast<uint64_t>(value) >> 52) & 0x7FF); }

struct Histogram {
  static constexpr int kBias = 1023;
  static constexpr int kNonFinite = 2047;
  std::array<int64_t, kNonFinite + 1> by_exponent{};

  void merge(const Histogram& other) {
    for (size_t i = 0; i < by_exponent.size(); ++i) by_exponent[i] += other.by_exponent[i];
  }
};

/// The lowest exponent of the plateaus that lie at `top` and below it, or `top + 1` if there are none.
int start_of_plateaus(const Histogram& histogram, int top) {
  constexpr int kWidth = 3;
  constexpr int kLeastGap = 3;
  constexpr int64_t kLeastSurprise = 16;
  const auto& counts = histogram.by_exponent;
  if (top == 0) return 1;
  int lowest = std::max(1, top - kWidth + 1);
  int next = lowest - 1;
  while (counts[lowest] == 0) ++lowest;
  while (next > 0 && counts[next] == 0) --next;
  const int64_t gap = lowest - next - 1;
  const int64_t above = std::reduce(&counts[lowest], &counts[top + 1]);
  const int64_t below = std::reduce(counts.data(), &counts[next + 1]);
  // In bits, how unlikely it is that ordinary values fall so: each that is small by luck costs the gap.
  const int64_t surprise = gap * below + above / 2;
  if (below == 0 || gap < kLeastGap || surprise < kLeastSurprise) return top + 1;
  const int lower = start_of_plateaus(histogram, next);
  return lower <= next ? lower : lowest;
}

Scale scale_of(const Histogram& histogram) {
  const auto middle = [](int field) { return std::ldexp(1.45, field - Histogram::kBias); };
  Scale scale;
  int top = Histogram::kNonFinite - 1;
  while (top > 0 && histogram.by_exponent[top] == 0) --top;
  if (top == 0) return scale;
  scale.peak = middle(top);
  const int plateau = start_of_plateaus(histogram, top);
  if (plateau <= top) scale.plateau = std::ldexp(1.0, plateau - Histogram::kBias);
  const int64_t ordinary = std::reduce(&histogram.by_exponent[1], &histogram.by_exponent[plateau]);
  int64_t below = 0;
  double squares = 0;
  for (int field = 1; field <= top; ++field) {
    if (below * 4 < ordinary) scale.lower_quartile = middle(field);
    below += histogram.by_exponent[field];
    squares += static_cast<double>(histogram.by_exponent[field]) * std::pow(middle(field) / scale.peak, 2);
  }
  scale.rms = scale.peak * std::sqrt(squares / static_cast<double>(below));
  return scale;
}

struct GapTotal : Gap {
  void merge(const Gap& other) {
    samples += other.samples;
    absolute = std::max(absolute, other.absolute);
    relative = std::max(relative, other.relative);
    squares += other.squares;
    if (other.largest > largest) worst = other.worst;
    largest = std::max(largest, other.largest);
  }
};

struct Tally {
  int64_t compared = 0;
  int64_t mismatched = 0;
  int64_t non_finite = 0;
  int64_t both_nan = 0;
  int64_t first_both_nan = 0;
  int64_t near_ties = 0;
  Slack slack;
  std::optional<int64_t> first_non_finite;
  std::optional<int64_t> worst;
  double worst_excess = 0;
  double max_error = 0;
  double max_share = 0;
  double error_squares = 0;
  double expected_squares = 0;

  void note_mismatch(int64_t index, double excess) {
    ++mismatched;
    if (worst && excess <= worst_excess) return;
    worst = index;
    worst_excess = excess;
  }

  void add_finite(int64_t index, double error, double expected, double allowed) {
    max_error = std::max(max_error, error);
    error_squares += error * error;
    expected_squares += expected * expected;
    if (error > max_share * allowed) max_share = std::min(error / allowed, kLargest);
    if (error > allowed) note_mismatch(index, allowed > 0 ? error / allowed : error);
  }

  void note_tie(int64_t index, double allowed) {
    ++near_ties;
    if (slack.size() < kMostSlack) slack.emplace(index, allowed);
  }

  void add_special(int64_t index, double actual, double expected, DType dtype) {
    if (std::isfinite(expected)) {
      ++mismatched;
      if (non_finite++ == 0) first_non_finite = index;
    } else if (std::isnan(expected) && std::isnan(actual)) {
      if (both_nan++ == 0) first_both_nan = index;
    } else if (actual != expected && !(is_fp8(dtype) && actual == rounded_to(dtype, expected))) {
      note_mismatch(index, kInfinity);
    }
  }

  void merge(const Tally& other) {
    if (other.worst && (!worst || other.worst_excess > worst_excess)) {
      worst = other.worst;
      worst_excess = other.worst_excess;
    }
    if (!first_non_finite) first_non_finite = other.first_non_finite;
    compared += other.compared;
    mismatched += other.mismatched;
    non_finite += other.non_finite;
    if (both_nan == 0) first_both_nan = other.first_both_nan;
    both_nan += other.both_nan;
    near_ties += other.near_ties;
    if (slack.size() < kMostSlack) slack.insert(other.slack.begin(), other.slack.end());
    max_error = std::max(max_error, other.max_error);
    max_share = std::max(max_share, other.max_share);
    error_squares += other.error_squares;
    expected_squares += other.expected_squares;
  }
};

__int128 whole_number(DType dtype, uint64_t bits) {
  if (dtype == DType::U64) return bits;
  return dtype == DType::Bool ? static_cast<int>(bits != 0) : wrap_integer(dtype, static_cast<int64_t>(bits));
}

struct DifferenceTotal : OutputDifference {
  void merge(const OutputDifference& other) {
    compared += other.compared;
    differing += other.differing;
    beyond_tolerance += other.beyond_tolerance;
    max_abs_difference = std::max(max_abs_difference, other.max_abs_difference);
    max_rel_difference = std::max(max_rel_difference, other.max_rel_difference);
  }
};

}  // namespace

double Elements::at(int64_t index) const { return Buffer(*this, index, 1).values[0]; }

Scale survey(const Elements& elements, const Mask& mask, DType output) {
  std::atomic<bool> fits = true;
  const auto is_exact = [output](double value) {
    return std::isnan(value) || element_value(output, element_bits(output, value)) == value;
  };
  const auto add = [&](Histogram& histogram, int64_t first, int64_t size, const uint8_t* taken) {
    const Buffer buffer(elements, first, size);
    for (int64_t i = 0; i < size; ++i) histogram.by_exponent[exponent_field(buffer.values[i])] += taken[i];
    for (int64_t i = 0; i < size && fits.load(std::memory_order_relaxed); ++i) {
      if (taken[i] != 0 && !is_exact(buffer.values[i])) fits = false;
    }
  };
  Scale scale = scale_of(fold<Histogram>(*elements.tensor, mask, add));
  scale.fits_output = fits;
  return scale;
}

double Gap::share() const { return samples > 0 ? std::sqrt(squares / static_cast<double>(samples)) : 0; }

void drop_ties(const Ties& ties, Mask& mask) {
  for_each_piece(std::ssize(mask), kPieceElements, [&](int64_t first, int64_t size) {
    const Buffer up(ties.up, first, size);
    const Buffer down(ties.down, first, size);
    for (int64_t i = 0; i < size; ++i) mask[first + i] &= static_cast<uint8_t>(up.values[i] == down.values[i]);
  });
}

void drop_settled(const Elements& wide, const Elements& expected, Mask& mask) {
  // A mask that is added leaves a trace of what it covers.
  constexpr double kTrace = 0x1p-22;
  const DType dtype = wide.dtype();
  for_each_piece(std::ssize(mask), kPieceElements, [&](int64_t first, int64_t size) {
    if (std::memchr(&mask[first], 1, size) == nullptr) return;
    const Buffer computed(wide, first, size);
    const Buffer wanted(expected, first, size);
    for (int64_t i = 0; i < size; ++i) {
      const double stored = rounded_to(dtype, wanted.values[i]);
      if (std::abs(computed.values[i] - stored) <= kTrace * std::abs(stored)) mask[first + i] = 0;
    }
  });
}

void drop_from(double magnitude, const Elements& elements, Mask& mask) {
  for_each_piece(std::ssize(mask), kPieceElements, [&](int64_t first, int64_t size) {
    const Buffer buffer(elements, first, size);
    for (int64_t i = 0; i < size; ++i) mask[first + i] &= static_cast<uint8_t>(std::abs(buffer.values[i]) < magnitude);
  });
}

Gap measure_gap(const Elements& rounded, const Elements& exact, const Mask& mask, const Yardsticks& yardsticks) {
  const FloatFormat& format = float_format(rounded.dtype());
  const double smallest_normal = std::ldexp(1.0, 1 - format.exponent_bias);
  const double half_step = unit_roundoff(rounded.dtype());
  return fold<GapTotal>(*rounded.tensor, mask, [&](Gap& gap, int64_t first, int64_t size, const uint8_t* taken) {
    const Buffer near(rounded, first, size);
    const Buffer far(exact, first, size);
    for (int64_t i = 0; i < size; ++i) {
      const double distance = std::abs(near.values[i] - far.values[i]);
      if (taken[i] == 0 || !std::isfinite(distance)) continue;
      const double magnitude = std::abs(far.values[i]);
      const auto binade = std::bit_cast<double>(static_cast<uint64_t>(exponent_field(magnitude)) << 52);
      const double excess = distance - half_step * std::max(binade, smallest_normal);
      ++gap.samples;
      if (excess <= 0) continue;
      const double size_of_element = std::max(magnitude, yardsticks.typical);
      const double share = size_of_element > 0 ? std::max(0.0, excess - yardsticks.noise) / size_of_element : 0;
      gap.squares += share * share;
      if (share > gap.largest) gap.worst = first + i;
      gap.largest = std::max(gap.largest, share);
      if (magnitude <= yardsticks.pivot) {
        gap.absolute = std::max(gap.absolute, excess);
      } else {
        gap.relative = std::max(gap.relative, excess / magnitude);
      }
    }
  });
}

Comparison compare(const Elements& actual, const Elements& expected, const Mask& mask, const Tolerance& tolerance,
                   const std::optional<Ties>& ties) {
  check(actual.tensor->spec.shape == expected.tensor->spec.shape, "compared tensors differ in shape");
  const bool integers = !is_float(actual.dtype()) && !is_float(expected.dtype());
  const auto add = [&](Tally& tally, int64_t first, int64_t size, const uint8_t* taken) {
    const Buffer got(actual, first, size);
    const Buffer want(expected, first, size);
    TiePiece tied(ties, first, size);
    for (int64_t i = 0; i < size; ++i) {
      if (taken[i] == 0) continue;
      ++tally.compared;
      const double wanted = want.values[i];
      if (!std::isfinite(got.values[i]) || !std::isfinite(wanted)) {
        const bool differs = std::isfinite(got.values[i]) != std::isfinite(wanted);
        // An infinity that a comparison selects, as when logits are masked, may go either way. A NaN never may.
        const double special = std::isfinite(wanted) ? got.values[i] : wanted;
        if (differs && std::isinf(special) && tied.may_give(i, special)) {
          tally.note_tie(first + i, kInfinity);
        } else {
          tally.add_special(first + i, got.values[i], wanted, actual.dtype());
        }
        continue;
      }
      const double difference = integers ? static_cast<double>(whole_number(actual.dtype(), got.bits[i]) -
                                                               whole_number(expected.dtype(), want.bits[i]))
                                         : got.values[i] - wanted;
      const double error = std::abs(difference);
      const double allowed = tolerance.atol + tolerance.rtol * std::abs(wanted);
      const double slack = error > allowed ? tied.slack(i) : 0;
      if (slack > 0 && error <= allowed + slack) {
        tally.note_tie(first + i, slack);
      } else {
        tally.add_finite(first + i, error, wanted, allowed);
      }
    }
  };
  const auto tally = fold<Tally>(*actual.tensor, mask, add);
  const double relative = tally.error_squares == 0 ? 0 : std::sqrt(tally.error_squares / tally.expected_squares);
  return {.result = {.name = actual.tensor->name,
                     .dtype = actual.dtype(),
                     .passed = tally.mismatched == 0,
                     .elements = actual.tensor->element_count(),
                     .compared = tally.compared,
                     .mismatched = tally.mismatched,
                     .max_abs_error = std::min(tally.max_error, kLargest),
                     .relative_error = std::isfinite(relative) ? relative : kLargest,
                     .tolerance_used = tally.max_share,
                     .tolerance = tolerance,
                     .near_ties = tally.near_ties},
          .non_finite = tally.non_finite,
          .first_non_finite = tally.first_non_finite,
          .worst = tally.worst,
          .both_nan = tally.both_nan,
          .first_both_nan = tally.first_both_nan,
          .slack = tally.slack};
}

OutputDifference difference(const Elements& first, const Elements& second, const Mask& mask,
                            const Tolerance& tolerance) {
  const DType dtype = first.dtype();
  check(dtype == second.dtype() && first.tensor->spec.shape == second.tensor->spec.shape, "two results are not alike");
  const auto add = [&](OutputDifference& total, int64_t start, int64_t size, const uint8_t* taken) {
    const Buffer a({first.memory, first.tensor}, start, size);
    const Buffer b({second.memory, second.tensor}, start, size);
    for (int64_t i = 0; i < size; ++i) {
      total.compared += taken[i];
      if (taken[i] == 0 || a.bits[i] == b.bits[i]) continue;
      ++total.differing;
      if (!std::isfinite(a.values[i]) || !std::isfinite(b.values[i])) {
        total.beyond_tolerance += std::isnan(a.values[i]) && std::isnan(b.values[i]) ? 0 : 1;
        continue;
      }
      const double apart = is_float(dtype)
                               ? a.values[i] - b.values[i]
                               : static_cast<double>(whole_number(dtype, a.bits[i]) - whole_number(dtype, b.bits[i]));
      const double distance = std::min(std::abs(apart), kLargest);
      const double magnitude = std::max(std::abs(a.values[i]), std::abs(b.values[i]));
      total.max_abs_difference = std::max(total.max_abs_difference, distance);
      if (distance > 0) total.max_rel_difference = std::max(total.max_rel_difference, distance / magnitude);
      total.beyond_tolerance += distance > tolerance.atol + tolerance.rtol * magnitude ? 1 : 0;
    }
  };
  DifferenceTotal total = fold<DifferenceTotal>(*first.tensor, mask, add);
  total.name = first.tensor->name;
  total.dtype = dtype;
  total.elements = first.tensor->element_count();
  return total;
}

bool same_bits(const Elements& first, const Elements& second) {
  std::atomic<bool> same = true;
  for_each_piece(first.tensor->element_count(), kPieceElements, [&](int64_t start, int64_t size) {
    if (!same.load(std::memory_order_relaxed)) return;
    std::array<uint64_t, kPieceElements> a;
    std::array<uint64_t, kPieceElements> b;
    first.memory->read_bits(*first.tensor, start, {a.data(), static_cast<size_t>(size)});
    second.memory->read_bits(*second.tensor, start, {b.data(), static_cast<size_t>(size)});
    if (!std::equal(a.begin(), a.begin() + size, b.begin())) same = false;
  });
  return same;
}

}  // namespace tilescope::profiler
