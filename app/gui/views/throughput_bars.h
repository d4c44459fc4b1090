#pragma once

#include "app/gui/views/plot.h"

namespace tilescope::gui {

/// A bar for each figure that is a percentage, with a tick at the baseline's.
class ThroughputBars : public Plot {
 public:
  explicit ThroughputBars(ProfileHistory& history);

  QString why_empty() const override;

 protected:
  void paint(QPainter& painter) override;

 private:
  int row_height() const { return fontMetrics().height() + 7; }
};

}  // namespace tilescope::gui
