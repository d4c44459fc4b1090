#include "app/gui/views/time_histogram.h"

#include <cmath>

#include "app/gui/models/line_notes.h"
#include "core/report_text.h"

namespace tilescope::gui {
namespace {

constexpr int kBins = 60;

/// Without the far outliers, one of which would squeeze all the rest into a single bar.
std::pair<double, double> range_of(const Timing& timing) {
  const double reach = std::max(4 * (timing.upper_quartile_us - timing.lower_quartile_us), 0.02 * timing.median_us);
  const auto [least, most] = std::ranges::minmax(timing.samples_us);
  return {std::max(least, timing.lower_quartile_us - reach), std::min(most, timing.upper_quartile_us + reach)};
}

/// The share of the launches in each bin. The two at the ends take whatever lies beyond.
std::vector<double> shares_of(const Timing& timing, const Axis& x) {
  std::vector<double> shares(kBins);
  for (const double time : timing.samples_us) {
    shares[std::clamp(static_cast<int>(x.share_of(time) * kBins), 0, kBins - 1)] += 1.0 / std::ssize(timing.samples_us);
  }
  return shares;
}

const Timing* timing_of(const ProfileRecord* record) {
  if (record == nullptr || !record->profile().timing) return nullptr;
  return record->profile().timing->samples_us.empty() ? nullptr : &*record->profile().timing;
}

}  // namespace

void TimeHistogram::paint(QPainter& painter) {
  const Timing* own = timing_of(history_.shown().get());
  const Timing* baseline = timing_of(history_.compared());
  if (own == nullptr) return;
  auto [low, high] = range_of(*own);
  if (baseline != nullptr) {
    low = std::min(low, range_of(*baseline).first);
    high = std::max(high, range_of(*baseline).second);
  }
  const double room = std::max(0.05 * (high - low), 0.002 * high);
  Axis x = time_axis(std::max(0.0, low - room), high + room);
  x.title = "time of a launch, in " + x.title;
  const std::vector<double> shares = shares_of(*own, x);
  const std::vector<double> baseline_shares = baseline != nullptr ? shares_of(*baseline, x) : std::vector<double>{0};
  const double top = 1.1 * std::max(std::ranges::max(shares), std::ranges::max(baseline_shares));

  const auto launches = [](const Timing& timing) {
    return count_text(std::ssize(timing.samples_us)) + " launches, " + to_qt(timing.mode);
  };
  const QColor middle_half = theme().wash(Tone::Info);
  std::vector<KeyEntry> key{{Mark::Block, theme().series, launches(*own)},
                            {Mark::Dashes, theme().text, "median"},
                            {Mark::Block, middle_half, "middle half"}};
  if (baseline != nullptr) key.push_back({Mark::Line, theme().baseline_series, "baseline: " + launches(*baseline)});
  draw_axes(painter, x,
            {0, top, Axis::Scale::Linear, "launches", [](double share) { return QString::number(100 * share) + "%"; }},
            key);
  painter.fillRect(QRectF(at(own->lower_quartile_us, top), at(own->upper_quartile_us, 0)), middle_half);

  const double step = (x.high - x.low) / kBins;
  QPolygonF outline;
  for (int bin = 0; bin < kBins; ++bin) {
    const double start = x.low + bin * step;
    if (baseline != nullptr) outline << at(start, baseline_shares[bin]) << at(start + step, baseline_shares[bin]);
    if (shares[bin] <= 0) continue;
    QRectF bar(at(start, shares[bin]), at(start + step, 0));
    bar.setTop(std::min(bar.top(), bar.bottom() - 2));
    painter.fillRect(bar.adjusted(0.5, 0, -0.5, 0), theme().series);
    const char* bound = bin == 0 ? "up to " : bin == kBins - 1 ? "from " : "near ";
    add_spot({QRectF(at(start, top), at(start + step, 0)),
              to_qt(percent_text(shares[bin]) + " of the launches, " + bound + duration_text(start + step / 2))});
  }
  painter.setPen(QPen(theme().baseline_series, 2));
  painter.drawPolyline(outline);
  painter.setPen(QPen(theme().text, 1.2, Qt::DashLine));
  painter.drawLine(at(own->median_us, 0), at(own->median_us, top));
}

}  // namespace tilescope::gui
