#include "app/gui/views/legend.h"

#include <QPainter>

#include "app/gui/views/theme.h"

namespace tilescope::gui {

Legend::Legend(std::function<std::vector<Entry>()> entries) : entries_(std::move(entries)) {
  QSizePolicy policy(QSizePolicy::Preferred, QSizePolicy::Preferred);
  policy.setHeightForWidth(true);
  setSizePolicy(policy);
  follow_theme(this, [this] { update(); });
}

int Legend::lay_out(int width, QPainter* painter) const {
  constexpr int kSwatch = 12;
  constexpr int kStep = 3;
  const int row = fontMetrics().height() + 4;
  QPoint at;
  for (const Entry& entry : entries_()) {
    const int count = static_cast<int>(entry.colors.size());
    const int step = count > 1 ? kStep : kSwatch;
    const int length = count * step + 5 + fontMetrics().horizontalAdvance(entry.text);
    if (at.x() > 0 && at.x() + length > width) at = {0, at.y() + row};
    if (painter != nullptr) {
      const int height = entry.is_line ? 2 : kSwatch;
      const int top = at.y() + (row - height) / 2;
      for (int i = 0; i < count; ++i) painter->fillRect(at.x() + i * step, top, step, height, entry.colors[i]);
      painter->setPen(theme().border);
      if (!entry.is_line) painter->drawRect(at.x(), top, count * step, height);
      painter->setPen(theme().faint_text);
      painter->drawText(QRect(at.x() + count * step + 5, at.y(), length, row), Qt::AlignVCenter, entry.text);
    }
    at.rx() += length + 14;
  }
  return at.y() + row;
}

void Legend::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  lay_out(width(), &painter);
}

}  // namespace tilescope::gui
