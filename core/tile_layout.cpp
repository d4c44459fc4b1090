#include "core/tile_layout.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace tilescope {
namespace {

template <typename Word>
Word combine(const std::vector<Word>& vectors, uint64_t selected) {
  Word sum = 0;
  for (size_t i = 0; i < vectors.size(); ++i) {
    if ((selected >> i & 1) != 0) sum ^= vectors[i];
  }
  return sum;
}

}  // namespace

int64_t TileLayout::elements() const {
  int64_t product = 1;
  for (const int64_t extent : shape) product *= extent;
  return product;
}

uint32_t TileLayout::element_at(Level level, uint64_t number) const { return combine((*this)[level], number); }

bool is_tile_shape(const std::vector<int64_t>& shape) {
  int64_t room = kMostTileElements;
  for (const int64_t extent : shape) {
    if (extent < 1 || extent > room || !std::has_single_bit(static_cast<uint64_t>(extent))) return false;
    room /= extent;
  }
  return true;
}

bool is_well_formed(const TileLayout& layout) {
  if (!is_tile_shape(layout.shape) || layout.element_bytes < 1 || layout.element_bytes > 8) return false;
  size_t bits = 0;
  for (const TileLayout::Columns& columns : layout.columns) {
    bits += columns.size();
    if (std::cmp_greater(columns.size(), std::countr_zero(static_cast<uint64_t>(kMostTileElements)))) return false;
    if (std::ranges::any_of(columns, [&](uint32_t column) { return column >= layout.elements(); })) return false;
  }
  return bits < 64 && ElementPlaces(layout).holds_all();
}

ElementPlaces::ElementPlaces(const TileLayout& layout) : element_bytes_(layout.element_bytes) {
  struct Row {
    uint32_t element = 0;
    uint64_t place = 0;
  };
  std::array<Row, 33> pivots{};  // By the width of the element.
  const auto reduced = [&](Row row) {
    while (row.element != 0 && pivots[std::bit_width(row.element)].element != 0) {
      const Row& pivot = pivots[std::bit_width(row.element)];
      row = {row.element ^ pivot.element, row.place ^ pivot.place};
    }
    return row;
  };
  int bit = 0;
  for (size_t level = 0; level < kLevels.size(); ++level) {
    for (const uint32_t column : layout.columns[level]) {
      const Row row = reduced({column, uint64_t{1} << bit++});
      if (row.element == 0) copies_.push_back(row.place);
      pivots[std::bit_width(row.element)] = row;
    }
    first_bits_[level + 1] = bit;
  }
  for (uint32_t element = 1; element < layout.elements(); element *= 2) {
    const Row row = reduced({element, 0});
    holds_all_ &= row.element == 0;
    inverse_.push_back(row.place);
  }
}

uint64_t ElementPlaces::place_of(uint32_t element) const { return combine(inverse_, element); }

uint32_t ElementPlaces::part(uint64_t place, Level level) const {
  const auto index = static_cast<size_t>(level);
  return (place & ((uint64_t{1} << first_bits_[index + 1]) - 1)) >> first_bits_[index];
}

int ElementPlaces::bank_of(uint32_t element) const {
  return static_cast<int>(part(place_of(element), Level::Offset) * element_bytes_ / kBankBytes % kBanks);
}

std::vector<uint32_t> span_of(const std::vector<uint32_t>& vectors) {
  std::vector<uint32_t> all{0};
  for (const uint32_t vector : vectors) {
    if (std::ranges::find(all, vector) != all.end()) continue;
    for (size_t i = 0, count = all.size(); i < count; ++i) all.push_back(all[i] ^ vector);
  }
  std::ranges::sort(all);
  return all;
}

}  // namespace tilescope
