#include "app/gui/views/diff_summary.h"

#include <QBoxLayout>
#include <QSplitter>

#include "app/gui/models/toolchain_id.h"
#include "app/gui/views/elided_label.h"
#include "app/gui/views/table.h"
#include "app/gui/views/theme.h"
#include "core/file.h"
#include "core/report_text.h"

namespace tilescope::gui {
namespace {

Tone tone_of(Likeness likeness) {
  return is_same_code(likeness) ? Tone::Good : likeness == Likeness::Reordered ? Tone::Info : Tone::Warning;
}

QString colored(const std::string& text, Tone tone) {
  return "<span style='color: " + theme().ink(tone).name() + "'>" + to_qt(text).toHtmlEscaped() + "</span>";
}

/// Its own verdict, then how it differs from the baseline.
QString run_text(const Report& variant, const SideDifference& side) {
  QStringList lines;
  if (variant.run) {
    const Verdict verdict = variant.run->verdict;
    lines << colored(verdict_text(variant), verdict == Verdict::Pass   ? Tone::Good
                                            : verdict == Verdict::Fail ? Tone::Bad
                                                                       : Tone::Warning);
  }
  if (!side.problem.empty()) lines << colored(side.problem, Tone::Bad);
  for (const OutputDifference& output : side.outputs) {
    lines << colored(difference_text(output), output.identical()          ? Tone::Good
                                              : output.within_tolerance() ? Tone::Info
                                                                          : Tone::Bad);
  }
  if (side.time) {
    const TimeVerdict verdict = side.time->verdict;
    lines << colored(difference_text(*side.time), verdict == TimeVerdict::Slower   ? Tone::Bad
                                                  : verdict == TimeVerdict::Faster ? Tone::Good
                                                                                   : Tone::Neutral);
  }
  return lines.join("<br>");
}

}  // namespace

DiffSummary::DiffSummary(Comparer& comparer)
    : comparer_(comparer),
      verdict_(plain_label()),
      headline_(new ElidedLabel),
      run_(paragraph()),
      stages_(make_table("stages", {"Stage", "Difference"})),
      lines_(make_table("changed-lines", {"Line", "Source that changed most", "Changed", "Code"})),
      counts_(make_table("summary", {})) {
  setBackgroundRole(QPalette::Base);
  setAutoFillBackground(true);
  QFont large = font();
  large.setPointSizeF(large.pointSizeF() * 1.25);
  large.setBold(true);
  verdict_->setObjectName("likeness");
  verdict_->setFont(large);
  run_->setObjectName("run-difference");
  run_->setTextFormat(Qt::RichText);
  stretch_column(lines_, 1);
  for (const int cell : {0, 2, 3}) lines_->headerItem()->setTextAlignment(cell, Qt::AlignRight | Qt::AlignVCenter);
  stages_->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  counts_->setSelectionMode(QTreeWidget::NoSelection);

  auto* headline = new QHBoxLayout;
  headline->setSpacing(10);
  headline->addWidget(verdict_);
  headline->addWidget(headline_, 1);
  auto* places = new QWidget;
  auto* places_column = new QVBoxLayout(places);
  places_column->setContentsMargins(0, 0, 8, 0);
  places_column->addWidget(stages_);
  places_column->addWidget(lines_, 1);
  auto* splitter = new QSplitter;
  splitter->addWidget(places);
  splitter->addWidget(counts_);
  splitter->setSizes({6000, 4000});
  auto* column = new QVBoxLayout(this);
  column->setSpacing(10);
  column->addLayout(headline);
  column->addWidget(run_);
  column->addWidget(splitter, 1);

  for (const auto choice : {&QTreeWidget::itemClicked, &QTreeWidget::itemActivated}) {
    connect(stages_, choice, this, [this](QTreeWidgetItem* item) {
      stage_chosen(std::string(comparer_.pair()->stages[stages_->indexOfTopLevelItem(item)]->halves[0].listing.name));
    });
    connect(lines_, choice, this, [this](QTreeWidgetItem* item) {
      line_chosen(SourceChange(comparer_.pair()->source_changes[lines_->indexOfTopLevelItem(item)]));
    });
  }
  comparer.pair_changed.connect([this] { show_pair(); });
  comparer.run_changed.connect([this] { show_run(); });
  follow_theme(this, [this] { show_pair(); });
  show_pair();
}

void DiffSummary::show_pair() {
  for (QTreeWidget* table : {stages_, lines_, counts_}) table->clear();
  show_run();
  const PairDiff* pair = comparer_.pair().get();
  if (pair == nullptr) return;
  show_verdict(*pair);
  show_counts(*pair);
  for (const auto& stage : pair->stages) {
    const DiffCounts& counts = stage->diff.counts;
    auto* item =
        new QTreeWidgetItem(stages_, {to_qt(stage_title(stage->halves[0].listing.name)), to_qt(counts_text(counts))});
    item->setForeground(1, theme().ink(tone_of(counts.likeness)));
  }
  stages_->setFixedHeight(stages_->header()->sizeHint().height() +
                          stages_->topLevelItemCount() * std::max(0, stages_->sizeHintForRow(0)) + 4);
  for (const SourceChange& change : pair->source_changes) {
    auto* item =
        new QTreeWidgetItem(lines_, {QString::number(change.line), to_qt(change.text), count_text(change.changed_lines),
                                     count_text(change.left_lines) + " → " + count_text(change.right_lines)});
    if (change.text.empty()) item->setText(1, to_qt(file_name_of(change.file)));
    item->setFont(1, code_font());
    item->setForeground(0, theme().accent);
    for (const int number : {0, 2, 3}) item->setTextAlignment(number, Qt::AlignRight | Qt::AlignVCenter);
    const std::string tip =
        position_text({change.file, change.line}) + "\n" + change.text + "\n" + source_change_text(change);
    for (int cell = 0; cell < item->columnCount(); ++cell) item->setToolTip(cell, plain_tooltip(to_qt(tip)));
  }
}

void DiffSummary::show_verdict(const PairDiff& pair) {
  headline_->setText(to_qt(pair.labels[0] + "   →   " + pair.labels[1]));
  if (pair.stages.empty()) return set_badge(verdict_, "NO STAGE IN COMMON", Tone::Neutral);
  if (pair.same_final_code) return set_badge(verdict_, "SAME CODE", Tone::Good);
  const bool reordered = pair.stages.back()->diff.counts.likeness == Likeness::Reordered;
  set_badge(verdict_, reordered ? "REORDERED" : "DIFFERENT CODE", reordered ? Tone::Info : Tone::Warning);
}

void DiffSummary::show_counts(const PairDiff& pair) {
  counts_->setHeaderLabels(
      {"", "Side " + QString::number(pair.sides[0] + 1), "Side " + QString::number(pair.sides[1] + 1), "Change"});
  stretch_column(counts_, 0);
  for (const int cell : {1, 2, 3}) counts_->headerItem()->setTextAlignment(cell, Qt::AlignRight | Qt::AlignVCenter);
  QFont bold = font();
  bold.setBold(true);
  std::string section;
  for (const SummaryRow& row : pair.summary) {
    if (std::exchange(section, row.section) != row.section) {
      const QString title = to_qt(section);
      (new QTreeWidgetItem(counts_, {title.left(1).toUpper() + title.mid(1)}))->setFont(0, bold);
    }
    auto* item = new QTreeWidgetItem(
        counts_, {"  " + to_qt(row.name), to_qt(row.cells[0]), to_qt(row.cells[1]), to_qt(row.change)});
    item->setToolTip(0, plain_tooltip(to_qt(row.name)));
    for (const int cell : {0, 1, 2, 3}) {
      if (cell > 0) item->setTextAlignment(cell, Qt::AlignRight | Qt::AlignVCenter);
      if (!row.differs) item->setForeground(cell, theme().faint_text);
      if (row.worse) item->setBackground(cell, theme().wash(Tone::Bad));
    }
    item->setForeground(3, theme().ink(row.worse ? Tone::Bad : Tone::Info));
  }
}

void DiffSummary::show_run() {
  const Report* report = comparer_.run_report().get();
  run_->setVisible(report != nullptr);
  if (report == nullptr) return;
  QString html = comparer_.run_stale() ? colored("Stale: changed since this run.", Tone::Warning) : "";
  if (!report->comparison || !report->comparison->run) {
    const Diagnostic* error = first_error(*report);
    return run_->setText(colored("The sides did not run: " + (error != nullptr ? error->message : ""), Tone::Bad));
  }
  const RunComparison& run = *report->comparison->run;
  const PairDiff* pair = comparer_.pair().get();
  html += "<table cellspacing='0' cellpadding='2'>";
  for (int i = 0; i < std::ssize(report->variants) && i < std::ssize(run.sides); ++i) {
    // The matrix has the rest.
    if (pair != nullptr && i != pair->sides[0] && i != pair->sides[1]) continue;
    QString title = "<b>" + to_qt(report->variants[i].label).toHtmlEscaped() + "</b>";
    if (i != run.baseline) title += "<br>against side " + QString::number(run.baseline + 1);
    html += "<tr><td style='white-space: pre; padding-right: 12px'>" + title + "</td><td>" +
            run_text(report->variants[i], run.sides[i]) + "</td></tr>";
  }
  run_->setText(html + "</table>");
}

}  // namespace tilescope::gui
