#pragma once

#include <QScrollArea>

#include "app/gui/models/runner.h"
#include "app/gui/views/theme.h"

class QLabel;
class QPushButton;
class QTreeWidget;

namespace tilescope::gui {

class ProgressBar;

/// A run in a word or two, for a badge. Empty if there has been none.
struct RunBadge {
  QString text;
  Tone tone = Tone::Neutral;
};

RunBadge run_badge(const Runner& runner);

/// The progress of a run, then its verdict, device and time, and each output's error against its tolerance.
class RunPanel : public QScrollArea {
 public:
  explicit RunPanel(Runner& runner);

  /// The user wants to see the errors of that output.
  Signal<const std::string&> output_chosen;
  /// The user wants the line of the run's first error, which has one.
  Signal<> error_wanted;

 private:
  void show_state();
  void show_report(const Report& report);
  void show_outputs(const std::vector<OutputResult>& outputs);

  const Runner& runner_;
  QLabel* verdict_;
  QLabel* time_;
  QLabel* device_;
  QLabel* stale_;
  ProgressBar* progress_;
  QLabel* summary_;
  QLabel* error_;
  QPushButton* to_error_;
  QTreeWidget* outputs_;
  QLabel* remarks_;
};

}  // namespace tilescope::gui
