#pragma once

#include <QProgressBar>
#include <algorithm>
#include <optional>

namespace tilescope::gui {

/// A thin bar that shows a fraction where one is known, and else only that something goes on.
class ProgressBar : public QProgressBar {
 public:
  static constexpr int kSteps = 1000;

  ProgressBar() {
    setFixedHeight(8);
    setTextVisible(false);
    set_fraction(std::nullopt);
  }

  void set_fraction(std::optional<double> fraction) {
    setRange(0, fraction ? kSteps : 0);
    if (fraction) setValue(static_cast<int>(std::clamp(*fraction, 0.0, 1.0) * kSteps));
  }
};

}  // namespace tilescope::gui
