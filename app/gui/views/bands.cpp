#include "app/gui/views/bands.h"

#include <QPainter>
#include <algorithm>
#include <array>
#include <cmath>

#include "app/gui/views/theme.h"

namespace tilescope::gui {
namespace {

constexpr int kStripeWidth = 3;
/// The first groups are blue and yellow, as lit lines are.
constexpr int kFirstGroup = 2;
constexpr int kGroups = 5;

QColor wash_of(int band) { return theme().group_wash(kFirstGroup + band % kGroups); }

// The faintest veil that turns the paper part of the way to the wash, so that the ink hardly changes. The blend modes
// that spare the ink altogether cost as much as drawing the text.
QColor veil_of(int band) {
  const auto channels = [](const QColor& color) { return std::array{color.redF(), color.greenF(), color.blueF()}; };
  const std::array<float, 3> paper = channels(theme().paper);
  const std::array<float, 3> wash = channels(wash_of(band));
  float reach = 1e-3F;
  for (int i = 0; i < 3; ++i) {
    const float room = wash[i] > paper[i] ? 1 - paper[i] : paper[i];
    if (room > 0) reach = std::max(reach, std::abs(wash[i] - paper[i]) / room);
  }
  const auto pure = [&](int i) { return std::clamp(paper[i] + (wash[i] - paper[i]) / reach, 0.0F, 1.0F); };
  return QColor::fromRgbF(pure(0), pure(1), pure(2), reach * (theme().dark ? 0.3F : 0.24F));
}

}  // namespace

QColor band_color(int band) { return QColor::fromHsl(wash_of(band).hslHue(), 130, theme().dark ? 115 : 160); }

void paint_band(QPainter& painter, const QRect& row, int band, bool starts, bool is_lit) {
  if (!is_lit) painter.fillRect(row, veil_of(band));
  const int gap = starts ? 2 : 0;
  painter.fillRect(row.left(), row.top() + gap, kStripeWidth, row.height() - gap, band_color(band));
}

}  // namespace tilescope::gui
