#include "app/gui/models/map_raster.h"

#include <algorithm>
#include <cmath>

namespace tilescope::gui {
namespace {

constexpr int kLoudPixels = 3;
constexpr double kClosestBordersPixels = 6;

/// Where nearly every cell has a border, the tiles are smaller than the cells, and the lines would be the cells'.
bool borders_are_apart(const CellMap& map, uint8_t bit, int64_t cell_elements, double scale) {
  const auto count = std::ranges::count_if(map.cells, [bit](char cell) { return (cell & bit) != 0; });
  if (count == 0) return true;
  const double cells_apart = static_cast<double>(map.cells.size()) / static_cast<double>(count);
  return (cell_elements == 1 || cells_apart > 1.5) &&
         cells_apart * static_cast<double>(cell_elements) * scale >= kClosestBordersPixels;
}

}  // namespace

MapRaster::MapRaster(const AxisView& across, const AxisView& down, uint8_t loud)
    : across_(across), down_(down), loud_(loud), pixels_(static_cast<size_t>(across.pixels) * down.pixels) {}

std::vector<MapRaster::Span> MapRaster::spans(const AxisView& axis, int64_t start, int64_t length, int64_t step) {
  const auto pixel = [&](int64_t element) {
    return static_cast<int>(std::clamp(std::floor(axis.pixel_of(element)), -16.0, axis.pixels + 16.0));
  };
  std::vector<Span> all;
  for (int64_t at = 0; at < length; at += step) {
    const int from = pixel(start + at);
    all.push_back({from, std::max(from + 1, pixel(start + std::min(at + step, length)))});
  }
  return all;
}

void MapRaster::raise(Span across, Span down, uint8_t level) {
  for (int y = std::max(0, down.from); y < std::min(down.to, down_.pixels); ++y) {
    uint8_t* row = pixels_.data() + static_cast<size_t>(y) * across_.pixels;
    for (int x = std::max(0, across.from); x < std::min(across.to, across_.pixels); ++x)
      row[x] = std::max(row[x], level);
  }
}

bool MapRaster::draw(const CellMap& map) {
  if (map.cells.empty()) return true;
  const std::vector<Span> columns = spans(across_, map.region.column, map.region.columns, map.cell_columns);
  const std::vector<Span> rows = spans(down_, map.region.row, map.region.rows, map.cell_rows);
  const int left = std::clamp(columns.front().from, 0, across_.pixels);
  const int right = std::clamp(columns.back().to, 0, across_.pixels);
  for (int y = std::max(0, rows.front().from); y < std::min(rows.back().to, down_.pixels); ++y) {
    std::fill_n(pixels_.data() + static_cast<size_t>(y) * across_.pixels + left, right - left, 0);
  }

  const bool upright = borders_are_apart(map, CellMap::kLeftBorder, map.cell_columns, across_.scale);
  const bool level = borders_are_apart(map, CellMap::kTopBorder, map.cell_rows, down_.scale);
  const auto widened = [](Span span) {
    return span.to - span.from < kLoudPixels ? Span{span.from - 1, span.to + 1} : span;
  };
  const char* next = map.cells.data();
  for (const Span down : rows) {
    for (const Span across : columns) {
      const auto cell = static_cast<uint8_t>(*next++);
      const uint8_t grade = cell & CellMap::kLevelBits;
      grade >= loud_ ? raise(widened(across), widened(down), grade) : raise(across, down, grade);
      if (upright && (cell & CellMap::kLeftBorder) != 0) raise({across.from, across.from + 1}, down, kBorder);
      if (level && (cell & CellMap::kTopBorder) != 0) raise(across, {down.from, down.from + 1}, kBorder);
    }
  }
  return upright && level;
}

CellMap footprint_map(const TensorAccess& access, const TileValues& lanes, const Region& region) {
  const Plane plane(access.shape);
  CellMap map(region, kDetailCells, kDetailCells * kDetailCells);
  std::ranges::fill(map.cells, Untouched);
  for (int64_t x = 0, y = map.height() - 1; y >= 0 && x < map.width(); ++x) {
    const int64_t first =
        (map.region.row + y * map.cell_rows) * plane.columns + map.region.column + x * map.cell_columns;
    if (first >= plane.elements) map.cells[y * map.width() + x] = NoElement;
  }
  for (size_t lane = 0; lane < access.elements.size(); ++lane) {
    const int64_t index = access.elements[lane];
    if (index < 0 || !map.region.contains(index / plane.columns, index % plane.columns)) continue;
    char& cell = map.cells[map.place_of(index / plane.columns, index % plane.columns)];
    cell = std::max<char>(cell, lanes.state(lane) == LaneState::MaskedOff ? SkippedByMask : Touched);
  }
  return map;
}

Region footprint_bounds(const TensorAccess& access) {
  const Plane plane(access.shape);
  int64_t top = plane.rows;
  int64_t left = plane.columns;
  int64_t bottom = 0;
  int64_t right = 0;
  for (const int64_t index : access.elements) {
    if (index < 0) continue;
    top = std::min(top, index / plane.columns);
    bottom = std::max(bottom, index / plane.columns + 1);
    left = std::min(left, index % plane.columns);
    right = std::max(right, index % plane.columns + 1);
  }
  return {top, left, bottom - top, right - left};
}

}  // namespace tilescope::gui
