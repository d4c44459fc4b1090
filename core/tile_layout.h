#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace tilescope {

/// The parts of a place in the hardware. A tile in registers uses the first four, and one in shared memory the last
/// three: `Round` is for a tile that passes through a smaller buffer piece by piece.
enum class Level : uint8_t { Register, Lane, Warp, Block, Offset, Round };
constexpr std::array kLevels{Level::Register, Level::Lane, Level::Warp, Level::Block, Level::Offset, Level::Round};

constexpr int kBanks = 32;
constexpr int kBankBytes = 4;
/// As many as Triton allows, four times over.
constexpr int64_t kMostTileElements = int64_t{1} << 22;

/// Where some toolchain keeps the elements of a tile. Each bit of each level has a column, and the XOR of the columns
/// that a place selects is the row-major index of its element, as in compiler/layout/layout.h.
struct TileLayout {
  using Columns = std::vector<uint32_t>;

  std::vector<int64_t> shape;
  int element_bytes = 4;
  bool shared = false;
  std::array<Columns, kLevels.size()> columns;
  std::string encoding;  ///< As the listing spells it.
  std::string problem;   ///< Why it could not be read; it then has no columns.
  std::string caveat;

  Columns& operator[](Level level) { return columns[static_cast<size_t>(level)]; }
  const Columns& operator[](Level level) const { return columns[static_cast<size_t>(level)]; }
  int64_t count(Level level) const { return int64_t{1} << (*this)[level].size(); }
  int64_t elements() const;
  /// The XOR of the columns that `number` selects.
  uint32_t element_at(Level level, uint64_t number) const;

  bool operator==(const TileLayout&) const = default;
};

/// Whether every extent is a power of two, and the tile not too large.
bool is_tile_shape(const std::vector<int64_t>& shape);
/// Whether every element has a place, and every place an element. All that follows needs this.
bool is_well_formed(const TileLayout& layout);

/// The inverse of a layout. A place is one word, with the bits of each level side by side.
class ElementPlaces {
 public:
  explicit ElementPlaces(const TileLayout& layout);

  /// Where there are copies, that in the first thread.
  uint64_t place_of(uint32_t element) const;
  /// A place's XOR with any of these holds the same element.
  const std::vector<uint64_t>& copies() const { return copies_; }
  uint32_t part(uint64_t place, Level level) const;
  /// Of the element's first byte, if the buffer starts in bank 0.
  int bank_of(uint32_t element) const;
  bool holds_all() const { return holds_all_; }

 private:
  std::array<int, kLevels.size() + 1> first_bits_{};
  std::vector<uint64_t> inverse_;  ///< For each bit of an element's index.
  std::vector<uint64_t> copies_;
  int element_bytes_;
  bool holds_all_ = true;
};

/// Every XOR of some of the vectors, once each and in order.
std::vector<uint32_t> span_of(const std::vector<uint32_t>& vectors);

}  // namespace tilescope
