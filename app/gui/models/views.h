#pragma once

#include <array>
#include <optional>
#include <string_view>

// The names of what the window can show.

namespace tilescope::gui {

/// Each is one dock, but for the listings, which are a pane for each stage.
enum class View {
  Listings,
  Diff,
  Passes,
  Errors,
  Tiles,
  Profile,
  Run,
  Problems,
  Launch,
  Files,
  Layouts,
  Graph,
  Experiment,
  Tune,
  Start
};

/// An arrangement of the docks for one kind of work. Start is the page of a window that was given no file.
enum class Preset { Explore, Compare, Profile, Validate, Start };

struct ViewFacts {
  View view;
  std::string_view name;  ///< As `--view` takes it.
  std::string_view title;
  std::optional<Preset> home;  ///< Where it is shown when the present preset lacks it; with none, it joins that one.
};

/// In the order of View.
constexpr std::array<ViewFacts, 15> kViews{{{View::Listings, "listings", "Listings", Preset::Explore},
                                            {View::Diff, "diff", "Diff", Preset::Compare},
                                            {View::Passes, "passes", "Passes", Preset::Compare},
                                            {View::Errors, "errors", "Errors", Preset::Validate},
                                            {View::Tiles, "tiles", "Tiles", Preset::Validate},
                                            {View::Profile, "profile", "Profile", Preset::Profile},
                                            {View::Run, "run", "Run", {}},
                                            {View::Problems, "problems", "Problems", {}},
                                            {View::Launch, "launch", "Launch", {}},
                                            {View::Files, "files", "Files", {}},
                                            {View::Layouts, "layouts", "Layouts", Preset::Explore},
                                            {View::Graph, "graph", "Graph", Preset::Explore},
                                            {View::Experiment, "experiment", "Experiment", Preset::Explore},
                                            {View::Tune, "tune", "Tune", Preset::Profile},
                                            {View::Start, "start", "Start", Preset::Start}}};

constexpr const ViewFacts& facts_of(View view) { return kViews[static_cast<size_t>(view)]; }

constexpr std::optional<View> view_named(std::string_view name) {
  for (const ViewFacts& each : kViews) {
    if (each.name == name) return each.view;
  }
  return std::nullopt;
}

/// In the order of Preset.
constexpr std::array<std::string_view, 5> kPresetTitles{"Explore", "Compare", "Profile", "Validate", "Start"};

}  // namespace tilescope::gui
