#include "app/gui/views/plot.h"

namespace tilescope::gui {

Plot::Plot(const char* name, ProfileHistory& history, int height, int growth) : Chart(name), history_(history) {
  history.changed.connect([this, height, growth] {
    drop_spots();
    set_plot_height(height, growth);
    update();
  });
}

void Plot::set_plot_height(int height, int growth) {
  if (history_.shown() == nullptr || !why_empty().isEmpty()) return setFixedHeight(2 * fontMetrics().height() + 4);
  setMinimumHeight(height);
  setMaximumHeight(height + growth);
}

void Plot::paintEvent(QPaintEvent* event) {
  if (history_.shown() != nullptr) Chart::paintEvent(event);
}

}  // namespace tilescope::gui
