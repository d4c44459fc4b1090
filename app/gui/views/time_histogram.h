#pragma once

#include "app/gui/views/plot.h"

namespace tilescope::gui {

/// How the times of the launches are spread, beside the baseline's.
class TimeHistogram : public Plot {
 public:
  explicit TimeHistogram(ProfileHistory& history) : Plot("times", history, 220) {}

  QString why_empty() const override { return profile().timing ? "" : "Missing: nothing was timed."; }

 protected:
  void paint(QPainter& painter) override;
};

}  // namespace tilescope::gui
