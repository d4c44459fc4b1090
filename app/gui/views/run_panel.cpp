#include "app/gui/views/run_panel.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QTreeWidget>

#include "app/gui/views/elided_label.h"
#include "app/gui/views/problems_panel.h"
#include "app/gui/views/progress_bar.h"
#include "app/gui/views/run_options_row.h"
#include "core/report_text.h"

namespace tilescope::gui {
namespace {

QString number(double value) { return QString::number(value, 'g', 2); }

QString share(double fraction) {
  if (fraction < 10) return QString::number(100 * fraction, 'f', 0) + "%";
  return (fraction < 1e6 ? QString::number(fraction, 'f', 0) : number(fraction)) + "×";
}

void set_text(QLabel* label, const QString& text) {
  label->setText(text);
  label->setVisible(!text.isEmpty());
}

QStringList cells_of(const OutputResult& output) {
  QString result = output.passed ? "pass" : "fail";
  if (output.passed && output.compared == 0) result = "unchecked";
  if (output.mismatched > 0) result = count_text(output.mismatched) + " wrong";
  const Tolerance& tolerance = output.tolerance;
  const bool exact = tolerance.rtol == 0 && tolerance.atol == 0;
  const QString name = to_qt(output.name) + " (" + to_qt(name_of(output.dtype)) + ")";
  if (output.compared == 0) return {name, result};
  return {name, result, number(output.max_abs_error),
          exact ? "exact" : number(tolerance.atol) + " + " + number(tolerance.rtol) + "·|ref|",
          exact ? "" : share(output.tolerance_used)};
}

QString details_of(const OutputResult& output) {
  return QString("%1 of %2 elements compared. Relative error, in norm: %3.\nClick to see where the errors lie.")
      .arg(count_text(output.compared), count_text(output.elements), number(output.relative_error));
}

QString remarks_of(const RunResult& run) {
  QStringList lines;
  if (const std::string repeats = repeats_text(run); !repeats.empty()) lines << to_qt(repeats);
  for (const OutputResult& output : run.outputs) {
    for (const std::string& remark : output_remarks(run, output)) lines << to_qt(output.name + " · " + remark);
  }
  return lines.join('\n');
}

}  // namespace

RunBadge run_badge(const Runner& runner) {
  if (runner.running()) return {"RUNNING", Tone::Info};
  if (runner.cancelled()) return {"CANCELLED"};
  if (!runner.report()) return {};
  const Report& report = *runner.report();
  RunBadge badge{"ERROR", Tone::Bad};
  if (report.status == ExitStatus::CheckFailed) badge = {"FAIL", Tone::Bad};
  if (report.status == ExitStatus::Success && report.run) {
    const Verdict verdict = report.run->verdict;
    badge = {to_qt(name_of(verdict)).toUpper(), verdict == Verdict::Pass   ? Tone::Good
                                                : verdict == Verdict::Fail ? Tone::Bad
                                                                           : Tone::Warning};
  }
  if (runner.stale()) badge.tone = Tone::Neutral;
  return badge;
}

RunPanel::RunPanel(Runner& runner)
    : runner_(runner),
      verdict_(plain_label()),
      time_(plain_label()),
      device_(new ElidedLabel),
      stale_(plain_label()),
      progress_(new ProgressBar),
      summary_(paragraph()),
      error_(paragraph()),
      to_error_(new QPushButton),
      outputs_(new QTreeWidget),
      remarks_(paragraph()) {
  QFont large = font();
  large.setPointSizeF(large.pointSizeF() * 1.25);
  large.setBold(true);
  verdict_->setObjectName("verdict");
  verdict_->setFont(large);
  time_->setFont(large);
  set_badge(stale_, "stale: changed since this run", Tone::Warning);
  stale_->setObjectName("stale-run");
  summary_->setObjectName("faint");
  device_->setObjectName("ran-on");
  progress_->setObjectName("run-progress");
  remarks_->setObjectName("run-remarks");
  outputs_->viewport()->setCursor(Qt::PointingHandCursor);
  outputs_->setObjectName("outputs");
  outputs_->setHeaderLabels({"Output", "Result", "Max error", "Tolerance", "Used"});
  outputs_->setRootIsDecorated(false);
  outputs_->setSelectionMode(QTreeWidget::NoSelection);
  outputs_->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  outputs_->header()->setSectionResizeMode(QHeaderView::ResizeToContents);

  auto* headline = new QHBoxLayout;
  headline->setSpacing(10);
  headline->addWidget(verdict_);
  headline->addWidget(time_);
  headline->addWidget(device_, 1);
  headline->addWidget(to_error_);
  headline->addWidget(stale_, 0, Qt::AlignVCenter);
  auto* page = new QWidget;
  auto* column = new QVBoxLayout(page);
  column->addWidget(new RunOptionsRow(runner));
  column->addLayout(headline);
  for (QWidget* part : std::initializer_list<QWidget*>{progress_, error_, summary_, outputs_, remarks_})
    column->addWidget(part);
  column->addStretch();
  setWidget(page);
  page->setBackgroundRole(QPalette::Base);
  setWidgetResizable(true);
  setFrameShape(NoFrame);

  for (const auto chosen : {&QTreeWidget::itemClicked, &QTreeWidget::itemActivated}) {
    connect(outputs_, chosen, this, [this](QTreeWidgetItem* item) {
      output_chosen(runner_.report()->run->outputs[outputs_->indexOfTopLevelItem(item)].name);
    });
  }
  to_error_->setObjectName("to-error");
  to_error_->setAutoDefault(true);
  connect(to_error_, &QPushButton::clicked, this, [this] { error_wanted(); });
  runner.changed.connect([this] { show_state(); });
  const auto repaint = [this] {
    error_->setStyleSheet("color: " + theme().ink(Tone::Bad).name());
    show_state();
  };
  follow_theme(this, repaint);
  repaint();
}

void RunPanel::show_state() {
  const RunBadge badge = run_badge(runner_);
  set_badge(verdict_, badge.text, badge.tone);
  verdict_->setVisible(!badge.text.isEmpty());
  progress_->setVisible(runner_.running());
  progress_->set_fraction(runner_.fraction());
  stale_->setVisible(runner_.stale());
  if (runner_.report()) return show_report(*runner_.report());

  set_text(device_, runner_.running() ? to_qt(runner_.toolchain() + ": " + runner_.phase()) + "…" : "");
  set_text(summary_, runner_.running() ? ""
                                       : "Press Run (F5) to launch the kernel, check its outputs against the "
                                         "reference and, on a GPU, time it.");
  for (QWidget* part : std::initializer_list<QWidget*>{time_, error_, to_error_, outputs_, remarks_}) part->hide();
}

void RunPanel::show_report(const Report& report) {
  const RunResult run = report.run.value_or(RunResult());
  set_text(time_, run.time_us ? to_qt(duration_text(*run.time_us)) : "");
  time_->setToolTip(QString("The median of %1 launches, with L2 flushed").arg(run.timed_launches));
  time_->setEnabled(!runner_.stale());
  const std::string where = !report.run           ? ": the kernel did not run to its end."
                            : run.device == "cpu" ? " on the CPU (interpreted, so not timed)"
                                                  : " on " + (run.device_name.empty() ? run.device : run.device_name);
  set_text(device_, to_qt(runner_.toolchain() + where));
  set_text(summary_, to_qt(run.summary));
  const Diagnostic* error = first_error(report);
  set_text(error_, error != nullptr ? to_qt(problem_text(*error)) : "");
  to_error_->setVisible(error != nullptr && error->position.line > 0);
  if (error != nullptr) to_error_->setText(QString("Go to Line %1").arg(error->position.line));
  show_outputs(run.outputs);
  set_text(remarks_, remarks_of(run));
}

void RunPanel::show_outputs(const std::vector<OutputResult>& outputs) {
  outputs_->clear();
  for (const OutputResult& output : outputs) {
    auto* item = new QTreeWidgetItem(outputs_, cells_of(output));
    const Tone tone = !output.passed ? Tone::Bad : output.compared > 0 ? Tone::Good : Tone::Warning;
    item->setForeground(1, theme().ink(runner_.stale() ? Tone::Neutral : tone));
    for (int column = 0; column < outputs_->columnCount(); ++column) {
      item->setToolTip(column, plain_tooltip(details_of(output)));
    }
  }
  outputs_->setVisible(!outputs.empty());
  const int rows = static_cast<int>(outputs.size()) * outputs_->sizeHintForRow(0);
  const int scroll_bar = style()->pixelMetric(QStyle::PM_ScrollBarExtent);
  outputs_->setFixedHeight(outputs_->header()->sizeHint().height() + rows + scroll_bar);
}

}  // namespace tilescope::gui
