#include "app/jobs/inspecting/errors.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <mutex>

#include "core/parallel.h"
#include "core/roundoff.h"

namespace tilescope::jobs {
namespace {

constexpr int64_t kOverviewSide = 256;
constexpr int64_t kOverviewCells = 4096;
constexpr size_t kWorst = 12;
/// Of the worst, how many are non-finite, and how many unwritten, while others are wrong too: they are all alike.
constexpr size_t kWorstOfAKind = 3;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Side {
  std::array<uint64_t, kPieceElements> bits;
  std::array<double, kPieceElements> values;

  void read(const profiler::Elements& elements, int64_t first, size_t size) {
    if (elements.unrounded && is_float(elements.dtype())) return elements.unrounded(first, {values.data(), size});
    elements.memory->read_bits(*elements.tensor, first, {bits.data(), size});
    element_values(elements.dtype(), {bits.data(), size}, values);
  }

  __int128 whole_number(DType dtype, int64_t i) const {
    if (dtype == DType::U64) return bits[i];
    return dtype == DType::Bool ? static_cast<int>(bits[i] != 0) : wrap_integer(dtype, static_cast<int64_t>(bits[i]));
  }
};

/// The error where the reference is not finite: none if the result is the same, or what fp8 saturates to.
double special_error(double actual, double expected, DType dtype) {
  const bool saturated = is_fp8(dtype) && actual == rounded_to(dtype, expected);
  return actual == expected || saturated || (std::isnan(actual) && std::isnan(expected)) ? 0 : kInfinity;
}

struct Candidate {
  uint8_t grade;
  double share;
  double error;
  int64_t index;

  bool is_worse_than(const Candidate& other) const {
    return std::tie(grade, share, error, other.index) > std::tie(other.grade, other.share, other.error, index);
  }
};

/// The worst so far, in order.
class Ranking {
 public:
  explicit Ranking(size_t size = kWorst) : size_(size) {}

  void offer(const Candidate& candidate) {
    if (list.size() == size_ && !candidate.is_worse_than(list.back())) return;
    if (list.size() == size_) list.pop_back();
    list.insert(std::ranges::upper_bound(list, candidate, &Candidate::is_worse_than), candidate);
  }

  std::vector<Candidate> list;

 private:
  size_t size_;
};

/// Of the non-finite, the unwritten and the other elements.
using Rankings = std::array<Ranking, 3>;
size_t kind_of(uint8_t grade) { return grade == grade::kNonFinite ? 0 : grade == grade::kUnwritten ? 1 : 2; }

std::vector<Candidate> choose_worst(const Rankings& rankings) {
  const auto has_failures = [](const Ranking& kind) { return !kind.list.empty() && grade::fails(kind.list[0].grade); };
  const bool mixed = std::ranges::count_if(rankings, has_failures) > 1;
  std::vector<Candidate> worst;
  for (const Ranking& kind : rankings) {
    const size_t room = mixed && &kind != &rankings.back() ? kWorstOfAKind : kWorst - worst.size();
    worst.insert(worst.end(), kind.list.begin(), kind.list.begin() + std::min(room, kind.list.size()));
  }
  return worst;
}

}  // namespace

struct ErrorSurvey::Piece {
  int64_t first = 0;
  int64_t size = 0;
  Side actual;
  Side expected;
  std::array<uint8_t, kPieceElements> grades;
  std::array<double, kPieceElements> errors;
  std::array<double, kPieceElements> shares;

  Candidate candidate(int64_t i) const { return {grades[i], shares[i], errors[i], first + i}; }
};

ErrorSurvey::ErrorSurvey(const ComparedOutput& output) : output_(output), plane_(output.actual.tensor->spec.shape) {}

void ErrorSurvey::read(int64_t first, int64_t size, Piece& piece) const {
  piece.first = first;
  piece.size = size;
  piece.actual.read(output_.actual, first, size);
  piece.expected.read(output_.expected, first, size);
  const DType dtype = output_.actual.dtype();
  const DType expected_dtype = output_.expected.dtype();
  const bool integers = !is_float(dtype) && !is_float(expected_dtype);
  auto slack = output_.slack.lower_bound(first);
  for (int64_t i = 0; i < size; ++i) {
    const double actual = piece.actual.values[i];
    const double expected = piece.expected.values[i];
    double allowed = output_.tolerance.atol + output_.tolerance.rtol * std::abs(expected);
    if (slack != output_.slack.end() && slack->first == first + i) allowed += (slack++)->second;
    double error = 0;
    double share = 0;
    if (!output_.written.empty() && output_.written[first + i] == 0) {
      piece.grades[i] = grade::kUnwritten;
    } else if (!output_.compared.empty() && output_.compared[first + i] == 0) {
      piece.grades[i] = grade::kNotCompared;
    } else if (!std::isfinite(expected)) {
      share = error = special_error(actual, expected, dtype);
      piece.grades[i] = grade::of_share(share);
    } else if (!std::isfinite(actual)) {
      piece.grades[i] = grade::kNonFinite;
    } else {
      error = std::abs(integers ? static_cast<double>(piece.actual.whole_number(dtype, i) -
                                                      piece.expected.whole_number(expected_dtype, i))
                                : actual - expected);
      share = error == 0 || std::isinf(allowed) ? 0 : error / allowed;
      piece.grades[i] = grade::of_share(share);
    }
    piece.errors[i] = error;
    piece.shares[i] = share;
  }
}

void ErrorSurvey::scan(const Region& region, const std::function<void(const Piece&)>& visit) const {
  if (region.empty()) return;
  const bool is_consecutive = region.columns == plane_.columns;
  for_each_piece(region.rows * region.columns, 64 * kPieceElements, [&](int64_t start, int64_t length) {
    const auto piece = std::make_unique_for_overwrite<Piece>();
    for (int64_t at = start; at < start + length;) {
      const int64_t column = at % region.columns;
      const int64_t first = (region.row + at / region.columns) * plane_.columns + region.column + column;
      const int64_t size = std::min({kPieceElements, start + length - at, plane_.elements - first,
                                     is_consecutive ? kPieceElements : region.columns - column});
      if (size <= 0) return;
      read(first, size, *piece);
      visit(*piece);
      at += size;
    }
  });
}

void ErrorSurvey::enter(const Piece& piece, CellMap& map) const {
  for (int64_t i = 0; i < piece.size;) {
    const int64_t row = (piece.first + i) / plane_.columns;
    const int64_t column = (piece.first + i) % plane_.columns;
    const int64_t run =
        std::min({piece.size - i, plane_.columns - column, map.cell_columns - column % map.cell_columns});
    const auto worst = static_cast<char>(*std::max_element(&piece.grades[i], &piece.grades[i] + run));
    const std::atomic_ref cell(map.cells[map.place_of(row, column)]);
    for (char seen = cell.load(); seen < worst && !cell.compare_exchange_weak(seen, worst);) {
    }
    i += run;
  }
}

OutputErrors ErrorSurvey::overview() const {
  OutputErrors errors{.name = output_.actual.tensor->name,
                      .shape = plane_.shape,
                      .map = CellMap(plane_.whole(), kOverviewSide, kOverviewCells),
                      .histogram = std::vector<int64_t>(grade::kCount)};
  Rankings rankings;
  std::atomic<uint8_t> least_grade = grade::kExact + 1;  // Below it, an element cannot be among the worst.
  std::mutex mutex;
  scan(plane_.whole(), [&](const Piece& piece) {
    enter(piece, errors.map);
    std::array<int64_t, grade::kCount> counts{};
    Rankings own;
    const uint8_t least = least_grade;
    for (int64_t i = 0; i < piece.size; ++i) {
      ++counts[piece.grades[i]];
      if (piece.grades[i] >= least) own[kind_of(piece.grades[i])].offer(piece.candidate(i));
    }
    const std::scoped_lock lock(mutex);
    for (size_t level = 0; level < counts.size(); ++level) errors.histogram[level] += counts[level];
    for (size_t kind = 0; kind < own.size(); ++kind) {
      for (const Candidate& candidate : own[kind].list) rankings[kind].offer(candidate);
    }
    if (rankings.back().list.size() == kWorst) least_grade = rankings.back().list.back().grade;
  });
  for (const Candidate& candidate : choose_worst(rankings)) errors.worst.push_back(element(candidate.index));
  return errors;
}

CellMap ErrorSurvey::map(const Region& region) const {
  CellMap map(region, kDetailCells, kDetailCells * kDetailCells);
  scan(map.region, [&](const Piece& piece) { enter(piece, map); });
  return map;
}

ElementError ErrorSurvey::element(int64_t index) const {
  const auto piece = std::make_unique_for_overwrite<Piece>();
  read(index, 1, *piece);
  return {.coordinates = plane_.coordinates_of(index),
          .grade = piece->grades[0],
          .value = piece->actual.values[0],
          .expected = piece->expected.values[0],
          .error = piece->errors[0],
          .share = piece->shares[0]};
}

std::optional<int64_t> ErrorSurvey::worst_in(const Region& region) const {
  Ranking ranking(1);
  std::mutex mutex;
  scan(region, [&](const Piece& piece) {
    Ranking own(1);
    for (int64_t i = 0; i < piece.size; ++i) own.offer(piece.candidate(i));
    const std::scoped_lock lock(mutex);
    ranking.offer(own.list.front());
  });
  return ranking.list.empty() ? std::nullopt : std::optional(ranking.list.front().index);
}

void draw_borders(CellMap& map, const Plane& plane, const std::function<int64_t(int64_t)>& writer) {
  const int64_t width = map.width();
  std::vector<int64_t> above(width);
  for (int64_t y = 0; y < map.height(); ++y) {
    for (int64_t x = 0; x < width; ++x) {
      const int64_t row = map.region.row + y * map.cell_rows;
      const int64_t index = row * plane.columns + map.region.column + x * map.cell_columns;
      if (index >= plane.elements) return;
      const int64_t program = writer(index);
      uint8_t cell = map.at(y, x);
      if (x > 0 && program != above[x - 1]) cell |= CellMap::kLeftBorder;
      if (y > 0 && program != above[x]) cell |= CellMap::kTopBorder;
      map.cells[y * width + x] = static_cast<char>(cell);
      above[x] = program;
    }
  }
}

}  // namespace tilescope::jobs
