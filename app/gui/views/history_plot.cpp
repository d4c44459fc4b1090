#include "app/gui/views/history_plot.h"

#include "core/report_text.h"

namespace tilescope::gui {
namespace {

const Timing* timing_of(const RecordPointer& record) {
  return record != nullptr && record->profile().timing ? &*record->profile().timing : nullptr;
}

}  // namespace

QString HistoryPlot::why_empty() const {
  return std::ranges::any_of(history_.records(), timing_of) ? "" : "Missing: none of these profiles has a time.";
}

void HistoryPlot::paint(QPainter& painter) {
  std::vector<RecordPointer> timed = history_.records();
  std::erase_if(timed, [](const RecordPointer& record) { return timing_of(record) == nullptr; });
  const Timing* baseline = timing_of(history_.baseline());
  std::vector<double> times;
  for (const RecordPointer& record : timed) {
    times.insert(times.end(), {timing_of(record)->lower_quartile_us, timing_of(record)->upper_quartile_us});
  }
  if (baseline != nullptr) times.push_back(baseline->median_us);
  const auto [least, most] = std::ranges::minmax(times);
  // With less room, noise would look like a trend.
  const double room = std::max(0.15 * (most - least), 0.03 * most);
  const Axis x{timed.front()->number - 0.5, timed.back()->number + 0.5, Axis::Scale::Whole, "profile"};
  const Axis y = time_axis(std::max(0.0, least - room), most + room);

  std::vector<KeyEntry> key{{Mark::Disc, theme().series, "median, with quartiles"},
                            {Mark::Ring, theme().text, "on show"}};
  if (baseline != nullptr) key.push_back({Mark::Dashes, theme().baseline_series, "baseline"});
  draw_axes(painter, x, y, key);
  painter.setPen(QPen(theme().baseline_series, 1.5, Qt::DashLine));
  if (baseline != nullptr) painter.drawLine(at(x.low, baseline->median_us), at(x.high, baseline->median_us));
  QPolygonF trend;
  for (const RecordPointer& record : timed) trend << at(record->number, timing_of(record)->median_us);
  painter.setPen(QPen(theme().series, 1));
  painter.drawPolyline(trend);

  for (const RecordPointer& record : timed) {
    const Timing& timing = *timing_of(record);
    const QPointF median = at(record->number, timing.median_us);
    const QLineF spread(at(record->number, timing.lower_quartile_us), at(record->number, timing.upper_quartile_us));
    painter.setPen(QPen(theme().series, 1.5));
    painter.drawLine(spread);
    for (const QPointF& end : {spread.p1(), spread.p2()}) painter.drawLine(end - QPointF(7, 0), end + QPointF(7, 0));
    draw_mark(painter, Mark::Disc, theme().series, median);
    painter.setPen(QPen(theme().text, 1.5));
    painter.setBrush(Qt::NoBrush);
    if (record == history_.shown()) painter.drawEllipse(median, 9, 9);
    add_spot({QRectF(at(record->number - 0.5, y.high), at(record->number + 0.5, y.low)),
              to_qt(record->name + ": " + duration_text(timing.median_us) + "\n" + record->change).trimmed(),
              [this, record] { history_.show(record); }});
  }
}

}  // namespace tilescope::gui
