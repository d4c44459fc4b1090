#include "app/gui/views/register_plot.h"

#include "app/gui/models/syntax.h"
#include "core/file.h"
#include "core/report_text.h"

namespace tilescope::gui {

QString RegisterPlot::why_empty() const {
  return profile().analysis.instructions.empty() ? "Missing: this build has no SASS to read." : "";
}

void RegisterPlot::paint(QPainter& painter) {
  const Analysis& analysis = profile().analysis;
  const std::vector<InstructionFacts>& instructions = analysis.instructions;
  const auto count = static_cast<double>(instructions.size());
  const int most = std::ranges::max(instructions, {}, &InstructionFacts::live_registers).live_registers;
  const std::optional<Resources>& resources = history_.shown()->report.resources;
  const double top = 1.08 * std::max({1, most, resources ? resources->registers : 0});

  std::vector<KeyEntry> key{{Mark::Line, theme().series, QString("live, at most %1").arg(most)}};
  if (resources) key.push_back({Mark::Dashes, theme().text, QString("%1 allotted").arg(resources->registers)});
  QColor loop_shade = theme().faint_text;
  loop_shade.setAlpha(45);
  if (!analysis.loops.empty()) key.push_back({Mark::Block, loop_shade, "loop"});
  draw_axes(painter, {0, count, Axis::Scale::Whole, "SASS instruction"}, {0, top, Axis::Scale::Whole, "registers"},
            key);

  const auto index_of = [&](uint32_t address) {
    return std::ranges::lower_bound(instructions, address, {}, &InstructionFacts::address) - instructions.begin();
  };
  for (const LoopMix& loop : analysis.loops) {
    painter.fillRect(QRectF(at(index_of(loop.first_address), top), at(index_of(loop.last_address) + 1, 0)), loop_shade);
  }
  QPolygonF steps;
  for (int i = 0; i < std::ssize(instructions); ++i) {
    steps << at(i, instructions[i].live_registers) << at(i + 1, instructions[i].live_registers);
  }
  // Segment by segment, because stroking one path of thousands takes QPainter seconds.
  painter.setPen(QPen(theme().series, 1.5));
  for (qsizetype i = 1; i < steps.size(); ++i) painter.drawLine(steps[i - 1], steps[i]);
  painter.setPen(QPen(theme().text, 1.2, Qt::DashLine));
  if (resources) painter.drawLine(at(0, resources->registers), at(count, resources->registers));
  add_spots(top);
}

// Where a few pixels cover several instructions, they stand for the one with the most live registers.
void RegisterPlot::add_spots(double top) {
  const Listing* sass = history_.shown()->report.stage("sass");
  if (sass == nullptr) return;
  std::map<uint32_t, const ListingLine*> lines;
  for (const ListingLine& line : sass->lines) {
    if (line.address) lines[*line.address] = &line;
  }
  const std::span<const InstructionFacts> instructions = profile().analysis.instructions;
  const size_t step = 1 + 4 * instructions.size() / std::max(1, width());
  for (size_t first = 0; first < instructions.size(); first += step) {
    const auto group = instructions.subspan(first, std::min(step, instructions.size() - first));
    const auto fullest = std::ranges::max_element(group, {}, &InstructionFacts::live_registers);
    const auto found = lines.find(fullest->address);
    if (found == lines.end()) continue;
    const SourcePosition source = found->second->source;
    Spot spot{QRectF(at(first, top), at(first + group.size(), 0)),
              QString("%1 live at ").arg(fullest->live_registers) + to_qt(display_text(*found->second)).simplified()};
    if (source.line > 0) {
      spot.tip += to_qt("\n" + position_text({file_name_of(source.file), source.line}));
      spot.chosen = [this, source] { place_chosen(source); };
    }
    add_spot(std::move(spot));
  }
}

}  // namespace tilescope::gui
