#pragma once

#include "app/gui/models/profile_history.h"
#include "app/gui/views/chart.h"

namespace tilescope::gui {

/// A plot of the shown profile.
class Plot : public Chart {
 protected:
  /// Where there is room, it grows by up to `growth`.
  Plot(const char* name, ProfileHistory& history, int height, int growth = 0);

  /// The full height is taken only while there is something to plot.
  void set_plot_height(int height, int growth = 0);
  const Profile& profile() const { return history_.shown()->profile(); }

  void paintEvent(QPaintEvent* event) override;

  ProfileHistory& history_;
};

}  // namespace tilescope::gui
