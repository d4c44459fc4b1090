#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/tensor.h"

namespace tilescope::profiler {

/// Where memory that no tensor owns lies, seen from the tensors of one storage.
enum class GuardSide : uint8_t { Before, Between, After };
constexpr std::array kGuardSides{GuardSide::Before, GuardSide::Between, GuardSide::After};

/// Beside floats the patterns are NaN, a large number and a negative one, since a maximum ignores NaN. Beside integers,
/// which may become addresses, they are zero and two small numbers.
constexpr int kGuardPatterns = 3;
/// A pattern for each side.
using GuardFill = std::array<int, kGuardSides.size()>;

/// What changed on one side of a storage. Places are bytes from the storage's start.
struct StrayWrite {
  size_t storage = 0;
  GuardSide side = GuardSide::After;
  int64_t lowest = 0;
  int64_t highest = 0;
  int64_t elements = 0;
};

/// The length of the zone on each side of a storage of this size. It keeps the allocation's alignment.
size_t guard_bytes(size_t storage_bytes);

/// The memory round one storage and between its elements, which no kernel may touch.
class GuardZones {
 public:
  struct Piece {
    int64_t start = 0;  ///< From the storage's start.
    int64_t size = 0;
    GuardSide side = GuardSide::After;
    bool holds_elements = false;  ///< Only its gaps are guards.
  };

  GuardZones(const TensorSet& tensors, size_t storage);

  /// If the storage has gaps, these cover its elements too. Of a wide gap they cover only the two ends.
  const std::vector<Piece>& pieces() const { return pieces_; }
  bool has_gaps() const { return owned_.has_value(); }

  /// Makes `bytes` what the piece holds before a launch.
  void paint(const Piece& piece, const GuardFill& fill, const Storage& elements, std::vector<std::byte>& bytes) const;
  /// Adds to `found` where `bytes`, which the piece holds now, differ from its pattern.
  void inspect(const Piece& piece, const GuardFill& fill, const std::vector<std::byte>& bytes,
               std::vector<StrayWrite>& found) const;
  /// Zeroes the gaps of a copy that came from the GPU.
  void clear_gaps(Storage& copy) const;

 private:
  void add(int64_t start, int64_t end, bool holds_elements);
  void add_gaps(const std::vector<ByteRange>& used);
  void fill_with_pattern(const Piece& piece, const GuardFill& fill, std::vector<std::byte>& bytes) const;

  size_t storage_;
  int64_t size_;
  int64_t lowest_owned_;
  DType dtype_ = DType::U8;
  std::optional<Storage> owned_;  ///< 0xFF for each byte of an element.
  std::vector<Piece> pieces_;
};

}  // namespace tilescope::profiler
