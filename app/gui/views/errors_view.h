#pragma once

#include <QWidget>

#include "app/gui/models/error_browser.h"

class QComboBox;
class QLabel;
class QTreeWidget;

namespace tilescope::gui {

class ErrorHistogram;
class Legend;
class PlaneView;
class ProgressBar;

/// One output of the last run: its tolerance, a map of its errors, their histogram, and the worst elements.
class ErrorsView : public QWidget {
 public:
  ErrorsView(Runner& runner, ErrorBrowser& browser);

  PlaneView& map() const { return *map_; }

  /// The user wants to see what the picked element's store stored.
  Signal<> tiles_wanted;

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  QWidget* make_map_side();
  QLayout* make_pick_row();
  void show_run_state();
  void show_output();
  void show_worst(const OutputResult& output, const OutputErrors& errors);
  void show_answers();
  void show_map_note();
  void show_cell(const std::optional<Region>& cell);
  QString pick_text() const;

  const Runner& runner_;
  ErrorBrowser& browser_;
  QLabel* empty_;
  QWidget* heading_;
  QWidget* body_;
  QComboBox* outputs_;
  QLabel* verdict_;
  QLabel* facts_;
  QLabel* stale_;
  QLabel* remarks_;
  PlaneView* map_;
  Legend* legend_ = nullptr;
  QLabel* cell_;
  QLabel* map_note_;
  ErrorHistogram* histogram_;
  QLabel* counts_;
  QTreeWidget* worst_;
  QLabel* pick_;
  QWidget* show_tiles_ = nullptr;
  ProgressBar* search_;
  QWidget* cancel_ = nullptr;
};

}  // namespace tilescope::gui
