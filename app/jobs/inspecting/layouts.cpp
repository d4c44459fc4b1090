#include "app/jobs/inspecting/layouts.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "app/jobs/inspecting/source.h"
#include "app/jobs/inspecting/tracing.h"
#include "core/report_json.h"
#include "core/report_text.h"
#include "core/text.h"

namespace tilescope::jobs {
namespace {

using layout::ListedTile;
using Kind = ListedTile::Kind;
using Role = NamedTile::Role;

class MapBuilder {
 public:
  MapBuilder(const Listing& listing, layout::ListedTiles listed) : listing_(listing), listed_(std::move(listed)) {
    origins_ = origins_of(listed_);
    for (int i = 0; i < std::ssize(origins_); ++i) versions_[origins_[i]].push_back(i);
  }

  void add_names(const ir::Kernel& kernel, const triton::Mentions& mentions, const Tracer& trace) {
    std::set<std::tuple<std::string, int, int, std::string, std::string, std::string, int>> seen;
    for (const triton::Mention& mention : mentions.words) {
      const SourcePosition& place = mention.position;
      NamedTile name{.position = place,
                     .name = mention.name,
                     .role = mention.call       ? Role::Call
                             : mention.assigned ? Role::Assigned
                                                : Role::Read,
                     .part = mention.part,
                     .called = join(calls_text(kernel, mention.loc, place.file), ", "),
                     .type = mention.description};
      if (mention.value) {
        const ir::Type& type = kernel.type(*mention.value);
        name.type = element_text(to_string(type.with_shape({})), type.shape);
        name.is_tile = !type.is_scalar();
        if (name.is_tile && trace) place_name(name, trace(*mention.value));
      }
      // The copies of an unrolled loop are worth telling apart only where they differ.
      if (seen.emplace(place.file, place.line, place.column, name.part, name.called, name.type, look_of(name.value))
              .second) {
        map_.names.push_back(std::move(name));
      }
    }
  }

  LayoutMap finish(std::string remark) && {
    add_temporaries();
    sort_names();
    choose_listed();
    link_lines();
    map_.stage = listing_.name;
    map_.remark = std::move(remark);
    map_.layouts = std::move(listed_.layouts);
    return std::move(map_);
  }

 private:
  /// The index of the value that lives in these tiles, and in all that they are moved to and from; -1 for none.
  int value_of(const std::vector<int>& tiles) {
    std::set<int> origins;
    for (const int tile : tiles) origins.insert(origins_[tile]);
    const auto [known, is_new] = values_.try_emplace(origins, -1);
    if (!is_new) return known->second;
    std::vector<Placement> placements;
    for (const int origin : origins) {
      for (const int tile : versions_[origin]) {
        if (listed_.tiles[tile].kind == Kind::Barrier) return -1;
      }
      for (const int tile : in_order_of_flow(versions_[origin])) add_placement(placements, tile);
    }
    if (placements.empty()) return -1;
    for (Placement& placement : placements) {
      std::ranges::sort(placement.used_at);
      const auto repeats = std::ranges::unique(placement.used_at);
      placement.used_at.erase(repeats.begin(), repeats.end());
    }
    map_.values.push_back(std::move(placements));
    value_origins_.push_back(std::move(origins));
    return known->second = static_cast<int>(map_.values.size()) - 1;
  }

  /// A buffer is made before it is filled, and a conversion is listed before its scratch memory.
  std::vector<int> in_order_of_flow(std::vector<int> tiles) const {
    std::ranges::sort(tiles, {}, [&](int index) {
      const ListedTile& tile = listed_.tiles[index];
      return std::tuple(tile.op != "async_copy", tile.line, tile.kind != Kind::Step, index);
    });
    return tiles;
  }

  void add_placement(std::vector<Placement>& placements, int index) const {
    const ListedTile& tile = listed_.tiles[index];
    if (tile.kind == Kind::View) return;
    auto same = std::ranges::find(placements, tile.layout, &Placement::layout);
    if (same == placements.end()) {
      const bool is_carried = tile.kind == Kind::Argument || is_listed(" for while if ", tile.op);
      const std::string how = !tile.how.empty()       ? tile.how
                              : is_carried            ? "handed on by the loop, branch or call"
                              : tile.op == "constant" ? "as some use of an equal constant wants it"
                              : placements.empty()    ? "computed"
                                                      : "computed again";
      same = placements.insert(same, {tile.layout, how, tile.line + 1, {}, tile.op == "async_copy"});
    }
    for (const int line : tile.used_at) {
      if (const int source = listing_.lines[line].source.line) same->used_at.push_back(source);
    }
  }

  /// The same number for values with the same layouts.
  int look_of(int value) {
    std::vector<int> layouts;
    for (size_t i = 0; value >= 0 && i < map_.values[value].size(); ++i)
      layouts.push_back(map_.values[value][i].layout);
    return looks_.try_emplace(layouts, looks_.size()).first->second;
  }

  /// Prefers the layout in which the name's own line reads it, and else the first in registers.
  void place_name(NamedTile& name, const std::vector<int>& tiles) {
    name.value = value_of(tiles);
    if (name.value < 0) return;
    const std::vector<Placement>& placements = map_.values[name.value];
    const auto best = std::ranges::max_element(placements, {}, [&](const Placement& placement) {
      const bool is_here = name.role != Role::Assigned && std::ranges::count(placement.used_at, name.position.line) > 0;
      return std::tuple(is_here, !placement.is_copy, !listed_.layouts[placement.layout].shared);
    });
    name.placement = static_cast<int>(best - placements.begin());
  }

  int placement_of(int value, int tile) const {
    const std::vector<Placement>& placements = map_.values[value];
    auto found = std::ranges::find(placements, listed_.tiles[tile].layout, &Placement::layout);
    if (found == placements.end()) {
      found =
          std::ranges::find_if(placements, [&](const Placement& one) { return listed_.layouts[one.layout].shared; });
    }
    return found == placements.end() ? 0 : static_cast<int>(found - placements.begin());
  }

  void add_temporaries() {
    std::set<int> named;
    for (const NamedTile& name : map_.names) {
      if (name.value >= 0) named.insert(value_origins_[name.value].begin(), value_origins_[name.value].end());
    }
    for (const auto& [origin, versions] : versions_) {
      const int value = named.contains(origin) ? -1 : value_of({origin});
      if (value < 0) continue;
      const ListedTile& tile = listed_.tiles[origin];
      const SourcePosition& source = listing_.lines[tile.line].source;
      const TileLayout& first = listed_.layouts[map_.values[value].front().layout];
      map_.names.push_back({.position = {source.file, source.line},
                            .name = fmt::format("{} = {}", tile.name, tile.op),
                            .role = Role::Temporary,
                            .type = element_text(tile.element, first.shape),
                            .is_tile = true,
                            .value = value});
    }
  }

  /// In `x += y`, what `x` is given comes before what it was.
  void sort_names() {
    std::multimap<std::tuple<bool, std::string, int, bool, int, bool>, NamedTile> sorted;
    for (const NamedTile& name : map_.names) {
      const auto& [file, line, column] = name.position;
      sorted.emplace(std::tuple(line == 0, file, line, name.role == Role::Temporary, column, name.role == Role::Read),
                     name);
    }
    std::ranges::transform(sorted, map_.names.begin(), [](auto& entry) { return std::move(entry.second); });
  }

  /// Each assignment; each call whose result is given to no name; and whatever else is moved between layouts.
  void choose_listed() {
    std::set<int> covered;
    for (const NamedTile& name : map_.names) {
      if (name.role == Role::Assigned) covered.insert(name.value);
    }
    const bool has_names =
        std::ranges::any_of(map_.names, [](const auto& name) { return name.role != Role::Temporary; });
    for (NamedTile& name : map_.names) {
      if (name.value < 0 || name.role == Role::Read) continue;
      const std::vector<Placement>& placements = map_.values[name.value];
      const bool is_moved = placements.size() > 1 || listed_.layouts[placements.front().layout].shared;
      name.listed = name.role == Role::Assigned ||
                    (name.role == Role::Call ? covered.insert(name.value).second : is_moved || !has_names);
    }
  }

  void link_lines() {
    std::map<int, int> name_by_origin;
    for (const Role role : {Role::Assigned, Role::Call, Role::Read, Role::Temporary}) {
      for (int i = 0; i < std::ssize(map_.names); ++i) {
        if (map_.names[i].role != role || map_.names[i].value < 0) continue;
        for (const int origin : value_origins_[map_.names[i].value]) name_by_origin.try_emplace(origin, i);
      }
    }
    for (const auto& [line, tile] : listed_.by_line) {
      const auto name = name_by_origin.find(origins_[tile]);
      if (name == name_by_origin.end()) continue;
      map_.lines.push_back({line + 1, name->second, placement_of(map_.names[name->second].value, tile)});
    }
  }

  const Listing& listing_;
  layout::ListedTiles listed_;
  std::vector<int> origins_;
  std::map<int, std::vector<int>> versions_;  ///< By origin.
  std::map<std::set<int>, int> values_;       ///< By their origins.
  std::vector<std::set<int>> value_origins_;
  std::map<std::vector<int>, int> looks_;
  LayoutMap map_;
};

Listing given_listing(const JobRequest& request) {
  if (request.inspect.file.empty()) return {};
  const auto text = request.unsaved.find(request.inspect.file);
  try {
    auto listing = from_json<Listing>(text != request.unsaved.end() ? text->second : "");
    if (listing.name == "layout" || listing.name == "ttgir") return listing;
    throw InputError("usage", "layouts are read from a layout or ttgir listing, not from '" + listing.name + "'");
  } catch (const JsonError& error) {
    throw InputError("usage", fmt::format("the query's file is no listing: {}", error.what()));
  }
}

}  // namespace

LayoutMap inspect_layouts(const JobRequest& request) {
  const Listing listing = given_listing(request);
  JobRequest source = request;
  source.unsaved.erase(request.inspect.file);
  std::optional<frontend::Program> program;
  triton::Mentions mentions;
  std::optional<TracedStage> stage;
  std::string remark;
  try {
    triton::MentionRecorder recorder;
    program = read_inspected_program(source);
    mentions = recorder.take(program->kernel);
    if (listing.name == "ttgir") stage = trace_into_ttgir(*program, mentions, listing);
    if (listing.name == "layout") {
      stage = trace_into_layout_stage(*program, target_or_default(request.arch), listing);
      if (!stage) remark = "this listing is not what this Tilescope makes of the source";
    }
  } catch (const InputError& error) {
    remark = error.what();
  }
  if (!stage) {
    stage = {listing.name == "ttgir" ? layout::read_ttgir(listing) : layout::read_layout_stage(listing, std::nullopt),
             {}};
  }
  MapBuilder builder(listing, std::move(stage->listed));
  if (program) builder.add_names(program->kernel, mentions, stage->trace);
  return std::move(builder).finish(std::move(remark));
}

}  // namespace tilescope::jobs
