#include "core/layout_map.h"

#include <algorithm>

#include "core/layout_text.h"
#include "core/report_json.h"

// The shapes are `static`, not in an unnamed namespace, so that the archive's templates find them by their arguments.

namespace tilescope {

std::vector<int> LayoutMap::names_at(const SourcePosition& word) const {
  std::vector<int> found;
  for (int i = 0; i < std::ssize(names); ++i) {
    if (names[i].position.line == word.line && names[i].position == word) found.push_back(i);
  }
  return found;
}

static void transfer(JsonArchive& json, TileLayout& layout) {
  json.required("shape", layout.shape);
  json.required("element_bytes", layout.element_bytes);
  json.sparse("shared", layout.shared);
  for (const Level level : kLevels) json.sparse(name_of(level), layout[level]);
  json.sparse("encoding", layout.encoding);
  json.sparse("problem", layout.problem);
  json.sparse("caveat", layout.caveat);
  json.expect(!layout.problem.empty() || is_well_formed(layout), "have a place for each element");
}

static void transfer(JsonArchive& json, Placement& placement) {
  json.required("layout", placement.layout);
  json.field("how", placement.how);
  json.field("line", placement.line);
  json.sparse("used_at", placement.used_at);
  json.sparse("is_copy", placement.is_copy);
}

static void transfer(JsonArchive& json, NamedTile& name) {
  transfer(json, name.position);
  json.field("name", name.name);
  json.member("role", [&] { transfer_enum(json, name.role, {"read", "assigned", "call", "temporary"}); });
  json.sparse("part", name.part);
  json.sparse("called", name.called);
  json.field("type", name.type);
  json.sparse("is_tile", name.is_tile);
  json.field("value", name.value);
  json.sparse("placement", name.placement);
  json.sparse("listed", name.listed);
}

static void transfer(JsonArchive& json, ListedLine& line) {
  json.required("line", line.line);
  json.required("name", line.name);
  json.sparse("placement", line.placement);
}

void transfer(JsonArchive& json, LayoutMap& map) {
  json.sparse("stage", map.stage);
  json.sparse("remark", map.remark);
  json.field("layouts", map.layouts);
  json.field("values", map.values);
  json.field("names", map.names);
  json.field("lines", map.lines);
  const auto has = [](const auto& list, int index) { return index >= 0 && index < std::ssize(list); };
  const auto is_placed = [&](int value, int placement) {
    return has(map.values, value) && has(map.values[value], placement);
  };
  bool linked = true;
  for (const std::vector<Placement>& value : map.values) {
    for (const Placement& placement : value) linked &= has(map.layouts, placement.layout);
  }
  for (const NamedTile& name : map.names) linked &= name.value == -1 || is_placed(name.value, name.placement);
  for (const ListedLine& line : map.lines) {
    linked &= has(map.names, line.name) && is_placed(map.names[line.name].value, line.placement);
  }
  json.expect(linked, "refer only to what it has");
}

}  // namespace tilescope
