#include "app/gui/models/tile_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/report_text.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

bool has_value(const TileValues& tile, size_t lane) {
  return tile.state(lane) == LaneState::Plain || tile.state(lane) == LaneState::Undefined;
}

void add_count(std::string& text, int64_t count, std::string_view what) {
  if (count > 0) text += fmt::format("{}{} {}", text.empty() ? "" : "; ", count, what);
}

}  // namespace

TileRange range_of(const TileValues& tile) {
  TileRange range{std::numeric_limits<double>::infinity(), -std::numeric_limits<double>::infinity()};
  for (size_t lane = 0; lane < tile.words.size(); ++lane) {
    const double value = tile.number(lane);
    if (has_value(tile, lane) && std::isfinite(value))
      range = {std::min(range.least, value), std::max(range.most, value)};
  }
  return range;
}

std::string type_text(const TileValues& tile) {
  return element_text(fmt::format("{}{}", tile.pointer ? "*" : "", name_of(tile.dtype)), tile.shape);
}

std::string range_text(const TileValues& tile) {
  int64_t nans = 0;
  int64_t infinities = 0;
  int64_t finite = 0;
  double sum = 0;
  for (size_t lane = 0; lane < tile.words.size(); ++lane) {
    if (!has_value(tile, lane)) continue;
    const double value = tile.number(lane);
    ++(std::isnan(value) ? nans : std::isinf(value) ? infinities : finite);
    if (std::isfinite(value)) sum += value;
  }
  const auto [least, most] = range_of(tile);
  const auto spell = [&](double value) { return number_text(tile.pointer ? DType::I64 : tile.dtype, value); };
  std::string text;
  if (tile.words.size() == 1 && has_value(tile, 0)) {
    text = tile.text(0);
    nans = infinities = 0;
  } else if (finite > 0 && !tile.pointer && tile.dtype == DType::Bool) {
    text = fmt::format("{:.0f} of {} true", sum, finite);
  } else if (finite > 0) {
    text = least == most ? "all " + spell(least) : fmt::format("from {} to {}", spell(least), spell(most));
    if (tile.is_real() && least != most) text += fmt::format(", mean {:.4g}", sum / static_cast<double>(finite));
  }
  if (tile.pointer) text += tile.base.empty() ? ", as addresses" : ", in elements from the start of " + tile.base;
  add_count(text, nans, "NaN");
  add_count(text, infinities, "infinite");
  add_count(text, tile.count(LaneState::Undefined), "undefined");
  return text;
}

std::string access_text(const TensorAccess& access, const TileValues& lanes) {
  const Plane plane(access.shape);
  std::vector<int64_t> least = access.shape;
  std::vector<int64_t> most(least.size(), 0);
  int64_t touched = 0;
  for (size_t lane = 0; lane < access.elements.size(); ++lane) {
    if (access.elements[lane] < 0 || !has_value(lanes, lane)) continue;
    ++touched;
    const std::vector<int64_t> coordinates = plane.coordinates_of(access.elements[lane]);
    for (size_t axis = 0; axis < coordinates.size(); ++axis) {
      least[axis] = std::min(least[axis], coordinates[axis]);
      most[axis] = std::max(most[axis], coordinates[axis]);
    }
  }
  std::vector<std::string> ranges;
  for (size_t axis = 0; axis < least.size(); ++axis) {
    ranges.push_back(least[axis] == most[axis] ? std::to_string(most[axis])
                                               : fmt::format("{}..{}", least[axis], most[axis]));
  }
  const std::string tensor = access.tensor.empty() ? "any tensor" : access.tensor;
  std::string text = touched == 0 ? fmt::format("{} of nothing in {}", access.kind, tensor)
                                  : fmt::format("{} of {} element{} in {}[{}]", access.kind, touched,
                                                touched == 1 ? "" : "s", tensor, join(ranges, ", "));
  add_count(text, lanes.count(LaneState::MaskedOff), "masked off");
  add_count(text, lanes.count(LaneState::OutOfBounds), "out of bounds");
  return text;
}

std::string lane_text(const PlaceValues& place, size_t lane) {
  const TileValues& tile = *place.tile;
  const std::vector<int64_t> coordinates = Plane(tile.shape).coordinates_of(static_cast<int64_t>(lane));
  std::string text = coordinates.empty() ? tile.text(lane) : element_text("", coordinates) + " = " + tile.text(lane);
  if (place.access && place.access->elements[lane] >= 0) {
    const TensorAccess& access = *place.access;
    text += ", at " + element_text(access.tensor, Plane(access.shape).coordinates_of(access.elements[lane]));
  }
  switch (tile.state(lane)) {
    case LaneState::Undefined: return text + ", undefined: it comes from a masked-off or padding element";
    case LaneState::MaskedOff: return text + ", masked off";
    case LaneState::OutOfBounds: return text + ", out of bounds";
    case LaneState::Plain: break;
  }
  return text;
}

}  // namespace tilescope::gui
