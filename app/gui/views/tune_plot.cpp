#include "app/gui/views/tune_plot.h"

#include <algorithm>
#include <cmath>

#include "core/report_text.h"
#include "core/text.h"
#include "core/tuning/tuning_text.h"

namespace tilescope::gui {
namespace {

/// Slower candidates are drawn at the top edge, so that the close ones stay apart.
constexpr double kSlowestShown = 4;

/// Puts each distinct value of a column at a whole number of its own, as most are powers of two or words.
std::vector<double> spread(const std::vector<Cell>& cells, Axis& axis) {
  std::vector<Cell> distinct = cells;
  std::ranges::sort(distinct, {}, [](const Cell& cell) { return std::pair(cell.number, cell.text); });
  distinct.erase(std::ranges::unique(distinct, {}, &Cell::text).begin(), distinct.end());
  std::vector<double> places;
  for (const Cell& cell : cells)
    places.push_back(std::ranges::find(distinct, cell.text, &Cell::text) - distinct.begin() + 1);
  axis.high = distinct.size() + 0.5;
  axis.label = [distinct](double place) { return to_qt(distinct[std::lround(place) - 1].text); };
  return places;
}

}  // namespace

TunePlot::TunePlot(Tuner& tuner) : Chart("tune-plot"), tuner_(tuner) {
  setFixedHeight(190);
  tuner.results_changed.connect([this] { plot_against(column_); });
  tuner.candidate_chosen.connect([this] { update(); });
}

void TunePlot::plot_against(std::string column) {
  column_ = std::move(column);
  drop_spots();
  update();
}

std::optional<double> TunePlot::height_of(const Candidate& candidate) const {
  if (!tuner_.ranking()->device_name.empty()) return candidate.time_us;
  const bool is_usable = candidate.resources && candidate.outcome <= TrialOutcome::Unchecked;
  return is_usable ? std::optional<double>(candidate.resources->registers) : std::nullopt;
}

QString TunePlot::why_empty() const {
  const auto has_height = [this](const Candidate& candidate) { return height_of(candidate).has_value(); };
  const bool has_any = tuner_.ranking() != nullptr && std::ranges::any_of(tuner_.ranking()->candidates, has_height);
  return has_any ? "" : "No candidate has passed.";
}

void TunePlot::paint(QPainter& painter) {
  const Ranking& ranking = *tuner_.ranking();
  const Table table = ranking_table(*tuner_.tuning(), ranking);
  const std::vector<size_t> order = ranked_order(ranking);
  const size_t column = std::ranges::find(table.header, column_) - table.header.begin();
  std::vector<size_t> shown;
  std::vector<double> heights;
  std::vector<Cell> cells;
  for (size_t row = 0; row < order.size(); ++row) {
    const std::optional<double> height = height_of(ranking.candidates[order[row]]);
    if (!height) continue;
    shown.push_back(order[row]);
    heights.push_back(*height);
    cells.push_back(column < table.header.size() ? table.rows[row].cells[column]
                                                 : Cell{std::to_string(shown.size()), shown.size()});
  }
  const bool is_timed = !ranking.device_name.empty();
  Axis x{0.5, 1, Axis::Scale::Whole, column < table.header.size() ? to_qt(column_) : is_timed ? "rank" : "row"};
  const std::vector<double> places = spread(cells, x);
  const auto [least, most] = std::ranges::minmax(heights);
  const double top = is_timed ? std::min(most, kSlowestShown * least) : most;
  const double room = std::max(0.1 * (top - least), 0.03 * top);
  const Axis y = is_timed ? time_axis(std::max(0.0, least - room), top + room)
                          : Axis{0, top + room, Axis::Scale::Whole, "registers"};
  std::vector<KeyEntry> key{{Mark::Disc, theme().series, "candidate"},
                            {Mark::Diamond, theme().baseline_series, "as written"},
                            {Mark::Ring, theme().text, "chosen"}};
  if (most > top) key.push_back({Mark::HollowDiamond, theme().faint_text, "slower still"});
  draw_axes(painter, x, y, key);
  // The best is drawn last, and so lies on top.
  for (size_t i = shown.size(); i-- > 0;) {
    const Candidate& candidate = ranking.candidates[shown[i]];
    const QPointF point = at(places[i], heights[i] > top ? y.high : heights[i]);
    const KeyEntry& look = key[heights[i] > top ? 3 : candidate.as_written ? 1 : 0];
    draw_mark(painter, look.mark, look.color, point);
    painter.setPen(QPen(theme().text, 1.5));
    painter.setBrush(Qt::NoBrush);
    if (tuner_.candidate_index() == shown[i]) painter.drawEllipse(point, 9, 9);
    add_spot({QRectF(point - QPointF(6, 6), QSizeF(12, 12)),
              to_qt(join(candidate.sets, " ") + ": " +
                    (is_timed ? duration_text(heights[i]) : resources_text(*candidate.resources))),
              [this, index = shown[i]] { tuner_.choose_candidate(index); }});
  }
}

}  // namespace tilescope::gui
