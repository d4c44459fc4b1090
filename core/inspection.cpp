#include "core/inspection.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/file.h"
#include "core/report_text.h"

namespace tilescope {
namespace {

/// A wrapped array is at least this wide, so that a short one stays in one row.
constexpr int64_t kNarrowestWrap = 16;

}  // namespace

bool Region::contains(int64_t at_row, int64_t at_column) const { return contains({at_row, at_column, 1, 1}); }

bool Region::contains(const Region& other) const { return other.within(*this) == other; }

Region Region::within(const Region& bounds) const {
  const int64_t top = std::max(row, bounds.row);
  const int64_t left = std::max(column, bounds.column);
  return {top, left, std::max<int64_t>(0, std::min(row + rows, bounds.row + bounds.rows) - top),
          std::max<int64_t>(0, std::min(column + columns, bounds.column + bounds.columns) - left)};
}

Plane::Plane(std::vector<int64_t> array_shape) : shape(std::move(array_shape)), elements(1), columns(1) {
  for (const int64_t extent : shape) {
    elements *= extent;
    if (extent > 1) columns = extent;
  }
  if (columns == elements && elements > kNarrowestWrap) {
    wrapped = true;
    columns = kNarrowestWrap;
    while (columns * columns < elements) columns *= 2;
  }
  rows = (elements + columns - 1) / columns;
}

std::vector<int64_t> Plane::coordinates_of(int64_t index) const {
  std::vector<int64_t> coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0 && elements > 0; index /= shape[axis]) {
    coordinates[axis] = index % shape[axis];
  }
  return coordinates;
}

std::optional<int64_t> Plane::index_of(const std::vector<int64_t>& coordinates) const {
  if (coordinates.size() != shape.size()) return std::nullopt;
  int64_t index = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (coordinates[axis] < 0 || coordinates[axis] >= shape[axis]) return std::nullopt;
    index = index * shape[axis] + coordinates[axis];
  }
  return index;
}

uint8_t grade::of_share(double share) {
  if (share == 0) return kExact;
  // The exponent of the next double below makes the powers of two fall in the lower grade.
  const auto octave = static_cast<int>((std::bit_cast<uint64_t>(share) - 1) >> 52 & 0x7FF) - 1022;
  return std::clamp<int>(kAtTolerance + octave, kExact + 1, kFarthest);
}

std::string grade::describe(uint8_t grade) {
  const auto bound = [](int of_grade) {
    const int octave = of_grade - kAtTolerance;
    return octave < 0 ? fmt::format("1/{}", 1 << -octave) : std::to_string(1 << octave);
  };
  switch (grade) {
    case kAbsent: return "no element";
    case kNotCompared: return "not compared";
    case kExact: return "no error";
    case kExact + 1: return "under " + bound(grade) + " of the tolerance";
    case kFarthest: return "over " + bound(grade - 1) + " times the tolerance";
    case kUnwritten: return "never written";
    case kNonFinite: return "not finite";
    default: return bound(grade - 1) + " to " + bound(grade) + (fails(grade) ? " times" : " of") + " the tolerance";
  }
}

CellMap::CellMap(const Region& wanted, int64_t longest_side, int64_t most_cells) : region(wanted) {
  while (std::max(height(), width()) > longest_side || height() * width() > most_cells) {
    (height() >= width() ? cell_rows : cell_columns) *= 2;
  }
  const int64_t above = wanted.row % cell_rows;
  const int64_t left = wanted.column % cell_columns;
  region = {wanted.row - above, wanted.column - left, wanted.rows + above, wanted.columns + left};
  cells.resize(height() * width());
}

size_t CellMap::place_of(int64_t row, int64_t column) const {
  return (row - region.row) / cell_rows * width() + (column - region.column) / cell_columns;
}

Region CellMap::cell_around(int64_t row, int64_t column) const {
  const Region cell{row - (row - region.row) % cell_rows, column - (column - region.column) % cell_columns, cell_rows,
                    cell_columns};
  return cell.within(region);
}

std::vector<std::string> element_cells(const OutputResult& output, const ElementError& element,
                                       const std::array<int64_t, 3>& grid) {
  const bool measured = element.grade >= grade::kExact && element.grade <= grade::kFarthest;
  const bool compared = element.grade != grade::kNotCompared;
  return {element_text(output.name, element.coordinates),
          compared && element.grade != grade::kUnwritten ? number_text(output.dtype, element.value) : "-",
          compared ? number_text(output.dtype, element.expected) : "-",
          measured ? fmt::format("{:.3g}", element.error) : "-",
          !measured                   ? grade::describe(element.grade)
          : std::isinf(element.share) ? "wrong"
                                      : share_text(element.share),
          element.program.empty() ? "-" : program_text(element.program, grid),
          element.store.line == 0 ? "-" : fmt::format("{}:{}", file_name_of(element.store.file), element.store.line)};
}

double TileValues::number(size_t lane) const {
  if (is_real()) return std::bit_cast<double>(words[lane]);
  if (!pointer && dtype == DType::U64) return static_cast<double>(words[lane]);
  return static_cast<double>(static_cast<int64_t>(words[lane]));
}

std::string TileValues::text(size_t lane) const {
  if (is_real()) return number_text(dtype, number(lane));
  if (pointer) return fmt::format("{:+}", static_cast<int64_t>(words[lane]));
  if (dtype == DType::Bool) return words[lane] != 0 ? "True" : "False";
  return dtype == DType::U64 ? std::to_string(words[lane]) : std::to_string(static_cast<int64_t>(words[lane]));
}

int64_t TileValues::count(LaneState wanted) const { return std::ranges::count(states, static_cast<char>(wanted)); }

const OutputErrors* Inspection::find(std::string_view output) const {
  const auto found = std::ranges::find(outputs, output, &OutputErrors::name);
  return found != outputs.end() ? &*found : nullptr;
}

}  // namespace tilescope
