#pragma once

#include "app/gui/views/plot.h"
#include "core/profile/figures.h"

namespace tilescope::gui {

/// Operations in a second against operations for each byte, under the GPU's peaks.
class RooflinePlot : public Plot {
 public:
  explicit RooflinePlot(ProfileHistory& history) : Plot("roofline", history, 230, 560) {}

  QString why_empty() const override;

 protected:
  void paint(QPainter& painter) override;

 private:
  void draw_roofs(QPainter& painter, const Axis& x, const Peak* memory, const std::vector<const Peak*>& ceilings);
  void draw_point(QPainter& painter, const Axis& x, const RooflinePoint& point, bool of_baseline);
};

}  // namespace tilescope::gui
