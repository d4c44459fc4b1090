#include "app/gui/views/throughput_bars.h"

#include "core/profile/figures.h"

namespace tilescope::gui {
namespace {

std::vector<Figure> percentages_of(const Profile& profile) {
  std::vector<Figure> figures = figures_of(profile);
  std::erase_if(figures, [](const Figure& each) { return each.unit != "%"; });
  return figures;
}

QString value_text(std::optional<double> percent) {
  return percent ? QString::number(*percent, 'f', 1) + "%" : "missing";
}

}  // namespace

ThroughputBars::ThroughputBars(ProfileHistory& history) : Plot("throughput", history, 0) {
  history.changed.connect([this] {
    if (history_.shown() != nullptr) set_plot_height(row_height() * std::ssize(percentages_of(profile())));
  });
}

QString ThroughputBars::why_empty() const {
  return percentages_of(profile()).empty() ? "Missing: no counters were collected." : "";
}

void ThroughputBars::paint(QPainter& painter) {
  const std::vector<Figure> figures = percentages_of(profile());
  int label_width = 0;
  for (const Figure& each : figures) {
    label_width = std::max(label_width, fontMetrics().horizontalAdvance(to_qt(each.label)));
  }
  const int value_width = fontMetrics().horizontalAdvance("missing") + 10;
  QRectF row(0, 0, width(), row_height());
  for (const Figure& each : figures) {
    const QRectF track = row.adjusted(label_width + 12, 5, -value_width, -5);
    const auto length_of = [&](double percent) { return track.width() * std::clamp(percent / 100, 0.0, 1.0); };
    painter.setPen(each.value ? theme().text : theme().faint_text);
    painter.drawText(row, Qt::AlignVCenter, to_qt(each.label));
    painter.drawText(row, Qt::AlignVCenter | Qt::AlignRight, each.is_moot ? "unused" : value_text(each.value));
    if (each.value) {
      painter.fillRect(track, theme().wash(Tone::Neutral));
      painter.fillRect(QRectF(track.topLeft(), QSizeF(length_of(*each.value), track.height())), theme().series);
    }
    QString tip = to_qt(each.label) + ": " + (each.is_moot ? "no such access" : value_text(each.value));
    if (const ProfileRecord* baseline = history_.compared()) {
      const std::optional<double> before = figure(baseline->profile(), each.key);
      tip += "\nbaseline: " + value_text(before);
      const QRectF tick(track.left() + length_of(before.value_or(0)) - 1.5, row.top() + 2, 3, row.height() - 4);
      if (before) painter.fillRect(tick, theme().baseline_series);
    }
    add_spot({row, tip});
    row.translate(0, row_height());
  }
}

}  // namespace tilescope::gui
