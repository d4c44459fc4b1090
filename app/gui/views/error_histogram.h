#pragma once

#include <QWidget>
#include <cstdint>
#include <vector>

namespace tilescope::gui {

/// How many elements have each grade, on a logarithmic scale, in the colours of the map.
class ErrorHistogram : public QWidget {
 public:
  ErrorHistogram();

  void set_counts(std::vector<int64_t> by_grade);
  const std::vector<int64_t>& counts() const { return counts_; }

  QSize sizeHint() const override { return {300, 170}; }
  QSize minimumSizeHint() const override { return {220, 110}; }

 protected:
  void paintEvent(QPaintEvent* event) override;
  bool event(QEvent* event) override;

 private:
  QRectF plot() const;
  /// The whole height of a grade's bar. The grades that are no share stand apart, at the two ends.
  QRectF column_of(uint8_t grade) const;

  std::vector<int64_t> counts_;
};

}  // namespace tilescope::gui
