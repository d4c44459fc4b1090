#include "profiler/analysis/tile_text.h"

#include <algorithm>

#include "core/take_integer.h"
#include "core/text.h"

namespace tilescope::profiler {
namespace {

constexpr std::string_view kDigits = "0123456789";

}  // namespace

std::string TileType::text() const {
  std::vector<std::string> extents;
  for (const int64_t extent : shape) extents.push_back(std::to_string(extent));
  return shape.empty() ? element : element + "[" + join(extents, ", ") + "]";
}

int64_t TileType::bytes() const {
  // The first number in an element's name is its width; only a pointer's has none.
  std::string_view width = std::string_view(element).substr(std::min(element.find_first_of(kDigits), element.size()));
  uint64_t bytes = (take_integer<int64_t>(width).value_or(64) + 7) / 8;
  for (const int64_t extent : shape) bytes *= extent;
  return bytes;
}

std::string_view text_after(std::string_view text, std::string_view mark) {
  const size_t found = text.find(mark);
  return found == std::string_view::npos ? std::string_view() : text.substr(found + mark.size());
}

std::string_view op_name(std::string_view line) {
  line = trim(line);
  if (line.starts_with('%')) line = text_after(line, " = ");
  if (line.starts_with('"')) line.remove_prefix(1);
  return line.substr(0, line.find_first_of(" \"("));
}

std::optional<int64_t> integer_attribute(std::string_view line, std::string_view name) {
  std::string_view value = text_after(line, std::string(name) + "=");
  return take_integer<int64_t>(value);
}

TileType leading_type(std::string_view text) {
  TileType type;
  const auto take_extents = [&] {
    while (const std::optional<int64_t> extent = take_integer<int64_t>(text)) {
      type.shape.push_back(*extent);
      if (text.starts_with('x') || text.starts_with(',')) text.remove_prefix(1);
    }
  };
  take_extents();
  type.element = text.substr(0, text.find_first_of("[,<> "));
  text.remove_prefix(type.element.size());
  if (text.starts_with('[')) {
    text.remove_prefix(1);
    take_extents();
  }
  return type;
}

}  // namespace tilescope::profiler
