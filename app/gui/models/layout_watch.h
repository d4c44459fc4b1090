#pragma once

#include <optional>
#include <string>

#include "app/gui/models/layout_maps.h"
#include "app/gui/models/selection.h"

namespace tilescope::gui {

/// The tile whose layouts are on show. It follows what is pointed at and what is picked, and stays through edits.
class LayoutWatch {
 public:
  LayoutWatch(Session& session, Selection& selection, LayoutMaps& maps);

  /// While it is not active, it asks for nothing.
  void set_active(bool active);
  bool active() const { return active_; }
  /// The word that starts there, if that is a tile. Else, with `or_its_line`, a tile of that line.
  void point_at(const SourcePosition& word, bool or_its_line);
  /// These two also pick the line of the listing that makes it.
  void choose_name(int index);
  void choose_placement(int index);

  /// The main one, unless a line of another's listing was picked, or it was chosen.
  const Build& build() const { return chosen_ != nullptr ? *chosen_ : session_.main_build(); }
  /// Those in use, the main one first.
  std::vector<const Build*> builds() const;
  void choose_build(const Build& build);

  /// Null until the build has had layouts.
  const std::shared_ptr<const BuildLayouts>& layouts() const { return shown_; }
  /// An index into their names, or -1.
  int name() const { return name_; }
  int placement() const { return placement_; }
  /// Whether they are of an older text.
  bool stale() const;
  /// Why there are no layouts or no newer ones, or no names for them; else "".
  std::string problem() const;

  Signal<> changed;

 private:
  /// What was last pointed at, until there are layouts of the same text to look it up in.
  struct Wish {
    SourcePosition word;
    bool or_its_line = false;
    int listing_line = 0;
  };

  void follow_pick();
  void refresh();
  void adopt(std::shared_ptr<const BuildLayouts> newer);
  void grant(const Wish& wish);
  void take_name(int index);
  void pick_line();

  Session& session_;
  Selection& selection_;
  LayoutMaps& maps_;
  bool active_ = false;
  bool picking_ = false;
  const Build* chosen_ = nullptr;
  const Build* shown_build_ = nullptr;
  std::shared_ptr<const BuildLayouts> shown_;
  std::shared_ptr<const BuildLayouts> former_;  ///< Another build's, in which `name_` lies while `shown_` is null.
  int name_ = -1;
  int placement_ = 0;
  std::optional<Wish> wish_;
};

/// "state[0]", "load(…)".
std::string title_of(const NamedTile& name);
/// "In shared memory, one of 3 buffers".
std::string title_of(const Placement& placement, const LayoutMap& map);
/// The layout in a few sentences, or why it cannot be shown.
std::string summary_of(const Placement& placement, const LayoutMap& map);
/// For a tile that has no layout in a build that has some.
std::string why_untraced(const BuildLayouts& layouts);

}  // namespace tilescope::gui
