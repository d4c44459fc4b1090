#include "app/gui/views/jump_margin.h"

#include <QPainter>
#include <algorithm>

#include "app/gui/views/code_view.h"
#include "app/gui/views/theme.h"

namespace tilescope::gui {
namespace {

constexpr int kMargin = 4;
/// In lanes: for a loop's depth at the left, and for arrowheads at the right.
constexpr int kDepthRoom = 2;
constexpr int kHeadRoom = 2;

}  // namespace

int JumpMargin::lane_width() const { return std::max(3, view_.textHeight(0) * 3 / 10); }

void JumpMargin::fit(const ControlFlow* flow) {
  const int wanted = flow != nullptr && flow->lanes > 0 ? (kDepthRoom + flow->lanes + kHeadRoom) * lane_width() : 0;
  if (wanted == view_.marginWidth(kMargin)) return;
  view_.setMarginType(kMargin, QsciScintilla::SymbolMarginDefaultBackgroundColor);
  view_.setMarginMarkerMask(kMargin, 0);
  view_.setMarginWidth(kMargin, wanted);
}

bool JumpMargin::holds(int x) const { return x >= view_.margin_left(kMargin) && x < view_.margin_left(kMargin + 1); }

void JumpMargin::paint(const ShownListing& shown, const ControlFlow& flow, int picked_line) const {
  if (view_.marginWidth(kMargin) == 0 || shown.rows() == 0) return;
  QPainter painter(view_.viewport());
  paint_loops(painter, shown, flow);
  const auto [first, last] = view_.lines_in_view();
  const int top = shown.lines[first];
  const int bottom = shown.lines[last];
  std::vector<const ControlFlow::Jump*> picked;
  bool outermost_is_crossed = false;
  for (const ControlFlow::Jump& jump : flow.jumps) {
    if ((jump.from < top && jump.to < top) || (jump.from > bottom && jump.to > bottom)) continue;
    if (jump.way == ControlFlow::Way::Call) continue;
    // Any number of them may share the last lane.
    const bool crosses = (jump.from < top || jump.from > bottom) && (jump.to < top || jump.to > bottom);
    if (crosses && jump.lane == ControlFlow::kMostLanes - 1 && std::exchange(outermost_is_crossed, true)) continue;
    if (jump.from == picked_line || jump.to == picked_line) {
      picked.push_back(&jump);
    } else {
      paint_arrow(painter, shown, jump, false);
    }
  }
  for (const ControlFlow::Jump* jump : picked) paint_arrow(painter, shown, *jump, true);
}

void JumpMargin::paint_loops(QPainter& painter, const ShownListing& shown, const ControlFlow& flow) const {
  QFont font = view_.zoomed_font();
  font.setPointSize(std::max(2, font.pointSize() - 2));
  font.setBold(true);
  painter.setFont(font);
  painter.setPen(theme().ink(Tone::Warning));
  const auto [first, last] = view_.lines_in_view();
  for (int row = first; row <= last; ++row) {
    const int index = flow.block_at(shown.lines[row]);
    if (index < 0 || flow.blocks[index].depth == 0) continue;
    const ControlFlow::Block& block = flow.blocks[index];
    const QRect cell(view_.margin_left(kMargin), view_.top_of(row), view_.marginWidth(kMargin), view_.textHeight(0));
    QColor shade = theme().baseline_series;
    shade.setAlpha(std::min(22 * block.depth, 88));
    painter.fillRect(cell, shade);
    // The first row in view says so too, or the middle of a long loop would not.
    if (row == first || (block.loop_instructions > 0 && row == shown.row_near(block.first_line))) {
      painter.drawText(cell.adjusted(1, 0, 0, 0), Qt::AlignLeft | Qt::AlignVCenter, QString::number(block.depth));
    }
  }
}

void JumpMargin::paint_arrow(QPainter& painter, const ShownListing& shown, const ControlFlow::Jump& jump,
                             bool is_picked) const {
  const int row_height = view_.textHeight(0);
  const auto middle = [&](int line) {
    return std::clamp(view_.top_of(shown.row_near(line)) + row_height / 2, -row_height,
                      view_.viewport()->height() + row_height) +
           0.5;
  };
  const double from = middle(jump.from);
  const double to = middle(jump.to);
  const double right = view_.margin_left(kMargin + 1) - 1.5;
  const double lane = right - (kHeadRoom + jump.lane) * lane_width();
  const QColor color = is_picked ? theme().accent : jump.back ? theme().baseline_series : theme().faint_text;
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(QPen(color, is_picked || jump.back ? 1.8 : 1));
  painter.drawPolyline(QPolygonF{{right, from}, {lane, from}, {lane, to}, {right - 2, to}});
  const double size = lane_width() * 0.8;
  painter.setPen(Qt::NoPen);
  painter.setBrush(color);
  painter.drawPolygon(QPolygonF{{right + 1, to}, {right - size * 1.4, to - size}, {right - size * 1.4, to + size}});
}

QString flow_text(const ControlFlow& flow, int line) {
  const int index = flow.block_at(line);
  if (index < 0) return {};
  const ControlFlow::Block& block = flow.blocks[index];
  QStringList parts;
  if (block.loop_instructions > 0) {
    parts << QString("The head of a loop of %1 instructions, at depth %2.")
                 .arg(count_text(block.loop_instructions))
                 .arg(block.depth);
  } else if (block.depth > 0) {
    parts << QString("In a loop, at depth %1.").arg(block.depth);
  }
  if (std::ranges::count(flow.jumps, line, &ControlFlow::Jump::from) > 0) {
    parts << "Click to follow the jump (Ctrl+J).";
  } else if (const auto count = std::ranges::count(flow.jumps, line, &ControlFlow::Jump::to)) {
    parts << (count == 1 ? "Click to go to the jump that leads here (Ctrl+J)."
                         : count_text(count) + " jumps lead here. Click to go to the next (Ctrl+J).");
  }
  return parts.join('\n');
}

}  // namespace tilescope::gui
