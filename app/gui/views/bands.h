#pragma once

class QColor;
class QPainter;
class QRect;

// The colours that tell source lines apart, for bands of ListingLook.

namespace tilescope::gui {

/// Strong enough for a narrow stripe.
QColor band_color(int band);

/// Over a row that has been painted: a stripe at its left, and a tint behind its text unless it is lit.
/// A gap in the stripe shows where a band `starts`, also to those who cannot tell its colour from the last.
void paint_band(QPainter& painter, const QRect& row, int band, bool starts, bool is_lit);

}  // namespace tilescope::gui
