#include "app/gui/views/problems_panel.h"

#include <QBoxLayout>
#include <QLabel>

#include "app/gui/views/theme.h"
#include "core/file.h"
#include "core/report_text.h"

namespace tilescope::gui {

std::string problem_text(Diagnostic problem) {
  problem.position.file = file_name_of(problem.position.file);
  const std::string& message = problem.message;
  return diagnostic_text(problem) + message.substr(std::min(message.find('\n'), message.size()));
}

ProblemsPanel::ProblemsPanel(Session& session, Runner& runner) : empty_(plain_label()) {
  setWordWrap(true);
  setResizeMode(Adjust);
  setTextElideMode(Qt::ElideNone);
  setVerticalScrollMode(ScrollPerPixel);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setFrameShape(NoFrame);
  setSpacing(2);
  empty_->setObjectName("faint");
  empty_->setAlignment(Qt::AlignCenter);
  empty_->setText("No problems.");
  (new QVBoxLayout(viewport()))->addWidget(empty_);

  const auto choose = [this](const QListWidgetItem* item) {
    const SourcePosition place = places_[row(item)];
    if (!place.file.empty()) place_chosen(place);
  };
  connect(this, &QListWidget::itemClicked, this, choose);
  connect(this, &QListWidget::itemActivated, this, choose);
  session.opened.connect([this] { show_problems({}); });
  session.results_changed.connect([this, &session, &runner] {
    if (!session.compiling()) show_problems(runner.problems());
  });
  follow_theme(this, [this] { show_problems(std::exchange(problems_, {})); });
  runner.finished.connect([this, &runner] { show_problems(runner.problems()); });
}

void ProblemsPanel::show_problems(std::vector<Diagnostic> problems) {
  if (problems == problems_) return;
  problems_ = std::move(problems);
  clear();
  places_.clear();
  for (const Diagnostic& problem : problems_) {
    add_row(problem_text(problem), problem.position, theme().ink(tone_of(problem.severity)));
    for (const SourcePosition& call : problem.callers) {
      add_row("    called from " + position_text({file_name_of(call.file), call.line, call.column}), call,
              theme().faint_text);
    }
  }
  empty_->setVisible(problems_.empty());
  changed();
}

void ProblemsPanel::add_row(const std::string& text, const SourcePosition& place, const QColor& color) {
  auto* item = new QListWidgetItem(to_qt(text), this);
  item->setForeground(color);
  item->setToolTip(plain_tooltip(to_qt(place.file)));
  places_.push_back(place);
}

}  // namespace tilescope::gui
