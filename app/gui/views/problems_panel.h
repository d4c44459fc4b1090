#pragma once

#include <QListWidget>
#include <vector>

#include "app/gui/models/runner.h"

class QLabel;

namespace tilescope::gui {

/// The whole message, behind a place that leaves out the folder.
std::string problem_text(Diagnostic problem);

/// The diagnostics of each toolchain in use and of the run, each with the calls that led to it.
class ProblemsPanel : public QListWidget {
 public:
  ProblemsPanel(Session& session, Runner& runner);

  const std::vector<Diagnostic>& problems() const { return problems_; }

  Signal<const SourcePosition&> place_chosen;
  Signal<> changed;

 private:
  void show_problems(std::vector<Diagnostic> problems);
  void add_row(const std::string& text, const SourcePosition& place, const QColor& color);

  std::vector<Diagnostic> problems_;
  std::vector<SourcePosition> places_;  ///< One for each row.
  QLabel* empty_;
};

}  // namespace tilescope::gui
