#include <algorithm>
#include <cstring>

#include "core/inspection.h"
#include "core/layout_map.h"
#include "core/report_json.h"

// The shapes are `static`, not in an unnamed namespace, so that the archive's templates find them by their arguments.

namespace tilescope {
namespace {

/// Far beyond any tensor, and small enough that sums and doublings of it cannot overflow.
constexpr int64_t kMostElements = int64_t{1} << 48;

void transfer_shape(JsonArchive& json, std::vector<int64_t>& shape) {
  json.required("shape", shape);
  double elements = 1;
  for (const int64_t extent : shape) elements *= extent < 0 ? 2.0 * kMostElements : std::max<double>(extent, 1);
  json.expect(elements <= kMostElements, "have a shape that a tensor can have");
}

template <typename Word>
void transfer_words(JsonArchive& json, std::string_view key, std::vector<Word>& words) {
  json.member(key, [&] {
    std::string bytes(reinterpret_cast<const char*>(words.data()), words.size() * sizeof(Word));
    json.base64(bytes);
    if (!json.reading()) return;
    words.resize(bytes.size() / sizeof(Word));
    std::copy_n(bytes.data(), words.size() * sizeof(Word), reinterpret_cast<char*>(words.data()));
  });
}

}  // namespace

static void transfer(JsonArchive& json, CellMap& map) {
  Region& region = map.region;
  json.required("row", region.row);
  json.required("column", region.column);
  json.required("rows", region.rows);
  json.required("columns", region.columns);
  json.required("cell_rows", map.cell_rows);
  json.required("cell_columns", map.cell_columns);
  json.member("cells", [&] { json.base64(map.cells); }, true);
  if (!json.reading()) return;
  const auto [least, most] =
      std::minmax({region.row, region.column, region.rows, region.columns, map.cell_rows, map.cell_columns});
  json.expect(least >= 0 && most <= kMostElements && map.cell_rows > 0 && map.cell_columns > 0, "have sizes in range");
  json.expect(static_cast<__int128>(map.height()) * map.width() == std::ssize(map.cells), "have a byte for each cell");
  const auto is_grade = [](char cell) { return (cell & CellMap::kLevelBits) < grade::kCount; };
  json.expect(std::ranges::all_of(map.cells, is_grade), "have a grade in each cell");
}

static void transfer(JsonArchive& json, ElementError& element) {
  json.required("coordinates", element.coordinates);
  json.field("grade", element.grade);
  json.expect(element.grade < grade::kCount, "have a grade");
  json.field("value", element.value);
  json.field("expected", element.expected);
  json.field("error", element.error);
  json.field("share", element.share);
  json.sparse("program", element.program);
  json.expect(element.program.empty() || element.program.size() == 3, "have a program of three axes");
  json.sparse("store", element.store);
  json.sparse("callers", element.callers);
}

static void transfer(JsonArchive& json, OutputErrors& output) {
  json.required("name", output.name);
  transfer_shape(json, output.shape);
  json.required("map", output.map);
  json.required("histogram", output.histogram);
  json.field("worst", output.worst);
  json.expect(output.map.region == Plane(output.shape).whole(), "have a map of its shape");
  json.expect(output.histogram.size() == grade::kCount && std::ranges::min(output.histogram) >= 0,
              "have a count for each grade");
}

static void transfer(JsonArchive& json, TileValues& tile) {
  json.required("dtype", tile.dtype);
  transfer_shape(json, tile.shape);
  json.sparse("pointer", tile.pointer);
  json.sparse("base", tile.base);
  transfer_words(json, "words", tile.words);
  json.member("states", [&] { json.base64(tile.states); });
  json.expect(std::ssize(tile.words) == Plane(tile.shape).elements && tile.states.size() == tile.words.size(),
              "have a word and a state for each element");
}

static void transfer(JsonArchive& json, TensorAccess& access) {
  json.required("kind", access.kind);
  json.field("tensor", access.tensor);
  transfer_shape(json, access.shape);
  transfer_words(json, "elements", access.elements);
}

static void transfer(JsonArchive& json, LoopTurns& loop) {
  transfer(json, loop.position);
  json.field("turns", loop.turns);
  json.sparse("chosen", loop.chosen);
}

static void transfer(JsonArchive& json, PlaceValues& place) {
  json.member("kind",
              [&] { transfer_enum(json, place.kind, {"values", "constant", "not-run", "not-in-kernel", "nothing"}); });
  json.sparse("remark", place.remark);
  json.sparse("occurrences", place.occurrences);
  json.sparse("occurrence", place.occurrence);
  json.sparse("loops", place.loops);
  json.sparse("tile", place.tile);
  json.sparse("access", place.access);
  json.expect(!place.access || (place.tile && place.tile->words.size() == place.access->elements.size()),
              "have an element for each lane");
}

static void transfer(JsonArchive& json, Inspection& inspection) {
  json.sparse("outputs", inspection.outputs);
  json.sparse("programs_traced", inspection.programs_traced);
  json.sparse("map", inspection.map);
  json.sparse("element", inspection.element);
  json.sparse("place", inspection.place);
  transfer_shared(json, "layouts", inspection.layouts);
}

void transfer_inspection(JsonArchive& json, std::shared_ptr<const Inspection>& shared) {
  transfer_shared(json, "inspection", shared);
}

}  // namespace tilescope
