#include "app/gui/views/tune_view.h"

#include <QApplication>
#include <QCheckBox>
#include <QClipboard>
#include <QComboBox>
#include <QGridLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QScrollBar>

#include "app/gui/views/elided_label.h"
#include "app/gui/views/progress_bar.h"
#include "app/gui/views/table_view.h"
#include "app/gui/views/tune_plot.h"
#include "core/text.h"
#include "core/tuning/tuning_text.h"

namespace tilescope::gui {
namespace {

template <class Widget>
Widget* named(Widget* widget, const char* name) {
  widget->setObjectName(name);
  return widget;
}

QLineEdit* field(const char* name, const char* example, const char* tip) {
  auto* edit = named(new QLineEdit, name);
  edit->setPlaceholderText(example);
  edit->setToolTip(tip);
  return edit;
}

QHBoxLayout* row_of(QWidget* wide, std::initializer_list<QWidget*> others) {
  auto* row = new QHBoxLayout;
  row->addWidget(wide, 1);
  for (QWidget* other : others) row->addWidget(other, 0, Qt::AlignVCenter);
  return row;
}

std::vector<std::string> parts_of(const QLineEdit& edit, char separator) {
  std::vector<std::string> parts;
  for (const QString& part : edit.text().split(separator)) {
    if (!part.trimmed().isEmpty()) parts.push_back(part.trimmed().toStdString());
  }
  return parts;
}

/// Leaves a box alone if it has these, since its list may be open while results arrive.
void offer(QComboBox& box, const QStringList& items) {
  QStringList old;
  for (int i = 0; i < box.count(); ++i) old << box.itemText(i);
  if (old == items) return;
  const QString current = box.currentText();
  box.clear();
  box.addItems(items);
  box.setCurrentIndex(std::max<int>(0, items.indexOf(current)));
}

}  // namespace

TuneView::TuneView(Tuner& tuner)
    : tuner_(tuner),
      space_(named(new QComboBox, "tune-space")),
      varied_(field("tune-vary", "Vary: BK=32,64; num_stages=2,3", "Values to try, with ; between names")),
      sizes_(
          field("tune-sizes", "Sizes: M=512,N=512; M=4096", "Problems that each get a ranking, with ; between them")),
      toolchains_(field("tune-toolchains", "Toolchains: embedded, triton", "By default, the tool bar's")),
      restart_(new QCheckBox("Measure again")),
      start_(named(new QPushButton, "tune-start")),
      phase_(named(new ElidedLabel, "faint")),
      progress_(new ProgressBar),
      error_(named(paragraph(), "tune-error")),
      empty_(named(paragraph(), "faint")),
      headline_(named(paragraph(), "tune-headline")),
      stale_(plain_label()),
      summary_(named(paragraph(), "faint")),
      rankings_(named(new QComboBox, "tune-ranking")),
      against_(named(new QComboBox, "tune-against")),
      plot_(new TunePlot(tuner)),
      table_(new TableView("tuning", 0)),
      detail_(named(paragraph(), "tune-detail")),
      write_(named(new QPushButton("Use in the Launch File"), "tune-write")),
      copy_(named(new QPushButton("Copy triton.Config"), "tune-copy")) {
  setObjectName("tune-view");
  empty_->setAlignment(Qt::AlignCenter);
  empty_->setText(
      "Press Tune to find the fastest configuration that gives right results.\n"
      "With no GPU it still shows which compile, fit, spill and are right.");
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(9, 6, 9, 6);
  column->setSpacing(4);
  column->addLayout(make_form());
  column->addWidget(error_);
  column->addWidget(empty_, 1);
  column->addWidget(results_ = make_results(), 1);

  tuner.changed.connect([this] { show_state(); });
  tuner.results_changed.connect([this] { show_results(); });
  tuner.candidate_chosen.connect([this] { show_candidate(); });
  show_state();
  show_results();
}

QLayout* TuneView::make_form() {
  space_->addItem("Any space", "");
  space_->addItem("The file's [tune]", "file");
  space_->addItem("Autotune configs", "autotune");
  space_->addItem("Near the launch", "auto");
  space_->setToolTip("With any space: the values to vary, else the first of the other three that has something");
  restart_->setToolTip("Otherwise the results of earlier searches are reused");
  progress_->setFixedWidth(90);
  connect(start_, &QPushButton::clicked, this, [this] { tuner_.running() ? tuner_.cancel() : start(); });
  auto* fields = new QHBoxLayout;
  for (QLineEdit* edit : {varied_, sizes_, toolchains_}) {
    fields->addWidget(edit);
    connect(edit, &QLineEdit::returnPressed, this, [this] { start(); });
  }
  auto* buttons = row_of(phase_, {progress_});
  for (QWidget* widget : std::initializer_list<QWidget*>{restart_, space_, start_}) buttons->insertWidget(0, widget);
  auto* form = new QVBoxLayout;
  form->addLayout(buttons);
  form->addLayout(fields);
  return form;
}

QWidget* TuneView::make_results() {
  QFont bold = font();
  bold.setBold(true);
  headline_->setFont(bold);
  set_badge(stale_, "stale", Tone::Warning);
  stale_->setToolTip("The kernel or its launch has changed since this search");
  rankings_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  against_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  connect(rankings_, &QComboBox::activated, this, [this](int index) { tuner_.choose_ranking(index); });
  connect(against_, &QComboBox::currentTextChanged, this,
          [this](const QString& text) { plot_->plot_against(text.toStdString()); });
  table_->row_chosen.connect([this](size_t row) { tuner_.choose_candidate(ranked_order(*tuner_.ranking())[row]); });
  connect(write_, &QPushButton::clicked, this, [this] { write_wanted(); });
  connect(copy_, &QPushButton::clicked, this,
          [this] { QApplication::clipboard()->setText(to_qt(tuner_.candidate()->triton_config)); });
  auto* results = new QWidget;
  auto* column = new QVBoxLayout(results);
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(4);
  column->addLayout(row_of(rankings_, {new QLabel("Plot against"), against_}));
  column->addLayout(row_of(headline_, {stale_}));
  column->addWidget(summary_);
  column->addWidget(plot_);
  column->addWidget(table_, 1);
  column->addLayout(row_of(detail_, {write_, copy_}));
  return results;
}

TuneOptions TuneView::options() const {
  TuneOptions options{.space = space_->currentData().toString().toStdString(),
                      .toolchains = parts_of(*toolchains_, ','),
                      .restart = restart_->isChecked()};
  for (const std::string& part : parts_of(*varied_, ';')) options.varied.push_back(parse_axis(part));
  for (const std::string& part : parts_of(*sizes_, ';')) options.sizes.push_back(parse_size(part));
  return options;
}

void TuneView::start() {
  try {
    tuner_.start(options());
  } catch (const InputError& error) {
    set_badge(error_, error.what(), Tone::Bad);
    error_->show();
  }
}

void TuneView::show_state() {
  start_->setText(tuner_.running() ? "Stop" : "Tune");
  phase_->setText(tuner_.running() ? to_qt(tuner_.progress().phase) : "");
  progress_->setVisible(tuner_.running());
  progress_->set_fraction(tuner_.progress().fraction);
  stale_->setVisible(tuner_.stale());
}

void TuneView::show_results() {
  std::vector<std::string> messages;
  for (const Diagnostic& diagnostic : tuner_.report().diagnostics) messages.push_back(diagnostic.message);
  set_badge(error_, to_qt(join(messages, "\n")), first_error(tuner_.report()) != nullptr ? Tone::Bad : Tone::Warning);
  error_->setVisible(!messages.empty());
  const Ranking* ranking = tuner_.ranking();
  empty_->setVisible(ranking == nullptr);
  results_->setVisible(ranking != nullptr);
  if (ranking == nullptr) return;

  QStringList titles;
  for (const Ranking& each : tuner_.tuning()->rankings) {
    titles << to_qt(ranking_title(each) +
                    (tuner_.report().toolchain.empty() ? "" : ", by " + tuner_.report().toolchain));
  }
  offer(*rankings_, titles);
  rankings_->setCurrentIndex(static_cast<int>(tuner_.ranking_index()));
  QStringList columns{"rank"};
  for (const TunedName& tuned : tuner_.tuning()->names) columns << to_qt(tuned.name);
  offer(*against_, columns << "registers" << "spills" << "shared");
  headline_->setText(to_qt("Best: " + best_text(*ranking)));
  summary_->setText(
      to_qt(outcomes_text(*ranking) + (ranking->reference.empty() ? "" : " · against " + ranking->reference)));
  const int scrolled = table_->verticalScrollBar()->value();
  table_->set_table(ranking_table(*tuner_.tuning(), *ranking));
  show_candidate();
  table_->verticalScrollBar()->setValue(scrolled);
}

void TuneView::show_candidate() {
  const Candidate* candidate = tuner_.candidate();
  const bool has_passed = candidate != nullptr && candidate->outcome == TrialOutcome::Pass;
  write_->setEnabled(has_passed);
  copy_->setEnabled(has_passed && !candidate->triton_config.empty());
  detail_->setText(candidate != nullptr ? to_qt(candidate->detail) : "");
  if (candidate == nullptr) return;
  const std::vector<size_t> order = ranked_order(*tuner_.ranking());
  table_->select(std::ranges::find(order, *tuner_.candidate_index()) - order.begin());
}

}  // namespace tilescope::gui
