#pragma once

#include <QWidget>

#include "app/gui/models/tuner.h"

class QCheckBox;
class QComboBox;
class QLabel;
class QLayout;
class QLineEdit;
class QPushButton;

namespace tilescope::gui {

class ProgressBar;
class TableView;
class TunePlot;

/// What to search, and the candidates of one ranking as a plot and a table.
class TuneView : public QWidget {
 public:
  explicit TuneView(Tuner& tuner);

  void start();

  Signal<> write_wanted;  ///< Of the tuner's candidate.

 private:
  QLayout* make_form();
  QWidget* make_results();
  /// Throws InputError.
  TuneOptions options() const;
  void show_state();
  void show_results();
  void show_candidate();

  Tuner& tuner_;
  QComboBox* space_;
  QLineEdit* varied_;
  QLineEdit* sizes_;
  QLineEdit* toolchains_;
  QCheckBox* restart_;
  QPushButton* start_;
  QLabel* phase_;
  ProgressBar* progress_;
  QLabel* error_;
  QLabel* empty_;

  QLabel* headline_;
  QLabel* stale_;
  QLabel* summary_;
  QComboBox* rankings_;
  QComboBox* against_;
  TunePlot* plot_;
  TableView* table_;
  QLabel* detail_;
  QPushButton* write_;
  QPushButton* copy_;
  QWidget* results_ = nullptr;
};

}  // namespace tilescope::gui
