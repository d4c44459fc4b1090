#include "app/gui/views/chart.h"

#include <QHelpEvent>
#include <QToolTip>
#include <cmath>

namespace tilescope::gui {

double Axis::share_of(double value) const {
  const double share =
      scale == Scale::Logarithmic ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low);
  // A saved profile may hold any number, and QPainter takes long over lines that end far away.
  return std::isnan(share) ? 0 : std::clamp(share, -10.0, 10.0);
}

std::vector<double> Axis::ticks(int most) const {
  most = std::max(most, 2);
  const bool logarithmic = scale == Scale::Logarithmic;
  const double first = logarithmic ? std::log10(low) : low;
  const double last = logarithmic ? std::log10(high) : high;
  const double rough = (last - first) / most;
  if (!std::isfinite(rough) || rough <= 0) return {};
  const double decade = std::pow(10, std::floor(std::log10(rough)));
  double step = decade * (rough <= decade ? 1 : rough <= 2 * decade ? 2 : rough <= 5 * decade ? 5 : 10);
  if (scale != Scale::Linear) step = std::max(step, 1.0);
  std::vector<double> values;
  for (int i = 0; i <= most; ++i) {
    const double value = (std::ceil(first / step - 1e-9) + i) * step;
    if (value <= last + 1e-9 * step) values.push_back(logarithmic ? std::pow(10, value) : value);
  }
  return values;
}

Axis time_axis(double low_us, double high_us) {
  const double unit = high_us < 1e3 ? 1 : 1e3;
  return {low_us, high_us, Axis::Scale::Linear, unit == 1 ? "µs" : "ms",
          [unit](double value) { return QString::number(value / unit); }};
}

Chart::Chart(const char* name) {
  setObjectName(name);
  setMouseTracking(true);
  follow_theme(this, [this] { update(); });
}

QPointF Chart::at(double x, double y) const {
  return {box_.left() + x_.share_of(x) * box_.width(), box_.bottom() - y_.share_of(y) * box_.height()};
}

void Chart::draw_mark(QPainter& painter, Mark mark, const QColor& color, const QPointF& centre) {
  const bool hollow = mark == Mark::Ring || mark == Mark::HollowDiamond;
  painter.setPen(hollow ? QPen(color, 2) : QPen(theme().paper, 1));
  painter.setBrush(hollow ? QBrush() : QBrush(color));
  const QPointF across(6.5, 0);
  const QPointF down(0, 6.5);
  switch (mark) {
    case Mark::Disc:
    case Mark::Ring: painter.drawEllipse(centre, 5, 5); break;
    case Mark::Diamond:
    case Mark::HollowDiamond:
      painter.drawPolygon(QPolygonF{centre - across, centre - down, centre + across, centre + down});
      break;
    case Mark::Block: painter.fillRect(QRectF(centre - QPointF(5, 5), QSizeF(10, 10)), color); break;
    case Mark::Line:
    case Mark::Dashes:
      painter.setPen(mark == Mark::Line ? QPen(color, 2) : QPen(color, 1.2, Qt::DashLine));
      painter.drawLine(centre - across, centre + across);
  }
}

double Chart::draw_key(QPainter& painter, double left, const std::vector<KeyEntry>& key) const {
  const double row = fontMetrics().height() + 2;
  QPointF next(left, 0);
  for (const KeyEntry& entry : key) {
    const double length = 18 + fontMetrics().horizontalAdvance(entry.text);
    if (next.x() > left && next.x() + length > width()) next = {left, next.y() + row};
    draw_mark(painter, entry.mark, entry.color, next + QPointF(7, row / 2));
    painter.setPen(theme().faint_text);
    painter.drawText(QRectF(next + QPointF(18, 0), QSizeF(length, row)), Qt::AlignVCenter, entry.text);
    next.rx() += length + 12;
  }
  return next.y() + row;
}

void Chart::draw_axes(QPainter& painter, Axis x, Axis y, const std::vector<KeyEntry>& key) {
  x_ = std::move(x);
  y_ = std::move(y);
  const double line = fontMetrics().height();
  const std::vector<double> rows = y_.ticks(static_cast<int>(height() / line / 2.5));
  int widest = 0;
  for (const double value : rows) widest = std::max(widest, fontMetrics().horizontalAdvance(y_.label(value)));
  const double left = line + widest + 10;
  box_ = QRectF(QPointF(left, draw_key(painter, left, key) + 6), QPointF(width() - 16, height() - 2 * line - 6));

  const auto draw_tick = [&](const QLineF& rule, const QRectF& place, int alignment, const QString& text) {
    painter.setPen(theme().wash(Tone::Neutral));
    painter.drawLine(rule.toLine());
    painter.setPen(theme().faint_text);
    painter.drawText(place, alignment, text);
  };
  painter.setRenderHint(QPainter::Antialiasing, false);
  for (const double value : rows) {
    const double top = at(x_.low, value).y();
    draw_tick({box_.left(), top, box_.right(), top}, {0, top - line / 2, left - 5, line}, Qt::AlignRight,
              y_.label(value));
  }
  for (const double value : x_.ticks(static_cast<int>(box_.width() / line / 3))) {
    const double middle = at(value, y_.low).x();
    draw_tick({middle, box_.top(), middle, box_.bottom()}, {middle - 40, box_.bottom() + 3, 80, line}, Qt::AlignHCenter,
              x_.label(value));
  }
  painter.setPen(theme().border);
  painter.drawPolyline(QPolygonF{box_.topLeft(), box_.bottomLeft(), box_.bottomRight()}.toPolygon());
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(theme().faint_text);
  painter.drawText(QRectF(left, height() - line - 1, box_.width(), line), Qt::AlignHCenter, x_.title);
  painter.save();
  painter.rotate(-90);
  painter.drawText(QRectF(-box_.bottom(), 0, box_.height(), line), Qt::AlignHCenter, y_.title);
  painter.restore();
}

void Chart::paintEvent(QPaintEvent* /*event*/) {
  spots_.clear();
  QPainter painter(this);
  painter.setRenderHint(QPainter::Antialiasing);
  const QString reason = why_empty();
  if (reason.isEmpty()) return paint(painter);
  painter.setPen(theme().faint_text);
  painter.drawText(rect(), Qt::TextWordWrap, reason);
}

const Chart::Spot* Chart::spot_at(const QPointF& point) const {
  const auto found =
      std::find_if(spots_.rbegin(), spots_.rend(), [&](const Spot& spot) { return spot.area.contains(point); });
  return found != spots_.rend() ? &*found : nullptr;
}

void Chart::mouseMoveEvent(QMouseEvent* event) {
  const Spot* spot = spot_at(event->position());
  setCursor(spot != nullptr && spot->chosen ? Qt::PointingHandCursor : Qt::ArrowCursor);
}

void Chart::mousePressEvent(QMouseEvent* event) {
  const Spot* spot = spot_at(event->position());
  // A copy, since the action may clear the spots.
  if (spot != nullptr && spot->chosen && event->button() == Qt::LeftButton) std::function(spot->chosen)();
}

bool Chart::event(QEvent* event) {
  if (event->type() != QEvent::ToolTip) return QWidget::event(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  const Spot* spot = spot_at(help->pos());
  QToolTip::showText(help->globalPos(), spot != nullptr ? plain_tooltip(spot->tip) : QString(), this);
  return true;
}

}  // namespace tilescope::gui
