#pragma once

#include <QPainter>
#include <QWidget>
#include <functional>
#include <vector>

#include "app/gui/views/theme.h"

namespace tilescope::gui {

struct Axis {
  enum class Scale { Linear, Whole, Logarithmic };

  double low = 0;
  double high = 1;
  Scale scale = Scale::Linear;
  QString title;
  std::function<QString(double)> label = [](double value) { return QString::number(value); };

  /// From 0 at `low` to 1 at `high`.
  double share_of(double value) const;
  /// Round values, about `most` of them at most.
  std::vector<double> ticks(int most) const;
};

/// For times from `low_us` to `high_us`, in one unit that the title names.
Axis time_axis(double low_us, double high_us);

/// What all plots share: axes, a key, and spots that have a tooltip or can be clicked.
class Chart : public QWidget {
 public:
  struct Spot {
    QRectF area;
    QString tip;
    std::function<void()> chosen;
  };

  /// As last painted.
  const std::vector<Spot>& spots() const { return spots_; }
  /// "" if there is something to plot.
  virtual QString why_empty() const = 0;

 protected:
  /// Series differ in shape as well as in colour.
  enum class Mark { Disc, Diamond, Ring, HollowDiamond, Block, Line, Dashes };
  struct KeyEntry {
    Mark mark;
    QColor color;
    QString text;
  };

  explicit Chart(const char* name);

  virtual void paint(QPainter& painter) = 0;

  /// Under a row with the key. It settles `box` and `at`.
  void draw_axes(QPainter& painter, Axis x, Axis y, const std::vector<KeyEntry>& key);
  const QRectF& box() const { return box_; }
  QPointF at(double x, double y) const;
  static void draw_mark(QPainter& painter, Mark mark, const QColor& color, const QPointF& centre);
  /// Where spots overlap, the later one counts.
  void add_spot(Spot spot) { spots_.push_back(std::move(spot)); }
  void drop_spots() { spots_.clear(); }

  void paintEvent(QPaintEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  bool event(QEvent* event) override;

 private:
  /// Returns its bottom.
  double draw_key(QPainter& painter, double left, const std::vector<KeyEntry>& key) const;
  const Spot* spot_at(const QPointF& point) const;

  Axis x_;
  Axis y_;
  QRectF box_;
  std::vector<Spot> spots_;
};

}  // namespace tilescope::gui
