#pragma once

#include <memory>
#include <string>
#include <vector>

#include "app/gui/models/control_flow.h"
#include "app/gui/models/profile_history.h"

namespace tilescope::gui {

/// A listing's blocks laid out from the top down, in pixels at a zoom of 1.
struct FlowGraph {
  static constexpr int kBoxWidth = 280;
  static constexpr int kRowHeight = 16;
  static constexpr int kTitleRows = 2;
  static constexpr int kPadding = 5;

  /// A row of a box.
  struct Source {
    int number = 0;  ///< Of the source line.
    std::string text;
    int first_line = 0;  ///< In the listing.
    int lines = 0;
  };

  struct Box {
    int x = 0;
    int y = 0;
    int height = 0;
    int rank = 0;
    std::string title;
    std::vector<Source> sources;  ///< The few that made most of it, in their order.
    std::string footer;           ///< On the rest of them, and on calls.
    double heat = 0;              ///< Its share of the stall samples.
  };

  struct Point {
    int x = 0;
    int y = 0;
  };

  struct Route {
    int from = 0;
    ControlFlow::Edge edge;
    std::vector<Point> points;
    int top = 0;
    int bottom = 0;
  };

  std::shared_ptr<const StageOutput> output;
  ControlFlow flow;
  std::vector<Box> boxes;  ///< One for each block.
  std::vector<Route> routes;
  int width = 0;
  int height = 0;
  int loops = 0;
  double largest_heat = 0;

  /// The blocks that hold any of the sorted lines, as flags.
  std::vector<bool> blocks_with(const std::vector<int>& lines) const;
};

/// `profile` may be null. `more_texts` has the sources that the output does not. Too slow for the window's thread.
FlowGraph lay_out_graph(std::shared_ptr<const StageOutput> output, const ProfileRecord* profile,
                        const Texts& more_texts);

}  // namespace tilescope::gui
