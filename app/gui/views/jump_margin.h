#pragma once

#include <QString>

#include "app/gui/models/control_flow.h"
#include "app/gui/models/shown_listing.h"

class QPainter;

namespace tilescope::gui {

class CodeView;

/// A margin with an arrow for each jump, and loops shaded by their depth. It takes no room where there are no jumps.
class JumpMargin {
 public:
  explicit JumpMargin(CodeView& view) : view_(view) {}

  /// Null is for none. It is also needed after a change of zoom.
  void fit(const ControlFlow* flow);
  bool holds(int x) const;
  /// The arrows from and to the line of that index stand out.
  void paint(const ShownListing& shown, const ControlFlow& flow, int picked_line) const;

 private:
  int lane_width() const;
  void paint_loops(QPainter& painter, const ShownListing& shown, const ControlFlow& flow) const;
  void paint_arrow(QPainter& painter, const ShownListing& shown, const ControlFlow::Jump& jump, bool is_picked) const;

  CodeView& view_;
};

/// What the margin shows beside a line, in words.
QString flow_text(const ControlFlow& flow, int line);

}  // namespace tilescope::gui
