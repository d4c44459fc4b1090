#include "app/cli/text_width.h"

#include <clocale>
#include <cwchar>

namespace tilescope::cli {
namespace {

size_t cells_of(std::string_view point) {
  if (point.size() == 1) return 1;
  static locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (utf8 == nullptr) return 1;
  locale_t before = uselocale(utf8);
  wchar_t wide = 0;
  std::mbstate_t state{};
  const int cells = std::mbrtowc(&wide, point.data(), point.size(), &state) == point.size() ? wcwidth(wide) : -1;
  uselocale(before);
  return cells < 0 ? 1 : cells;
}

}  // namespace

std::vector<std::string_view> code_points(std::string_view text) {
  std::vector<std::string_view> points;
  while (!text.empty()) {
    size_t size = 1;
    while (size < text.size() && size < 4 && (text[size] & 0xC0) == 0x80) ++size;
    points.push_back(text.substr(0, size));
    text.remove_prefix(size);
  }
  return points;
}

size_t width_of(std::string_view text) {
  size_t width = 0;
  bool in_code = false;
  for (const std::string_view point : code_points(text)) {
    in_code = in_code || point == "\033";
    if (!in_code) width += cells_of(point);
    in_code = in_code && point != "m";
  }
  return width;
}

std::string shortened(std::string_view text, size_t width) {
  constexpr std::string_view kEllipsis = "...";
  if (width_of(text) <= width) return std::string(text);
  std::string kept;
  size_t used = kEllipsis.size();
  for (const std::string_view point : code_points(text)) {
    used += cells_of(point);
    if (used > width) break;
    kept += point;
  }
  return kept.append(kEllipsis);
}

}  // namespace tilescope::cli
