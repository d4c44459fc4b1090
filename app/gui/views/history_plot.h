#pragma once

#include "app/gui/views/plot.h"

namespace tilescope::gui {

/// The median time of each profile, with its quartiles. A click shows that profile.
class HistoryPlot : public Plot {
 public:
  explicit HistoryPlot(ProfileHistory& history) : Plot("history-plot", history, 220) {}

  QString why_empty() const override;

 protected:
  void paint(QPainter& painter) override;
};

}  // namespace tilescope::gui
