#include "app/gui/views/problems_panel.h"

#include <QAction>
#include <QApplication>
#include <QBoxLayout>
#include <QClipboard>
#include <QKeyEvent>
#include <QLabel>

#include "app/gui/views/theme.h"
#include "core/file.h"
#include "core/report_text.h"

namespace tilescope::gui {

namespace {

std::vector<Diagnostic> worst_first(const std::vector<Diagnostic>& problems) {
  std::vector<Diagnostic> sorted;
  for (const Severity severity : {Severity::Error, Severity::Warning, Severity::Note}) {
    std::ranges::copy_if(problems, std::back_inserter(sorted),
                         [&](const auto& each) { return each.severity == severity; });
  }
  return sorted;
}

/// The caret is at column 1 of a problem that has only a line.
auto order_of(const SourcePosition& place) { return std::tuple(place.file, place.line, std::max(1, place.column)); }

}  // namespace

std::string problem_text(Diagnostic problem) {
  problem.position.file = file_name_of(problem.position.file);
  const std::string& message = problem.message;
  return diagnostic_text(problem) + message.substr(std::min(message.find('\n'), message.size()));
}

ProblemsPanel::ProblemsPanel(Session& session, Runner& runner) : empty_(plain_label()) {
  setObjectName("problems");
  setWordWrap(true);
  setResizeMode(Adjust);
  setTextElideMode(Qt::ElideNone);
  setVerticalScrollMode(ScrollPerPixel);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setFrameShape(NoFrame);
  setSpacing(2);
  empty_->setObjectName("faint");
  empty_->setAlignment(Qt::AlignCenter);
  empty_->setWordWrap(true);
  empty_->setText("No problems.\nErrors and warnings appear here as you type; F2 goes to the next.");
  (new QVBoxLayout(viewport()))->addWidget(empty_);

  const auto choose = [this](const QListWidgetItem* item) {
    const SourcePosition place = places_[row(item)];
    if (!place.file.empty()) place_chosen(place);
  };
  connect(this, &QListWidget::itemClicked, this, choose);
  connect(this, &QListWidget::itemActivated, this, choose);
  setContextMenuPolicy(Qt::ActionsContextMenu);
  addAction("Copy", [this] {
    if (currentItem() != nullptr) QApplication::clipboard()->setText(currentItem()->text().trimmed());
  });
  addAction("Copy All", [this] {
    QString all;
    for (int i = 0; i < count(); ++i) all += item(i)->text() + '\n';
    QApplication::clipboard()->setText(all);
  });
  session.opened.connect([this] { show_problems({}); });
  session.results_changed.connect([this, &session, &runner] {
    if (!session.compiling()) show_problems(runner.problems());
  });
  follow_theme(this, [this] { show_problems(std::exchange(problems_, {})); });
  runner.finished.connect([this, &runner] { show_problems(runner.problems()); });
}

void ProblemsPanel::show_problems(const std::vector<Diagnostic>& problems) {
  std::vector<Diagnostic> sorted = worst_first(problems);
  std::erase_if(sorted, [](const Diagnostic& each) { return each.code == "kernel-chosen"; });  // The tool bar says it.
  if (sorted == problems_) return;
  problems_ = std::move(sorted);
  const int kept_row = currentRow();
  clear();
  places_.clear();
  first_rows_.clear();
  for (const Diagnostic& problem : problems_) {
    first_rows_.push_back(count());
    add_row(problem_text(problem), problem.position, theme().ink(tone_of(problem.severity)));
    for (const SourcePosition& call : problem.callers) {
      add_row("    called from " + position_text({file_name_of(call.file), call.line, call.column}), call,
              theme().faint_text);
    }
  }
  if (hasFocus()) setCurrentRow(std::min(std::max(kept_row, 0), count() - 1));
  empty_->setVisible(problems_.empty());
  changed();
}

const Diagnostic* ProblemsPanel::step(const SourcePosition& from, bool forward) {
  std::vector<size_t> stops;
  for (size_t i = 0; i < problems_.size(); ++i) {
    const bool is_outweighed = problems_[i].severity == Severity::Note && !stops.empty() &&
                               problems_[stops.front()].severity != Severity::Note;
    if (problems_[i].position.line > 0 && !is_outweighed) stops.push_back(i);
  }
  if (stops.empty()) return nullptr;
  const auto order = [this](size_t i) { return order_of(problems_[i].position); };
  std::ranges::sort(stops, {}, [&](size_t i) { return std::pair(order(i), i); });
  // The caret cannot reach a column past its line's end, so the problem last chosen stands for it on that line.
  auto here = order_of(from);
  if (const int row = currentRow(); row >= 0 && places_[row].file == from.file && places_[row].line == from.line) {
    here = order_of(places_[row]);
  }
  const size_t next = forward ? std::ranges::upper_bound(stops, here, {}, order) - stops.begin()
                              : std::ranges::lower_bound(stops, here, {}, order) - stops.begin() + stops.size() - 1;
  const size_t chosen = stops[next % stops.size()];
  setCurrentRow(first_rows_[chosen]);
  return &problems_[chosen];
}

// Ctrl+C would otherwise go to the Edit menu, which copies from the editor.
bool ProblemsPanel::event(QEvent* event) {
  if (event->type() != QEvent::ShortcutOverride || !static_cast<QKeyEvent*>(event)->matches(QKeySequence::Copy)) {
    return QListWidget::event(event);
  }
  event->accept();
  return true;
}

void ProblemsPanel::keyPressEvent(QKeyEvent* event) {
  event->key() == Qt::Key_Escape ? left() : QListWidget::keyPressEvent(event);
}

void ProblemsPanel::focusInEvent(QFocusEvent* event) {
  QListWidget::focusInEvent(event);
  if (event->reason() != Qt::MouseFocusReason && selectedItems().isEmpty()) setCurrentRow(std::max(0, currentRow()));
}

void ProblemsPanel::add_row(const std::string& text, const SourcePosition& place, const QColor& color) {
  auto* item = new QListWidgetItem(to_qt(text), this);
  item->setForeground(color);
  item->setToolTip(plain_tooltip(to_qt(place.file)));
  places_.push_back(place);
}

}  // namespace tilescope::gui
