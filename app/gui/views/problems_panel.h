#pragma once

#include <QListWidget>
#include <vector>

#include "app/gui/models/runner.h"

class QLabel;

namespace tilescope::gui {

/// The whole message, behind a place that leaves out the folder.
std::string problem_text(Diagnostic problem);

/// The diagnostics of each toolchain in use and of the run, the worst first, each with the calls that led to it.
class ProblemsPanel : public QListWidget {
 public:
  ProblemsPanel(Session& session, Runner& runner);

  const std::vector<Diagnostic>& problems() const { return problems_; }

  /// Chooses the problem after or before `from`, wrapping round, and gives it; null if none has a place. Notes count
  /// only if there is nothing worse.
  const Diagnostic* step(const SourcePosition& from, bool forward);

  Signal<const SourcePosition&> place_chosen;
  Signal<> changed;
  Signal<> left;  ///< By Esc.

 protected:
  void keyPressEvent(QKeyEvent* event) override;
  void focusInEvent(QFocusEvent* event) override;
  bool event(QEvent* event) override;

 private:
  void show_problems(const std::vector<Diagnostic>& problems);
  void add_row(const std::string& text, const SourcePosition& place, const QColor& color);

  std::vector<Diagnostic> problems_;
  std::vector<SourcePosition> places_;  ///< One for each row.
  std::vector<int> first_rows_;         ///< One for each problem.
  QLabel* empty_;
};

}  // namespace tilescope::gui
