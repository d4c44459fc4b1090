#include "app/gui/views/heat_margin.h"

#include <QPainter>
#include <algorithm>
#include <utility>

#include "app/gui/models/background.h"
#include "app/gui/views/code_view.h"
#include "app/gui/views/theme.h"

namespace tilescope::gui {
namespace {

constexpr int kMargin = 3;
/// Below this, figures would only be clutter.
constexpr double kLeastWrittenShare = 0.001;

QFont margin_font(const CodeView& view) {
  QFont font = view.zoomed_font();
  font.setPointSize(font.pointSize() - 1);
  return font;
}

}  // namespace

void HeatMargin::set_notes(LineNotes notes) {
  if (notes.empty() && notes_.empty()) return;
  discard(std::exchange(notes_, std::move(notes)));
  largest_share_ = largest_share(notes_);
  hottest_lines_ = lines_above(notes_, largest_share_ / 5);
  fit();
  view_.viewport()->update();
}

void HeatMargin::set_stale(bool stale) {
  if (std::exchange(stale_, stale) != stale) view_.viewport()->update();
}

std::optional<int> HeatMargin::hottest_of(const std::vector<int>& lines) const { return hottest_among(notes_, lines); }

int HeatMargin::width() const { return view_.marginWidth(kMargin); }

void HeatMargin::fit() {
  const int wanted = largest_share_ > 0 ? QFontMetrics(margin_font(view_)).horizontalAdvance("100%") + 10 : 0;
  if (wanted == width()) return;
  view_.setMarginType(kMargin, QsciScintilla::SymbolMarginDefaultBackgroundColor);
  view_.setMarginMarkerMask(kMargin, 0);
  view_.setMarginWidth(kMargin, wanted);
}

int HeatMargin::line_at(int y) const {
  const long row = view_.firstVisibleLine() + y / view_.textHeight(0);
  return static_cast<int>(view_.SendScintilla(QsciScintilla::SCI_DOCLINEFROMVISIBLE, row));
}

void HeatMargin::paint() const {
  if (largest_share_ <= 0) return;
  QPainter painter(view_.viewport());
  QFont font = margin_font(view_);
  font.setItalic(stale_);
  painter.setFont(font);
  const int last = line_at(view_.viewport()->height());
  for (auto note = notes_.lower_bound(line_at(0)); note != notes_.end() && note->first <= last; ++note) {
    const double share = note->second.share;
    if (share < kLeastWrittenShare && share < largest_share_ / 5) continue;
    const QRect cell(view_.margin_left(kMargin) + 2, view_.top_of(note->first), width() - 2, view_.textHeight(0) - 1);
    painter.fillRect(cell, theme().heat_color(share / largest_share_, stale_));
    painter.setPen(stale_ || share < largest_share_ / 20 ? theme().faint_text : theme().text);
    if (share < kLeastWrittenShare) continue;
    painter.drawText(cell.adjusted(0, 0, -3, 0), Qt::AlignRight | Qt::AlignVCenter, to_qt(percent_text(share)));
  }
}

QString HeatMargin::tip_at(const QPoint& point) const {
  const auto found = notes_.find(line_at(point.y()));
  if (found == notes_.end()) return {};
  const LineNote& note = found->second;
  if (note.instruction.empty() && point.x() >= view_.margin_left(kMargin + 1)) return {};
  QStringList parts{to_qt(note.heat), to_qt(note.instruction)};
  if (stale_ && !note.heat.empty()) parts << "Stale: the kernel or its launch has changed since this profile.";
  parts.removeAll(QString());
  return parts.join('\n');
}

}  // namespace tilescope::gui
