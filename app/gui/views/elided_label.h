#pragma once

#include <QLabel>
#include <QPainter>

namespace tilescope::gui {

/// One line of plain text that gives way, with an ellipsis, instead of forcing the window wider.
class ElidedLabel : public QLabel {
 public:
  explicit ElidedLabel(QWidget* parent = nullptr) : QLabel(parent) { setTextFormat(Qt::PlainText); }

  QSize minimumSizeHint() const override { return {0, sizeHint().height()}; }

 protected:
  void paintEvent(QPaintEvent* /*event*/) override {
    const QRect area = contentsRect();
    QPainter(this).drawText(area, static_cast<int>(alignment()),
                            fontMetrics().elidedText(text(), Qt::ElideRight, area.width() + 1));
  }
};

}  // namespace tilescope::gui
