#pragma once

#include <QWidget>
#include <array>
#include <vector>

#include "app/gui/models/tile_watch.h"

class QBoxLayout;
class QComboBox;
class QLabel;
class QSpinBox;

namespace tilescope::gui {

class PlaneView;
class TileGrid;

/// The program and the loops' turns to look at, and the last tile or access that was pointed at in the editor.
class TilesView : public QWidget {
 public:
  explicit TilesView(TileWatch& watch);

 private:
  struct Counter {
    QWidget* group;
    QLabel* caption;
    QSpinBox* number;
    QLabel* total;
  };

  Counter add_counter(const QString& name, const std::function<void(int)>& choose);
  QWidget* make_access_side();
  void show_state();
  void show_values();
  void show_access(const PlaceValues& place);

  TileWatch& watch_;
  QBoxLayout* counters_;
  std::array<Counter, 3> program_{};
  std::vector<Counter> turns_;
  QLabel* phase_;
  QLabel* title_;
  QComboBox* occurrences_;
  QLabel* facts_;
  QLabel* remark_;
  QLabel* hint_;
  QWidget* body_ = nullptr;
  QWidget* access_ = nullptr;
  QLabel* tensor_;
  PlaneView* footprint_;
  TileGrid* grid_;
};

/// For a tooltip: what a word holds, or "" if there is nothing to say. `place` is null if `watch` has a problem.
QString tile_tooltip(const TileWatch& watch, const Word& word, const PlaceValues* place, bool titled);

}  // namespace tilescope::gui
