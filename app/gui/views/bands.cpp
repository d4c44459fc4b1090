#include "app/gui/views/bands.h"

#include <QPainter>

#include "app/gui/views/theme.h"

namespace tilescope::gui {
namespace {

constexpr int kStripeWidth = 3;
/// The first groups are blue and yellow, as lit lines are.
constexpr int kFirstGroup = 2;
constexpr int kGroups = 5;

QColor wash_of(int band) { return theme().group_wash(kFirstGroup + band % kGroups); }

QColor tint_of(int band) {
  const QColor wash = wash_of(band);
  const QColor& paper = theme().paper;
  const auto part = [](int from, int to) { return from + (to - from) * (theme().dark ? 30 : 24) / 100; };
  return {part(paper.red(), wash.red()), part(paper.green(), wash.green()), part(paper.blue(), wash.blue())};
}

}  // namespace

QColor band_color(int band) { return QColor::fromHsl(wash_of(band).hslHue(), 130, theme().dark ? 115 : 160); }

void paint_band(QPainter& painter, const QRect& row, int band, bool starts, bool is_lit) {
  if (!is_lit) {
    // This changes the paper, and leaves the ink as it is.
    painter.setCompositionMode(theme().dark ? QPainter::CompositionMode_Lighten : QPainter::CompositionMode_Darken);
    painter.fillRect(row, tint_of(band));
    painter.setCompositionMode(QPainter::CompositionMode_SourceOver);
  }
  const int gap = starts ? 2 : 0;
  painter.fillRect(row.left(), row.top() + gap, kStripeWidth, row.height() - gap, band_color(band));
}

}  // namespace tilescope::gui
