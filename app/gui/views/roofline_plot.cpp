#include "app/gui/views/roofline_plot.h"

#include <cmath>

#include "app/gui/models/line_notes.h"

namespace tilescope::gui {
namespace {

bool is_plottable(std::optional<double> value) { return value && std::isfinite(*value) && *value > 0; }

const Peak* find_peak(const Profile& profile, std::string_view unit) {
  const auto found = std::ranges::find(profile.peaks, unit, &Peak::unit);
  return found != profile.peaks.end() && is_plottable(found->rate()) ? &*found : nullptr;
}

/// Those that the points are held to; all of them would hide each other.
std::vector<const Peak*> ceilings_of(const Profile& profile, const std::vector<RooflinePoint>& points) {
  std::vector<const Peak*> ceilings;
  const auto add = [&](std::string_view unit) {
    const Peak* peak = find_peak(profile, unit);
    if (peak != nullptr && unit != "dram" && std::ranges::count(ceilings, peak) == 0) ceilings.push_back(peak);
  };
  for (const RooflinePoint& point : points) add(point.unit);
  if (ceilings.empty()) add("f32");
  return ceilings;
}

/// A logarithmic axis has no 0, so a kernel that only moves data stands at its left end, as far under the memory's roof
/// as its bandwidth is under the peak.
QPointF place_of(const RooflinePoint& point, const Axis& x) {
  if (!is_plottable(point.operations_per_second)) return {x.low, point.bytes_per_second * x.low};
  return {is_plottable(point.intensity) ? point.intensity : x.high, point.operations_per_second};
}

bool only_moves(const RooflinePoint& point) { return !is_plottable(point.operations_per_second); }

Axis axis_round(std::vector<double> values, const QString& title) {
  std::erase_if(values, [](double value) { return !is_plottable(value); });
  if (values.empty()) values.push_back(1);
  const auto [least, most] = std::ranges::minmax(values);
  return {least / 2.5, most * 2.5, Axis::Scale::Logarithmic, title};
}

QString power_text(double value) {
  const int thousands = std::clamp(static_cast<int>(std::floor(std::log10(value) / 3 + 1e-9)), 0, 6);
  return (QString::number(value / std::pow(1000, thousands)) + QString(" kMGTPE").at(thousands)).trimmed();
}

QString tip_of(const RooflinePoint& point, bool of_baseline) {
  const auto with_share = [](const std::string& rate, std::optional<double> share) {
    return to_qt(rate + (share ? ", " + percent_text(*share) + " of the peak" : ""));
  };
  QStringList lines{(of_baseline ? "The baseline, by its " : "By the ") + to_qt(point.origin),
                    with_share(rate_text(point.bytes_per_second, "B/s"), point.share_of_bandwidth)};
  if (only_moves(point)) return (lines << "No arithmetic: it only moves data").join('\n');
  lines << with_share(rate_text(point.operations_per_second, "op/s") + " in " + point.unit, point.share_of_arithmetic);
  return (lines << QString::number(point.intensity, 'g', 3) + " operations for each byte").join('\n');
}

QString tip_of(const Peak& peak) {
  const auto text = [&](std::optional<double> rate) {
    return to_qt(rate ? rate_text(*rate, peak.unit == "dram" ? "B/s" : "op/s") : "missing");
  };
  return to_qt(peak.unit) + "\nmeasured: " + text(peak.measured) + "\nby formula: " + text(peak.formula);
}

}  // namespace

QString RooflinePlot::why_empty() const {
  if (!profile().timing) return "Missing: it needs a time, from a GPU.";
  return roofline_of(profile()).empty() ? "Missing: the operations and bytes of this kernel are not known." : "";
}

void RooflinePlot::paint(QPainter& painter) {
  const std::vector<RooflinePoint> own = roofline_of(profile());
  std::vector<RooflinePoint> points;
  if (const ProfileRecord* baseline = history_.compared()) points = roofline_of(baseline->profile());
  const size_t of_baseline = points.size();
  points.insert(points.end(), own.begin(), own.end());
  const Peak* memory = find_peak(profile(), "dram");
  const std::vector<const Peak*> ceilings = ceilings_of(profile(), points);

  std::vector<double> across;
  std::vector<double> up;
  for (const RooflinePoint& point : points) across.push_back(point.intensity);
  for (const Peak* ceiling : ceilings) {
    up.push_back(*ceiling->rate());
    if (memory == nullptr) continue;
    const double ridge = *ceiling->rate() / *memory->rate();
    across.insert(across.end(), {ridge / 10, ridge * 5});
  }
  Axis x = axis_round(across, "operations for each byte");
  const bool has_zero = std::ranges::any_of(points, only_moves);
  if (has_zero) x.low = std::pow(10, std::floor(std::log10(x.low)));  // So that it has a tick.
  x.label = [has_zero, low = x.low](double value) { return has_zero && value < 2 * low ? "0" : power_text(value); };
  for (const RooflinePoint& point : points) up.push_back(place_of(point, x).y());
  if (memory != nullptr) up.push_back(*memory->rate() * x.low);
  Axis y = axis_round(up, "operations a second");
  y.label = power_text;

  std::vector<KeyEntry> key;
  for (const RooflinePoint& point : own) {
    key.push_back({point.origin == "source" ? Mark::Disc : Mark::Diamond, theme().series, to_qt(point.origin)});
  }
  if (of_baseline > 0) key.push_back({Mark::Ring, theme().baseline_series, "baseline"});
  if (std::ranges::any_of(profile().peaks, [](const Peak& peak) { return peak.measured.has_value(); })) {
    key.push_back({Mark::Line, theme().tile_border, "measured"});
  }
  if (!profile().peaks.empty()) key.push_back({Mark::Dashes, theme().tile_border, "formula"});
  draw_axes(painter, x, y, key);
  draw_roofs(painter, x, memory, ceilings);
  for (size_t i = 0; i < points.size(); ++i) draw_point(painter, x, points[i], i < of_baseline);

  if (const auto mover = std::ranges::find_if(own, only_moves); mover != own.end()) {
    const QPointF place = place_of(*mover, x);
    painter.setPen(theme().series);
    painter.drawText(at(place.x(), place.y()) + QPointF(16, fontMetrics().height() / 2.0 + 2),
                     "no arithmetic: " + to_qt(rate_text(mover->bytes_per_second, "B/s")));
  }
}

void RooflinePlot::draw_roofs(QPainter& painter, const Axis& x, const Peak* memory,
                              const std::vector<const Peak*>& ceilings) {
  painter.save();
  painter.setClipRect(box());
  for (const auto rate : {&Peak::formula, &Peak::measured}) {
    painter.setPen(rate == &Peak::measured ? QPen(theme().tile_border, 2) : QPen(theme().tile_border, 1, Qt::DashLine));
    const double slope = memory != nullptr ? (memory->*rate).value_or(*memory->rate()) : 0;
    double last_ridge = ceilings.empty() ? x.high : x.low;
    for (const Peak* ceiling : ceilings) {
      const double height = (ceiling->*rate).value_or(*ceiling->rate());
      const double ridge = slope > 0 ? height / slope : x.low;
      last_ridge = std::max(last_ridge, ridge);
      if (ceiling->*rate) painter.drawLine(at(ridge, height), at(x.high, height));
    }
    if (memory != nullptr && memory->*rate) {
      painter.drawLine(at(x.low, slope * x.low), at(last_ridge, slope * last_ridge));
    }
  }
  painter.restore();

  painter.setPen(theme().text);
  const double line = fontMetrics().height();
  for (const Peak* ceiling : ceilings) {
    const double top = at(x.high, std::max(*ceiling->rate(), ceiling->formula.value_or(0))).y() - line - 1;
    const QRectF place(box().center().x(), top, box().width() / 2, line + 6);
    painter.drawText(place, Qt::AlignRight, to_qt(ceiling->unit + " " + rate_text(*ceiling->rate(), "op/s")));
    add_spot({place, tip_of(*ceiling)});
  }
  if (memory == nullptr) return;
  const double slope = std::max(*memory->rate(), memory->formula.value_or(0));
  const QLineF roof(at(x.low, slope * x.low), at(x.low * 10, slope * x.low * 10));
  const QString text = "memory " + to_qt(rate_text(*memory->rate(), "B/s"));
  const QRectF place(18, -line - 4, fontMetrics().horizontalAdvance(text) + 2, line + 8);
  painter.save();
  painter.translate(roof.p1());
  painter.rotate(-roof.angle());
  painter.drawText(place, Qt::AlignLeft, text);
  add_spot({painter.worldTransform().mapRect(place), tip_of(*memory)});
  painter.restore();
}

void RooflinePlot::draw_point(QPainter& painter, const Axis& x, const RooflinePoint& point, bool of_baseline) {
  const QPointF place = place_of(point, x);
  if (!is_plottable(place.y())) return;
  const QPointF centre = at(place.x(), place.y());
  const bool round = point.origin == "source";
  if (of_baseline) {
    draw_mark(painter, round ? Mark::Ring : Mark::HollowDiamond, theme().baseline_series, centre);
  } else {
    draw_mark(painter, round ? Mark::Disc : Mark::Diamond, theme().series, centre);
  }
  // Points often cover each other, and each must be heard.
  QString tip = tip_of(point, of_baseline);
  const QRectF area(centre - QPointF(7, 7), QSizeF(14, 14));
  const auto covered = std::find_if(spots().rbegin(), spots().rend(), [&](const Spot& spot) {
    return spot.area.size() == area.size() && spot.area.contains(centre);
  });
  add_spot({area, covered != spots().rend() ? tip + "\n\n" + covered->tip : tip});
}

}  // namespace tilescope::gui
