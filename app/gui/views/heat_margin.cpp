#include "app/gui/views/heat_margin.h"

#include <Qsci/qsciscintilla.h>

#include <QPainter>
#include <algorithm>
#include <utility>

#include "app/gui/views/theme.h"

namespace tilescope::gui {
namespace {

constexpr int kMargin = 3;
/// Below this, figures would only be clutter.
constexpr double kLeastWrittenShare = 0.001;

QFont margin_font(const QsciScintilla& view) {
  QFont font = code_font();
  font.setPointSize(font.pointSize() - 1 + static_cast<int>(view.SendScintilla(QsciScintilla::SCI_GETZOOM)));
  return font;
}

}  // namespace

void HeatMargin::set_notes(LineNotes notes) {
  notes_ = std::move(notes);
  largest_share_ = 0;
  for (const auto& [line, note] : notes_) largest_share_ = std::max(largest_share_, note.share);
  fit();
  view_.viewport()->update();
}

void HeatMargin::set_stale(bool stale) {
  if (std::exchange(stale_, stale) != stale) view_.viewport()->update();
}

std::vector<int> HeatMargin::hottest_lines() const {
  std::vector<int> lines;
  for (const auto& [line, note] : notes_) {
    if (note.share > largest_share_ / 5) lines.push_back(line);
  }
  return lines;
}

std::optional<int> HeatMargin::hottest_of(const std::vector<int>& lines) const {
  const auto share_of = [this](int line) { return notes_.contains(line) ? notes_.at(line).share : 0; };
  const auto hottest = std::ranges::max_element(lines, {}, share_of);
  return hottest != lines.end() && share_of(*hottest) > 0 ? std::optional(*hottest) : std::nullopt;
}

int HeatMargin::width() const { return view_.marginWidth(kMargin); }

void HeatMargin::fit() {
  const int wanted = largest_share_ > 0 ? QFontMetrics(margin_font(view_)).horizontalAdvance("100%") + 10 : 0;
  if (wanted == width()) return;
  view_.setMarginType(kMargin, QsciScintilla::SymbolMarginDefaultBackgroundColor);
  view_.setMarginMarkerMask(kMargin, 0);
  view_.setMarginWidth(kMargin, wanted);
}

int HeatMargin::left() const {
  int x = 0;
  for (int margin = 0; margin < kMargin; ++margin) x += view_.marginWidth(margin);
  return x;
}

int HeatMargin::line_at(int y) const {
  const long row = view_.firstVisibleLine() + y / view_.textHeight(0);
  return static_cast<int>(view_.SendScintilla(QsciScintilla::SCI_DOCLINEFROMVISIBLE, row));
}

int HeatMargin::top_of(int line) const {
  const long row = view_.SendScintilla(QsciScintilla::SCI_VISIBLEFROMDOCLINE, line);
  return static_cast<int>(row - view_.firstVisibleLine()) * view_.textHeight(0);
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
    const QRect cell(left() + 2, top_of(note->first), width() - 2, view_.textHeight(0) - 1);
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
  if (note.instruction.empty() && point.x() >= left() + width()) return {};
  QStringList parts{to_qt(note.heat), to_qt(note.instruction)};
  if (stale_ && !note.heat.empty()) parts << "Stale: the kernel or its launch has changed since this profile.";
  parts.removeAll(QString());
  return parts.join('\n');
}

}  // namespace tilescope::gui
