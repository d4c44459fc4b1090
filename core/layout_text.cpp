#include "core/layout_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/inspection.h"
#include "core/text.h"

namespace tilescope {
namespace {

using Columns = TileLayout::Columns;

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// The axes of a tile, as fields of an element's index.
class Axes {
 public:
  explicit Axes(const std::vector<int64_t>& shape) : shape_(shape), strides_(shape.size(), 1) {
    for (size_t axis = size(); axis-- > 1;) strides_[axis - 1] = strides_[axis] * shape[axis];
  }

  size_t size() const { return shape_.size(); }
  int64_t extent(size_t axis) const { return shape_[axis]; }
  uint32_t stride(size_t axis) const { return strides_[axis]; }
  /// That of the highest bit of an index that is not 0.
  size_t of(uint32_t element) const {
    return std::ranges::find_if(strides_, [&](uint32_t stride) { return stride <= element; }) - strides_.begin();
  }

  /// "8 neighbouring columns", with that `adjective`.
  std::string steps(int64_t count, size_t axis, std::string_view adjective = "") const {
    const std::string_view noun = size() == 1 || axis + 2 < size() ? "element" : axis + 1 == size() ? "column" : "row";
    const std::string text = counted(count, fmt::format("{}{}", adjective, noun));
    return axis + 2 < size() ? fmt::format("{} along axis {}", text, axis) : text;
  }

  /// "4 down by 8 across": into how many parts the columns cut each axis.
  std::string arrangement(const Columns& columns) const {
    std::vector<std::string> parts;
    for (size_t axis = 0; axis < size(); ++axis) {
      const auto bits = std::ranges::count_if(columns, [&](uint32_t column) { return column && of(column) == axis; });
      if (bits == 0) continue;
      parts.push_back(size() == 1          ? fmt::format("{} abreast", 1 << bits)
                      : axis + 1 == size() ? fmt::format("{} across", 1 << bits)
                      : axis + 2 == size() ? fmt::format("{} down", 1 << bits)
                                           : fmt::format("{} along axis {}", 1 << bits, axis));
    }
    return join(parts, " by ");
  }

 private:
  const std::vector<int64_t>& shape_;
  std::vector<uint32_t> strides_;
};

std::string share_of_thread(const TileLayout& layout, const Axes& axes) {
  const std::vector<uint32_t> held = span_of(layout[Level::Register]);
  if (held.size() == 1) return "1 element";
  std::vector<std::pair<size_t, int64_t>> runs;
  int64_t block = 1;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    int64_t run = 1;
    while (run < axes.extent(axis) && std::ranges::binary_search(held, run * axes.stride(axis))) run *= 2;
    if (run > 1) runs.emplace_back(axis, run);
    block *= run;
  }
  if (runs.empty()) return fmt::format("{} elements, none of them neighbours", held.size());
  std::vector<std::string> sides;
  for (const auto& [axis, run] : runs) sides.push_back(axes.steps(run, axis, runs.size() == 1 ? "neighbouring " : ""));
  const std::string piece = join(sides, " by ");
  const int64_t pieces = std::ssize(held) / block;
  if (pieces == 1) return fmt::format("{}{}", runs.size() == 1 ? "" : "a patch of ", piece);
  return fmt::format("{} elements, in {} {} of {}", held.size(), pieces, runs.size() == 1 ? "runs" : "patches", piece);
}

std::string register_summary(const TileLayout& layout, std::string_view verb) {
  const Axes axes(layout.shape);
  const ElementPlaces places(layout);
  std::vector<std::string> sentences{fmt::format("Each thread {} {}.", verb, share_of_thread(layout, axes))};
  std::vector<std::string> arrangements;
  std::vector<std::string> copies;
  for (const Level level : {Level::Lane, Level::Warp, Level::Block}) {
    // A column that only repeats others makes copies, and is the highest bit of one of `places.copies()`.
    Columns distinct = layout[level];
    for (const uint64_t copy : places.copies()) {
      if (const uint32_t bit = places.part(std::bit_floor(copy), level)) distinct[std::countr_zero(bit)] = 0;
    }
    if (const auto zeros = std::ranges::count(distinct, 0)) copies.push_back(counted(1 << zeros, name_of(level)));
    if (const std::string text = axes.arrangement(distinct); !text.empty()) {
      arrangements.push_back(fmt::format("{}s{} {}", name_of(level), arrangements.empty() ? " lie" : "", text));
    }
  }
  if (!arrangements.empty()) sentences.push_back("The " + join(arrangements, ", the ") + ".");
  if (!copies.empty()) sentences.push_back("Each element is repeated in " + join(copies, " of each of ") + ".");
  return join(sentences, " ");
}

std::string shared_summary(const TileLayout& layout) {
  const Axes axes(layout.shape);
  const ElementPlaces places(layout);
  const Columns& offsets = layout[Level::Offset];
  std::string text = counted(layout.count(Level::Offset) * layout.element_bytes, "byte");
  if (layout.count(Level::Round) > 1) text += fmt::format(", filled {} times over", layout.count(Level::Round));
  if (offsets.empty() || offsets.front() == 0) return text + ".";

  // The bits of an element's index that move it by more than one bit of the offset are the swizzle's.
  const auto offset_of = [&](uint32_t element) { return places.part(places.place_of(element), Level::Offset); };
  Columns swizzling;
  uint32_t disturbed = 0;
  for (uint32_t element = 1; element < layout.elements(); element *= 2) {
    if (std::popcount(offset_of(element)) < 2) continue;
    swizzling.push_back(element);
    disturbed |= offset_of(element);
  }
  const size_t fast = axes.of(offsets.front());
  int64_t run = 1;
  while (run < axes.extent(fast) && offset_of(run * axes.stride(fast)) == run && (disturbed & run) == 0) run *= 2;
  text += run == 1 ? ", in which neighbours lie apart"
                   : fmt::format(", in pieces of {} ({} bytes)", axes.steps(run, fast, "neighbouring "),
                                 run * layout.element_bytes);
  if (swizzling.empty()) {
    text += ". Not swizzled.";
  } else if (const size_t slow = axes.of(swizzling.front()); slow == axes.of(swizzling.back())) {
    const int64_t period = swizzling.front() / axes.stride(slow);
    text += fmt::format(". Swizzled: their order changes every {}, and repeats after {}.",
                        axes.steps(period, slow).substr(period == 1 ? 2 : 0), 2 * swizzling.back() / axes.stride(slow));
  } else {
    text += ". Swizzled: their order depends on several axes.";
  }
  if (axes.size() < 2 || fast + 2 < axes.size()) return text;

  const size_t across = fast + 1 == axes.size() ? fast - 1 : fast + 1;
  if (axes.extent(across) == 1) return text;
  Columns banks;
  for (int64_t step = 1; step < axes.extent(across); step *= 2)
    banks.push_back(places.bank_of(step * axes.stride(across)));
  return fmt::format("{} One {} lies in {}.", text, across < fast ? "column" : "row",
                     counted(std::ssize(span_of(banks)) * std::max(1, layout.element_bytes / kBankBytes), "bank"));
}

/// "lane 3", "lanes 4–7", "lanes 1, 5, …, 29", of numbers in order.
std::string numbers_text(Level level, const std::vector<uint32_t>& numbers) {
  constexpr size_t kMostListed = 8;
  const std::string_view noun = name_of(level);
  if (numbers.size() == 1) return fmt::format("{} {}", noun, numbers[0]);
  const uint32_t step = numbers[1] - numbers[0];
  const bool even = numbers.back() - numbers[0] == step * (numbers.size() - 1);
  if (even && step == 1) return fmt::format("{}s {}–{}", noun, numbers[0], numbers.back());
  if (even && numbers.size() > 4) return fmt::format("{}s {}, {} … {}", noun, numbers[0], numbers[1], numbers.back());
  const auto end = numbers.begin() + std::min(numbers.size(), kMostListed);
  return fmt::format("{}s {}{}", noun, fmt::join(numbers.begin(), end, ", "),
                     end == numbers.end() ? "" : fmt::format(" and {} more", numbers.end() - end));
}

/// `place`, and all that its XOR with `copies` gives. Each of those must lie within one level.
std::string places_text(const TileLayout& layout, const ElementPlaces& places, uint64_t place,
                        const std::vector<uint64_t>& copies) {
  std::vector<std::string> parts;
  for (const Level level : {Level::Block, Level::Round, Level::Warp, Level::Lane, Level::Register}) {
    if (level == Level::Block || level == Level::Round ? layout[level].empty() : layout.shared) continue;
    Columns steps;
    for (const uint64_t copy : copies) steps.push_back(places.part(copy, level));
    std::vector<uint32_t> numbers = span_of(steps);
    for (uint32_t& number : numbers) number ^= places.part(place, level);
    std::ranges::sort(numbers);
    parts.push_back(numbers_text(level, numbers));
  }
  if (layout.shared) {
    const uint32_t byte = places.part(place, Level::Offset) * layout.element_bytes;
    const uint32_t bank = byte / kBankBytes % kBanks;
    parts.push_back(layout.element_bytes > kBankBytes ? fmt::format("byte {}, banks {}–{}", byte, bank, bank + 1)
                                                      : fmt::format("byte {}, bank {}", byte, bank));
  }
  return join(parts, ", ");
}

}  // namespace

std::string_view name_of(Level level) {
  constexpr std::array<std::string_view, kLevels.size()> kNames{"register", "lane", "warp", "block", "offset", "round"};
  return kNames[static_cast<size_t>(level)];
}

std::string layout_summary(const TileLayout& layout, std::string_view verb) {
  return layout.shared ? shared_summary(layout) : register_summary(layout, verb);
}

std::string holders_text(const TileLayout& layout, uint32_t element) {
  constexpr size_t kMostBitsListed = 2;
  const ElementPlaces places(layout);
  std::vector<uint64_t> simple;
  std::vector<uint64_t> mixed;
  for (const uint64_t copy : places.copies()) {
    const auto levels = std::ranges::count_if(kLevels, [&](Level level) { return places.part(copy, level) != 0; });
    (levels == 1 ? simple : mixed).push_back(copy);
  }
  std::vector<uint64_t> starts{places.place_of(element)};
  for (size_t bit = 0; bit < std::min(mixed.size(), kMostBitsListed); ++bit) {
    for (size_t i = 0, count = starts.size(); i < count; ++i) starts.push_back(starts[i] ^ mixed[bit]);
  }
  std::vector<std::string> parts;
  for (const uint64_t start : starts) parts.push_back(places_text(layout, places, start, simple));
  if (mixed.size() > kMostBitsListed) parts.emplace_back("and more");
  return join(parts, "; ");
}

std::string columns_text(const TileLayout& layout) {
  const Plane plane(layout.shape);
  std::vector<std::string> levels;
  for (const Level level : kLevels) {
    const bool is_usual = layout.shared ? level == Level::Offset : level <= Level::Warp;
    if (layout[level].empty() && !is_usual) continue;
    std::vector<std::string> columns;
    for (const uint32_t column : layout[level]) {
      const std::string coordinates = fmt::format("{}", fmt::join(plane.coordinates_of(column), ","));
      columns.push_back(layout.shape.size() == 1 ? coordinates : "(" + coordinates + ")");
    }
    levels.push_back(fmt::format("{} [{}]", name_of(level), join(columns, " ")));
  }
  return join(levels, " ");
}

}  // namespace tilescope
