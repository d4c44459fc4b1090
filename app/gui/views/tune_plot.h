#pragma once

#include "app/gui/models/tuner.h"
#include "app/gui/views/chart.h"

namespace tilescope::gui {

/// The candidates' times, or with no GPU their registers, against their rank or against a column of the table.
class TunePlot : public Chart {
 public:
  explicit TunePlot(Tuner& tuner);

  /// The title of a column; "" for the rank.
  void plot_against(std::string column);
  QString why_empty() const override;

 protected:
  void paint(QPainter& painter) override;

 private:
  std::optional<double> height_of(const Candidate& candidate) const;

  Tuner& tuner_;
  std::string column_;
};

}  // namespace tilescope::gui
