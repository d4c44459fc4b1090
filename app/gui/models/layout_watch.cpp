#include "app/gui/models/layout_watch.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/layout_text.h"
#include "core/override.h"

namespace tilescope::gui {
namespace {

using Role = NamedTile::Role;

/// The index of the tile with the greatest merit among those that have one, or -1.
template <typename Merit>
int best_name(const LayoutMap& map, const Merit& merit) {
  int best = -1;
  decltype(merit(map.names.front())) greatest;
  for (int i = 0; i < std::ssize(map.names); ++i) {
    const auto own = map.names[i].is_tile ? merit(map.names[i]) : std::nullopt;
    if (own > greatest) std::tie(best, greatest) = std::pair(i, own);
  }
  return best;
}

template <typename... Parts>
auto merit_if(bool counts, Parts... parts) {
  return counts ? std::optional(std::tuple(parts...)) : std::nullopt;
}

bool on_line(const NamedTile& name, const SourcePosition& place) {
  return name.position.line == place.line && name.position.file == place.file;
}

int same_name_in(const BuildLayouts& newer, const BuildLayouts& older, const NamedTile& old) {
  SourcePosition place = old.position;
  if (older.texts.contains(place.file) && newer.texts.contains(place.file)) {
    place.line = follow_line(older.texts.at(place.file), newer.texts.at(place.file), place.line);
  }
  return best_name(*newer.map, [&](const NamedTile& name) {
    return merit_if(on_line(name, place), name.name == old.name, name.role == old.role, name.part == old.part,
                    -std::abs(name.position.column - place.column), name.called == old.called, name.type == old.type);
  });
}

/// The largest of those that move most, which is where a kernel's layouts matter.
int first_to_show(const LayoutMap& map) {
  return best_name(map, [&](const NamedTile& name) {
    if (!name.listed) return merit_if(false, size_t{}, int64_t{}, false);
    const std::vector<Placement>& placements = map.values[name.value];
    const TileLayout& layout = map.layouts[placements[name.placement].layout];
    const bool moves = std::ranges::any_of(placements, [&](const auto& one) { return map.layouts[one.layout].shared; });
    return merit_if(true, moves ? placements.size() : size_t{0}, layout.problem.empty() ? layout.elements() : 0,
                    placements.front().how == "loaded");
  });
}

}  // namespace

LayoutWatch::LayoutWatch(Session& session, Selection& selection, LayoutMaps& maps)
    : session_(session), selection_(selection), maps_(maps) {
  session.opened.connect([this] {
    chosen_ = shown_build_ = nullptr;
    shown_ = former_ = nullptr;
    name_ = -1;
    wish_.reset();
    refresh();
  });
  session.revised.connect([this](int /*delay_ms*/) {
    if (wish_ && wish_->listing_line > 0) wish_.reset();
  });
  session.toolchain_changed.connect([this] {
    chosen_ = nullptr;
    refresh();
  });
  session.stage_changed.connect([this](const Build& /*build*/, const std::string& /*stage*/) { refresh(); });
  session.build_changed.connect([this](const Build& /*build*/) { refresh(); });
  session.results_changed.connect([this] { refresh(); });
  maps.arrived.connect([this] { refresh(); });
  selection.picked.connect([this] { follow_pick(); });
}

void LayoutWatch::set_active(bool active) {
  if (std::exchange(active_, active) == active) return;
  follow_pick();
  refresh();
}

std::vector<const Build*> LayoutWatch::builds() const {
  std::vector<const Build*> all = session_.builds_in_use();
  std::erase_if(all, [](const Build* each) { return each->with_passes(); });
  return all;
}

void LayoutWatch::choose_build(const Build& build) {
  chosen_ = &build;
  refresh();
}

void LayoutWatch::point_at(const SourcePosition& word, bool or_its_line) {
  wish_ = {word, or_its_line};
  refresh();
}

void LayoutWatch::follow_pick() {
  if (!active_ || picking_ || selection_.picked_in_editor()) return;
  for (const Build* each : builds()) {
    const StageOutput* output = maps_.listing_of(*each);
    const std::vector<int> picked = output != nullptr ? selection_.in_stage(*each, *output).exact : std::vector<int>();
    if (picked.empty()) continue;
    wish_ = {selection_.chain().empty() ? SourcePosition() : selection_.chain().front(), true, picked.front() + 1};
    return choose_build(*each);
  }
  if (!selection_.chain().empty()) point_at({selection_.chain().front().file, selection_.chain().front().line}, true);
}

void LayoutWatch::refresh() {
  if (!active_) return;
  if (chosen_ != nullptr && std::ranges::count(builds(), chosen_) == 0) chosen_ = nullptr;
  // One toolchain's layouts never stand in for another's, not even as stale ones.
  if (std::exchange(shown_build_, &build()) != &build() && shown_ != nullptr) former_ = std::exchange(shown_, nullptr);
  if (maps_.listing_of(build()) != nullptr) {
    const std::shared_ptr<const BuildLayouts> now = maps_.current(build());
    if (now != nullptr && now->key.has_listing && now != shown_) adopt(now);
  }
  if (wish_ && shown_ != nullptr && !stale()) grant(*std::exchange(wish_, std::nullopt));
  changed();
}

void LayoutWatch::adopt(std::shared_ptr<const BuildLayouts> newer) {
  const std::shared_ptr<const BuildLayouts> older = shown_ != nullptr ? shown_ : former_;
  const int same = older != nullptr && name_ >= 0 ? same_name_in(*newer, *older, older->map->names[name_]) : -1;
  const int placement = shown_ != nullptr && same >= 0 ? placement_ : -1;
  shown_ = std::move(newer);
  former_.reset();
  take_name(same >= 0 ? same : first_to_show(*shown_->map));
  const int value = name_ >= 0 ? shown_->map->names[name_].value : -1;
  if (value >= 0 && placement >= 0 && placement < std::ssize(shown_->map->values[value])) placement_ = placement;
}

void LayoutWatch::grant(const Wish& wish) {
  const LayoutMap& map = *shown_->map;
  if (const auto line = std::ranges::find(map.lines, wish.listing_line, &ListedLine::line); line != map.lines.end()) {
    name_ = line->name;
    placement_ = line->placement;
    return;
  }
  const auto is_word = [&](const NamedTile& name) { return wish.word.column > 0 && name.position == wish.word; };
  // What was chosen among one word's values, or on one line, is kept.
  if (name_ >= 0 && is_word(map.names[name_])) return;
  int found = best_name(map, [&](const NamedTile& name) { return merit_if(is_word(name), name.value >= 0); });
  if (found < 0 && wish.or_its_line && !(name_ >= 0 && on_line(map.names[name_], wish.word))) {
    int order = 0;  // Of a line's temporaries, the last is its result.
    found = best_name(map, [&](const NamedTile& name) {
      const bool is_temporary = name.role == Role::Temporary;
      return merit_if(name.value >= 0 && wish.word.line > 0 && on_line(name, wish.word), name.role == Role::Assigned,
                      !is_temporary, name.listed, is_temporary ? ++order : 0);
    });
  }
  if (found >= 0) take_name(found);
}

void LayoutWatch::take_name(int index) {
  name_ = index;
  placement_ = index >= 0 ? shown_->map->names[index].placement : 0;
}

void LayoutWatch::choose_name(int index) {
  take_name(index);
  pick_line();
}

void LayoutWatch::choose_placement(int index) {
  placement_ = index;
  pick_line();
}

void LayoutWatch::pick_line() {
  wish_.reset();
  const LayoutMap& map = *shown_->map;
  const StageOutput* output = build().stage(map.stage);
  if (const int value = map.names[name_].value; value >= 0 && output != nullptr && !stale()) {
    const Override own(picking_, true);
    selection_.pick_listing(build(), *output, map.values[value][placement_].line - 1);
  }
  changed();
}

bool LayoutWatch::stale() const { return shown_ != nullptr && shown_->key.revision != session_.revision(); }

std::string LayoutWatch::problem() const {
  if (maps_.listing_of(build()) == nullptr || !maps_.has_tiles()) {
    return shown_ != nullptr && build().compiling() ? "" : maps_.why_no_listing(build());
  }
  if (shown_ == nullptr) return "Reading the layouts…";
  const LayoutMap& map = *shown_->map;
  if (map.stage.empty()) return "The layouts could not be read: " + map.remark;
  if (!map.remark.empty()) return "Tiles have the listing's names, not the source's: " + map.remark;
  return name_ < 0 ? "This kernel has no tiles." : "";
}

std::string title_of(const NamedTile& name) { return name.name + (name.role == Role::Call ? "(…)" : "") + name.part; }

std::string title_of(const Placement& placement, const LayoutMap& map) {
  const TileLayout& layout = map.layouts[placement.layout];
  if (placement.is_copy) return "Which threads copy it to shared memory";
  if (!layout.problem.empty()) return "Not drawn: " + placement.how;
  return (layout.shared ? "In shared memory, " : "In registers, ") + placement.how;
}

std::string summary_of(const Placement& placement, const LayoutMap& map) {
  const TileLayout& layout = map.layouts[placement.layout];
  if (!layout.problem.empty()) return layout.problem;
  return layout_summary(layout, placement.is_copy ? "copies" : "holds") +
         (layout.caveat.empty() ? "" : " " + layout.caveat);
}

std::string why_untraced(const BuildLayouts& layouts) {
  if (!layouts.map->remark.empty()) return "Its layout is not known: " + layouts.map->remark + ".";
  return "No tile of this build by " + layouts.toolchain +
         " was traced to it: it is unused, or folded into other code" +
         (layouts.map->stage == "ttgir" ? ", or has another type in that version." : ".");
}

}  // namespace tilescope::gui
