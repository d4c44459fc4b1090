#include "app/gui/views/error_histogram.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>
#include <algorithm>
#include <cmath>

#include "app/gui/views/theme.h"
#include "core/inspection.h"

namespace tilescope::gui {

ErrorHistogram::ErrorHistogram() {
  follow_theme(this, [this] { update(); });
}

void ErrorHistogram::set_counts(std::vector<int64_t> by_grade) {
  counts_ = std::move(by_grade);
  update();
}

QRectF ErrorHistogram::plot() const {
  const int line = fontMetrics().height();
  return QRectF(rect()).adjusted(fontMetrics().horizontalAdvance("100M") + 6, line / 2.0 + 2, -4, -2 * line - 6);
}

QRectF ErrorHistogram::column_of(uint8_t grade) const {
  const int gaps = (grade > grade::kExact ? 1 : 0) + (grade > grade::kFarthest ? 1 : 0);
  const double step = plot().width() / (grade::kCount + 1);
  return {plot().left() + (grade - 1 + gaps) * step, plot().top(), step, plot().height()};
}

void ErrorHistogram::paintEvent(QPaintEvent* /*event*/) {
  if (counts_.empty()) return;
  QPainter painter(this);
  const QRectF box = plot();
  const int line = fontMetrics().height();
  const int decades =
      std::max(1, static_cast<int>(std::ceil(std::log10(std::max<int64_t>(1, std::ranges::max(counts_))))));
  // A count of 1 needs a height too.
  const auto y_of = [&](double decade) { return box.bottom() - box.height() * (decade + 0.5) / (decades + 0.5); };
  const int step = static_cast<int>(std::ceil((line + 2) * (decades + 0.5) / std::max(1.0, box.height())));
  for (int decade = 0; decade <= std::min(decades, 14); decade += step) {
    const QString label = QString("100").left(decade % 3 + 1) + QString(" kMGT").at(decade / 3);
    painter.setPen(theme().chrome);
    painter.drawLine(QPointF(box.left(), y_of(decade)), QPointF(box.right(), y_of(decade)));
    painter.setPen(theme().faint_text);
    painter.drawText(QRectF(0, y_of(decade) - line / 2.0, box.left() - 4, line), Qt::AlignRight, label.trimmed());
  }
  painter.setPen(theme().border);
  for (uint8_t level = grade::kNotCompared; level < grade::kCount; ++level) {
    if (counts_[level] == 0) continue;
    QRectF bar = column_of(level);
    bar.setTop(y_of(std::log10(counts_[level])));
    painter.setBrush(theme().error_color(level));
    painter.drawRect(bar);
  }
  painter.drawLine(box.bottomLeft(), box.bottomRight());

  const auto label = [&](double x, const QString& text) {
    painter.drawLine(QPointF(x, box.bottom()), QPointF(x, box.bottom() + 3));
    painter.drawText(QRectF(x - 40, box.bottom() + 3, 80, line), Qt::AlignHCenter, text);
  };
  painter.setPen(theme().faint_text);
  label(column_of(grade::kExact).center().x(), "0");
  label(column_of(grade::kAtTolerance - 8).right(), "1/256");
  label(column_of(grade::kAtTolerance + 8).right(), "256");
  painter.drawText(QRectF(0, box.bottom() + line + 4, width(), line), Qt::AlignHCenter,
                   "elements by error / tolerance");
  const double limit = column_of(grade::kAtTolerance).right();
  painter.setPen(theme().text);
  label(limit, "1");
  painter.setPen(QPen(theme().text, 1, Qt::DashLine));
  painter.drawLine(QPointF(limit, box.top()), QPointF(limit, box.bottom()));
}

bool ErrorHistogram::event(QEvent* event) {
  if (event->type() != QEvent::ToolTip || counts_.empty()) return QWidget::event(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  QString text;
  for (uint8_t level = grade::kNotCompared; level < grade::kCount; ++level) {
    if (column_of(level).contains(help->pos()))
      text = to_qt(grade::describe(level)) + ": " + count_text(counts_[level]);
  }
  QToolTip::showText(help->globalPos(), text, this);
  return true;
}

}  // namespace tilescope::gui
