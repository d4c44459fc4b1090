#pragma once

#include "app/gui/views/plot.h"

namespace tilescope::gui {

/// The live registers at each SASS instruction, with the loops shaded.
class RegisterPlot : public Plot {
 public:
  explicit RegisterPlot(ProfileHistory& history) : Plot("registers", history, 190) {}

  QString why_empty() const override;

  Signal<const SourcePosition&> place_chosen;

 protected:
  void paint(QPainter& painter) override;

 private:
  void add_spots(double top);
};

}  // namespace tilescope::gui
