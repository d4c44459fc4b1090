#include "app/gui/views/diff_view.h"

#include <QBoxLayout>
#include <QPushButton>
#include <QStackedWidget>
#include <QTabBar>
#include <algorithm>

#include "app/gui/models/toolchain_id.h"
#include "app/gui/views/aligned_view.h"
#include "app/gui/views/diff_matrix.h"
#include "app/gui/views/diff_summary.h"
#include "app/gui/views/elided_label.h"
#include "app/gui/views/problems_panel.h"
#include "app/gui/views/sides_editor.h"

namespace tilescope::gui {
namespace {

constexpr size_t kMostProblems = 3;
constexpr int kWidestProblem = 1400;

/// Never "0%" for a stage that changed.
QString share_changed(const DiffCounts& counts) {
  if (is_same_code(counts.likeness)) return "=";
  if (counts.changed_lines == 0) return "↕";
  const double percent = 100.0 * counts.changed_lines / std::max(1, counts.total_lines);
  return percent < 1 ? "<1%" : QString::number(percent, 'f', 0) + "%";
}

}  // namespace

DiffView::DiffView(Session& session, Selection& selection, Comparer& comparer, Toolchains& toolchains)
    : session_(session),
      selection_(selection),
      comparer_(comparer),
      sides_(new SidesEditor(session, comparer, toolchains)),
      problems_(paragraph()),
      tabs_(new QTabBar),
      status_(new ElidedLabel),
      stale_(plain_label()),
      run_(new QPushButton),
      stack_(new QStackedWidget),
      empty_(paragraph()),
      matrix_(new DiffMatrix(comparer)),
      summary_(new DiffSummary(comparer)),
      aligned_(new AlignedView(selection)) {
  problems_->setObjectName("diff-problems");
  problems_->setTextFormat(Qt::RichText);
  problems_->setTextInteractionFlags(Qt::TextBrowserInteraction);
  problems_->setContentsMargins(8, 2, 8, 2);
  empty_->setObjectName("faint");
  empty_->setAlignment(Qt::AlignCenter);
  for (QWidget* page : std::initializer_list<QWidget*>{empty_, matrix_, summary_, aligned_}) stack_->addWidget(page);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(0);
  column->addWidget(sides_);
  column->addWidget(problems_);
  column->addWidget(make_tab_row());
  column->addWidget(stack_, 1);

  connect(tabs_, &QTabBar::currentChanged, this, [this] {
    wanted_page_ = page();
    show_current_page();
  });
  connect(run_, &QPushButton::clicked, this,
          [this] { comparer_.running() ? comparer_.cancel_run() : comparer_.run(); });
  connect(problems_, &QLabel::linkActivated, this,
          [this](const QString& link) { place_chosen(SourcePosition(places_.at(link.toInt()))); });
  matrix_->pair_chosen.connect([this](int left, int right) {
    comparer_.choose_pair(left, right);
    show_page("summary");
  });
  summary_->stage_chosen.connect([this](const std::string& stage) { show_page(stage); });
  summary_->line_chosen.connect([this](const SourceChange& change) { go_to_change(change); });
  comparer.report_changed.connect([this] {
    if (comparer_.report() == nullptr) wanted_page_.clear();
    show_problems();
    show_tabs();
  });
  comparer.pair_changed.connect([this] { show_tabs(); });
  comparer.state_changed.connect([this] { show_state(); });
  comparer.sides_changed.connect([this] { show_state(); });
  comparer.run_changed.connect([this] {
    show_state();
    const bool has_result = comparer_.run_report() != nullptr && !comparer_.run_stale();
    if (has_result && page() != "matrix" && !comparer_.is_saved()) show_page("summary");
  });
  follow_theme(this, [this] { show_problems(); });
  show_problems();
  show_state();
}

QWidget* DiffView::make_tab_row() {
  auto* bar = new QFrame;
  bar->setObjectName("pane-title");
  tabs_->setObjectName("diff-pages");
  tabs_->setExpanding(false);
  status_->setObjectName("faint");
  status_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
  status_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  set_badge(stale_, "stale", Tone::Warning);
  stale_->setObjectName("stale-diff");
  stale_->setToolTip("From the last time that both sides compiled");
  run_->setObjectName("run-sides");
  auto* row = new QHBoxLayout(bar);
  row->setContentsMargins(0, 2, 6, 1);
  row->addWidget(tabs_, 0, Qt::AlignBottom);
  row->addWidget(status_, 1);
  row->addWidget(stale_, 0, Qt::AlignVCenter);
  row->addWidget(run_);
  return bar;
}

std::string DiffView::page() const { return tabs_->currentIndex() >= 0 ? pages_[tabs_->currentIndex()] : ""; }

void DiffView::show_page(const std::string& page) {
  wanted_page_ = page;
  const auto found = std::ranges::find(pages_, page);
  if (found != pages_.end()) tabs_->setCurrentIndex(static_cast<int>(found - pages_.begin()));
}

void DiffView::step_page(bool forward) {
  const int count = tabs_->count();
  if (count > 0) tabs_->setCurrentIndex((tabs_->currentIndex() + (forward ? 1 : count - 1)) % count);
}

void DiffView::step_change(bool forward) {
  if (stack_->currentWidget() == aligned_) return aligned_->step_change(forward);
  if (comparer_.pair() == nullptr || comparer_.pair()->stages.empty()) return;
  show_page(std::string(pages_.back()));
  aligned_->go_to_row(aligned_->row(), 1);
}

void DiffView::show_tabs() {
  std::vector<std::array<QString, 2>> labels;
  pages_.clear();
  const auto add = [&](const std::string& page, const QString& title, const std::string& tip) {
    pages_.push_back(page);
    labels.push_back({title, to_qt(tip)});
  };
  const Report* report = comparer_.report().get();
  if (report != nullptr && report->variants.size() > 2) add("matrix", "Matrix", "Every side");
  if (const PairDiff* pair = comparer_.pair().get()) {
    const QString which = QString(" of %1 and %2").arg(pair->sides[0] + 1).arg(pair->sides[1] + 1);
    add("summary", "Summary" + (pages_.empty() ? "" : which), "");
    for (const auto& stage : pair->stages) {
      const std::string& name = stage->halves[0].listing.name;
      const QString title = name == "layout" ? "Layouts" : to_qt(stage_title(name));
      add(name, title + "  " + share_changed(stage->diff.counts), counts_text(stage->diff.counts));
    }
  }
  {
    const QSignalBlocker not_a_choice(tabs_);
    while (tabs_->count() > std::ssize(labels)) tabs_->removeTab(tabs_->count() - 1);
    for (int i = 0; i < std::ssize(labels); ++i) {
      if (i == tabs_->count()) tabs_->addTab({});
      tabs_->setTabText(i, labels[i][0]);
      tabs_->setTabToolTip(i, labels[i][1]);
    }
    const auto wanted = std::ranges::find(pages_, wanted_page_);
    tabs_->setCurrentIndex(wanted != pages_.end() ? static_cast<int>(wanted - pages_.begin()) : 0);
  }
  show_current_page();
}

void DiffView::show_current_page() {
  const std::string shown = page();
  std::shared_ptr<const Alignment> alignment;
  for (size_t i = 0; comparer_.pair() != nullptr && i < comparer_.pair()->stages.size(); ++i) {
    if (comparer_.pair()->stages[i]->halves[0].listing.name == shown) alignment = comparer_.pair()->stages[i];
  }
  stack_->setCurrentWidget(alignment != nullptr ? static_cast<QWidget*>(aligned_)
                           : shown == "matrix"  ? static_cast<QWidget*>(matrix_)
                           : shown == "summary" ? static_cast<QWidget*>(summary_)
                                                : empty_);
  const Alignment* old = aligned_->alignment();
  const bool was_edited = old != nullptr && alignment != nullptr && old->halves[0].listing.name == shown;
  aligned_->show_alignment(alignment, was_edited);
}

void DiffView::show_state() {
  const bool working = comparer_.busy() || comparer_.running();
  status_->setText(working ? to_qt(comparer_.phase().empty() ? "compiling" : comparer_.phase()) + "…" : "");
  stale_->setVisible(comparer_.stale());
  aligned_->set_stale(comparer_.stale());
  run_->setText(comparer_.running() ? "Cancel" : comparer_.sides().size() > 2 ? "▶ Run all" : "▶ Run both");
  run_->setToolTip("Run the sides on the same inputs, and compare their outputs and times (Ctrl+F5)");
  run_->setVisible(!comparer_.is_saved());
  run_->setEnabled(comparer_.running() || comparer_.pair() != nullptr);
  empty_->setText(why_empty());
}

void DiffView::show_problems() {
  std::vector<std::pair<Diagnostic, std::string>> errors;
  if (const Report* report = comparer_.report().get()) {
    for (const Report& variant : report->variants) {
      const Diagnostic* error = was_built(variant) ? nullptr : first_error(variant);
      if (error == nullptr) continue;
      const auto same = std::ranges::find(errors, *error, [](const auto& known) { return known.first; });
      same != errors.end() ? same->second += "; " + variant.label : errors.emplace_back(*error, variant.label).second;
    }
    if (const Diagnostic* error = first_error(*report); error != nullptr && report->variants.empty()) {
      errors.emplace_back(*error, "The diff");
    }
  }
  places_.clear();
  QStringList lines;
  QStringList tips;
  for (const auto& [error, labels] : errors) {
    if (places_.size() == kMostProblems) {
      lines << "The matrix has the other failures.";
      break;
    }
    const QString color = "style='color: " + theme().ink(Tone::Bad).name() + "; text-decoration: none'";
    const QString whole = to_qt(problem_text(error));
    const QString text =
        fontMetrics().elidedText(whole.section('\n', 0, 0), Qt::ElideRight, kWidestProblem).toHtmlEscaped();
    tips << to_qt(labels) + ": " + whole;
    const QString link = error.position.line > 0 ? " href='" + QString::number(places_.size()) + "'" : "";
    lines << "<b>" + to_qt(labels).toHtmlEscaped() + "</b> <a " + color + link + ">" + text + "</a>";
    places_.push_back(error.position);
  }
  problems_->setText(lines.join("<br>"));
  problems_->setToolTip(plain_tooltip(tips.join("\n\n")));
  problems_->setVisible(!lines.isEmpty());
}

void DiffView::go_to_change(const SourceChange& change) {
  show_page(change.stage);
  const Alignment* alignment = aligned_->alignment();
  if (alignment == nullptr) return;
  const Texts& left = alignment->halves[0].texts;
  selection_.pick_code({{change.file, change.line}}, left.contains(change.file) ? left : alignment->halves[1].texts);
  if (session_.document(change.file) == nullptr) place_chosen({change.file, change.line});
  aligned_->go_to_picked_change();
}

QString DiffView::why_empty() const {
  if (comparer_.busy()) return "Compiling…";
  if (comparer_.untrusted_side() != nullptr) return "A side would execute code from a folder that is not trusted.";
  if (comparer_.report() != nullptr) return "A diff needs two sides that compile.";
  return "Give one side another toolchain, target, setting or file.\nThe Sides menu compares every installed version "
         "at once.";
}

}  // namespace tilescope::gui
