#pragma once

// A closer look at a launch: where the errors of a run's outputs lie, and what one program's variables hold.

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/diagnostic.h"
#include "core/run_result.h"

namespace tilescope {

struct Region {
  int64_t row = 0;
  int64_t column = 0;
  int64_t rows = 0;
  int64_t columns = 0;

  bool empty() const { return rows <= 0 || columns <= 0; }
  bool contains(int64_t at_row, int64_t at_column) const;
  bool contains(const Region& other) const;
  Region within(const Region& bounds) const;

  bool operator==(const Region&) const = default;
};

/// An array of any rank laid out in two dimensions, in row-major order. Its last axis that is longer than 1 gives the
/// columns and the others the rows. With only one such axis it is wrapped, so its last row may be short.
struct Plane {
  Plane() = default;
  explicit Plane(std::vector<int64_t> array_shape);

  std::vector<int64_t> shape;
  int64_t elements = 0;
  int64_t rows = 0;
  int64_t columns = 0;
  bool wrapped = false;

  Region whole() const { return {0, 0, rows, columns}; }
  std::vector<int64_t> coordinates_of(int64_t index) const;
  /// Nothing for coordinates outside the shape.
  std::optional<int64_t> index_of(const std::vector<int64_t>& coordinates) const;
};

/// How an element fares, on a scale where the greater is the more worth seeing.
namespace grade {

constexpr uint8_t kAbsent = 0;  ///< Past the end of a wrapped array.
constexpr uint8_t kNotCompared = 1;
constexpr uint8_t kExact = 2;
/// The grades on either side of this one are powers of two: `kAtTolerance + n` is for shares of the tolerance above
/// 2^(n-1) and up to 2^n. Those at the two ends take all beyond.
constexpr uint8_t kAtTolerance = 17;
constexpr uint8_t kFarthest = 32;
constexpr uint8_t kUnwritten = 33;
constexpr uint8_t kNonFinite = 34;  ///< NaN or infinite where the reference is finite.
constexpr uint8_t kCount = 35;

uint8_t of_share(double share);
constexpr bool fails(uint8_t grade) { return grade > kAtTolerance; }
/// "25% to 50% of the tolerance", "never written".
std::string describe(uint8_t grade);

}  // namespace grade

/// A region of a plane in cells, each of which has the greatest level among its elements.
struct CellMap {
  static constexpr uint8_t kLevelBits = 0x3F;
  /// Another program wrote the cell's first element than that of the cell to its left, or of the one above.
  static constexpr uint8_t kLeftBorder = 0x40;
  static constexpr uint8_t kTopBorder = 0x80;

  CellMap() = default;
  /// With cells of level 0, as fine as `most_cells` and `longest_side` allow. Their sides are powers of two, and the
  /// region grows to start on a multiple of them, so that they do not straddle tiles.
  CellMap(const Region& wanted, int64_t longest_side, int64_t most_cells);

  Region region;
  int64_t cell_rows = 1;  ///< The elements that one cell spans.
  int64_t cell_columns = 1;
  std::string cells;  ///< A byte each, row by row.

  int64_t height() const { return (region.rows + cell_rows - 1) / cell_rows; }
  int64_t width() const { return (region.columns + cell_columns - 1) / cell_columns; }
  uint8_t at(int64_t y, int64_t x) const { return static_cast<uint8_t>(cells[y * width() + x]); }
  /// Of the cell that holds an element of the region.
  size_t place_of(int64_t row, int64_t column) const;
  Region cell_around(int64_t row, int64_t column) const;

  bool operator==(const CellMap&) const = default;
};

/// The longest side of a map that is asked for.
constexpr int64_t kDetailCells = 512;

struct ElementError {
  std::vector<int64_t> coordinates;
  uint8_t grade = grade::kNotCompared;
  double value = 0;
  double expected = 0;
  double error = 0;
  double share = 0;              ///< Of the element's allowance.
  std::vector<int64_t> program;  ///< That wrote it; empty if none did, or none that was interpreted.
  SourcePosition store;
  std::vector<SourcePosition> callers;

  bool operator==(const ElementError&) const = default;
};

/// For a table: the element, its value, the expected one, the error, its share, the program and the store.
std::vector<std::string> element_cells(const OutputResult& output, const ElementError& element,
                                       const std::array<int64_t, 3>& grid);

struct OutputErrors {
  std::string name;
  std::vector<int64_t> shape;
  CellMap map;                     ///< Of grades, over the whole plane.
  std::vector<int64_t> histogram;  ///< The count of elements by grade.
  std::vector<ElementError> worst;

  bool operator==(const OutputErrors&) const = default;
};

enum class LaneState : uint8_t { Plain, Undefined, MaskedOff, OutOfBounds };

/// A scalar or tile as one program computed it.
struct TileValues {
  DType dtype = DType::I32;
  std::vector<int64_t> shape;
  bool pointer = false;
  std::string base;             ///< For pointers: the tensor from whose start they are counted, or "".
  std::vector<uint64_t> words;  ///< The bits of doubles for floats, extended integers, or pointers' offsets.
  std::string states;           ///< A LaneState for each element.

  bool is_real() const { return !pointer && is_float(dtype); }
  double number(size_t lane) const;
  std::string text(size_t lane) const;
  LaneState state(size_t lane) const { return static_cast<LaneState>(states[lane]); }
  int64_t count(LaneState wanted) const;

  bool operator==(const TileValues&) const = default;
};

/// What one load, store or atomic touched. Its lanes are those of the tile that it moved.
struct TensorAccess {
  std::string kind;  ///< "load", "store" or "atomic".
  std::string tensor;
  std::vector<int64_t> shape;
  std::vector<int64_t> elements;  ///< For each lane, the index in the tensor, or -1 for an address that is no element.

  bool operator==(const TensorAccess&) const = default;
};

struct LoopTurns {
  SourcePosition position;
  int64_t turns = 0;  ///< In this program, at the chosen turns of the loops round it.
  int64_t chosen = 0;

  bool operator==(const LoopTurns&) const = default;
};

/// What one place in the source holds for one program, at one turn of each loop round it.
struct PlaceValues {
  enum class Kind {
    Values,
    Constant,
    NotRun,       ///< In this program, at these turns.
    NotInKernel,  ///< No code is made of its line.
    Nothing,      ///< It is no variable and no call.
  };
  Kind kind = Kind::Nothing;
  std::string remark;  ///< For all but Values: what to say in place of them. With Values, any caveat.
  /// One for each time that the place was inlined or unrolled, and each part of what it holds.
  std::vector<std::string> occurrences;
  int occurrence = 0;            ///< The one that the rest is about.
  std::vector<LoopTurns> loops;  ///< Outermost first.
  std::optional<TileValues> tile;
  std::optional<TensorAccess> access;

  bool operator==(const PlaceValues&) const = default;
};

struct LayoutMap;  // core/layout_map.h

struct Inspection {
  std::vector<OutputErrors> outputs;  ///< Of a run.
  /// For how many programs it is known what they wrote, which is where tile borders and writers come from.
  int64_t programs_traced = 0;

  // The answer to a query is one of these.
  std::optional<CellMap> map;
  std::optional<ElementError> element;
  std::optional<PlaceValues> place;
  std::shared_ptr<const LayoutMap> layouts;

  const OutputErrors* find(std::string_view output) const;

  bool operator==(const Inspection&) const = default;
};

class JsonArchive;
/// As the member `inspection` of a report, if there is one.
void transfer_inspection(JsonArchive& json, std::shared_ptr<const Inspection>& shared);

}  // namespace tilescope
