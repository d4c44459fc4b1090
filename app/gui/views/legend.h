#pragma once

#include <QWidget>
#include <functional>
#include <vector>

namespace tilescope::gui {

/// Colours and their meanings, in as many rows as the width needs.
class Legend : public QWidget {
 public:
  struct Entry {
    std::vector<QColor> colors;  ///< Several make a scale.
    QString text;
    bool is_line = false;
  };

  /// `entries` is called at each painting, so they follow the theme.
  explicit Legend(std::function<std::vector<Entry>()> entries);

  int heightForWidth(int width) const override { return lay_out(width, nullptr); }
  QSize sizeHint() const override { return {200, fontMetrics().height() + 4}; }

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  /// Returns the height.
  int lay_out(int width, QPainter* painter) const;

  std::function<std::vector<Entry>()> entries_;
};

}  // namespace tilescope::gui
