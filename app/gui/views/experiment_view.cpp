#include "app/gui/views/experiment_view.h"

#include <QBoxLayout>
#include <QPushButton>
#include <QSplitter>
#include <QTabBar>
#include <QToolButton>

#include "app/gui/views/aligned_view.h"
#include "app/gui/views/elided_label.h"
#include "app/gui/views/source_editor.h"
#include "core/report_text.h"

namespace tilescope::gui {
namespace {

QString changed_figure(const QString& before, const QString& after, const QString& what) {
  return (before == after ? after : before + " → " + after) + " " + what;
}

QString resources_change(const Resources& before, const Resources& after) {
  const auto bytes = [](int count) { return to_qt(bytes_text(count)); };
  return QStringList{changed_figure(count_text(before.registers), count_text(after.registers), "registers"),
                     changed_figure(bytes(before.spill_bytes), bytes(after.spill_bytes), "spilled"),
                     changed_figure(bytes(before.shared_bytes), bytes(after.shared_bytes), "shared")}
      .join(", ");
}

void show_in_tone(QLabel* label, const QString& text, Tone tone) {
  label->setText(text.section('\n', 0, 0));
  label->setToolTip(plain_tooltip(text));
  QPalette colors = label->palette();
  colors.setColor(QPalette::WindowText, theme().ink(tone));
  label->setPalette(colors);
}

std::pair<QString, Tone> badge_of(const Report& result) {
  if (result.status == ExitStatus::CheckFailed) return {"FAIL", Tone::Bad};
  if (result.status != ExitStatus::Success || !result.run) return {"NOT RUN", Tone::Warning};
  return result.run->verdict == Verdict::Pass ? std::pair{QString("PASS"), Tone::Good}
                                              : std::pair{QString("UNCHECKED"), Tone::Warning};
}

}  // namespace

ExperimentView::ExperimentView(Session& session, Selection& selection, Experiment& experiment)
    : session_(session),
      selection_(selection),
      experiment_(experiment),
      assembly_(new ElidedLabel),
      run_row_(new QWidget),
      verdict_(plain_label()),
      run_text_(paragraph()),
      pages_(new QTabBar),
      splitter_(new QSplitter) {
  setObjectName("experiment-view");
  assembly_->setObjectName("experiment-assembly");
  assembly_->setContentsMargins(8, 3, 8, 3);
  verdict_->setObjectName("experiment-verdict");
  run_text_->setObjectName("experiment-run");
  auto* row = new QHBoxLayout(run_row_);
  row->setContentsMargins(8, 0, 8, 3);
  row->addWidget(verdict_, 0, Qt::AlignTop);
  row->addWidget(run_text_, 1);
  splitter_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(0);
  column->addWidget(header_ = make_header());
  for (const char* title : {"PTX", "SASS"}) pages_->addTab(title);
  pages_->setObjectName("experiment-pages");
  connect(pages_, &QTabBar::currentChanged, this, [this] { arrange(); });
  auto* status = new QHBoxLayout;
  status->addWidget(pages_);
  status->addWidget(assembly_, 1);
  column->addLayout(status);
  column->addWidget(run_row_);
  column->addWidget(splitter_, 1);
  column->addWidget(invitation_ = make_invitation(), 1);

  experiment.replaced.connect([this] { show_text(); });
  experiment.changed.connect([this] { show_state(); });
  session.build_changed.connect([this](const Build&) { show_state(); });
  follow_theme(this, [this] { show_state(); });
  show_text();
}

QWidget* ExperimentView::make_header() {
  auto* header = new QFrame;
  header->setObjectName("pane-title");
  origin_ = new ElidedLabel;
  origin_->setObjectName("faint");
  run_ = new QPushButton;
  run_->setObjectName("run-experiment");
  connect(run_, &QPushButton::clicked, this,
          [this] { experiment_.running() ? experiment_.cancel() : experiment_.run(); });
  auto* row = new QHBoxLayout(header);
  row->setContentsMargins(4, 1, 2, 2);
  row->setSpacing(4);
  row->addWidget(run_);
  row->addWidget(origin_, 1);
  for (const auto& [title, tip, wanted] :
       {std::tuple("Save As…", "Save the PTX, with a launch file beside it", &save_wanted),
        std::tuple("Restart", "Start again from the kernel's PTX as it is now", &start_wanted),
        std::tuple("Discard", "End the experiment, and drop its edits", &discard_wanted)}) {
    auto* button = new QToolButton;
    button->setText(title);
    button->setToolTip(tip);
    button->setAutoRaise(true);
    connect(button, &QToolButton::clicked, this, [signal = wanted] { (*signal)(); });
    row->addWidget(button);
  }
  return header;
}

QWidget* ExperimentView::make_invitation() {
  auto* box = new QWidget;
  hindrance_ = plain_label();
  hindrance_->setObjectName("faint");
  hindrance_->setAlignment(Qt::AlignCenter);
  hindrance_->setWordWrap(true);
  start_ = new QPushButton("Edit the PTX");
  start_->setObjectName("start-experiment");
  connect(start_, &QPushButton::clicked, this, [this] { start_wanted(); });
  auto* column = new QVBoxLayout(box);
  column->addStretch();
  column->addWidget(hindrance_);
  column->addWidget(start_, 0, Qt::AlignHCenter);
  column->addStretch();
  return box;
}

void ExperimentView::make_views() {
  editor_ = new SourceEditor(Document::frozen(experiment_.path(), ""));
  editor_->setAccessibleName("PTX of the experiment");
  aligned_ = new AlignedView(selection_);
  for (QWidget* part : std::initializer_list<QWidget*>{editor_, aligned_}) splitter_->addWidget(part);
  splitter_->setSizes({10000, 12000});
  editor_->edited.connect([this] {
    shown_diagnostics_.reset();
    experiment_.edit(editor_->contents());
  });
  editor_->picked.connect([this](int line) { selection_.pick_source(experiment_.path(), line + 1); });
  selection_.picked.connect([this] {
    editor_->set_highlight(selection_.in_document(experiment_.path()));
    if (!selection_.picked_in_editor()) editor_->reveal_highlight();
  });
  aligned_->half(1).source_wanted.connect([this] {
    if (editor_->highlight().exact.empty()) return;
    pages_->setCurrentIndex(0);
    editor_->setFocus();
    editor_->go_to(editor_->highlight().exact.front());
  });
  views_made();
}

void ExperimentView::show_text() {
  const bool exists = experiment_.origin() != nullptr;
  const bool had_keyboard = isAncestorOf(window()->focusWidget());
  if (exists && editor_ == nullptr) make_views();
  if (editor_ != nullptr) {
    editor_->load(Document::frozen(editor_->path(), experiment_.text()));
    editor_->setReadOnly(!exists);
    editor_->show_diagnostics({});
    shown_diagnostics_.reset();
  }
  for (QWidget* part : std::initializer_list<QWidget*>{header_, assembly_, splitter_}) part->setVisible(exists);
  invitation_->setVisible(!exists);
  pages_->setCurrentIndex(0);
  arrange();
  setFocusProxy(exists ? static_cast<QWidget*>(editor_) : start_);
  if (had_keyboard) setFocus();
  show_state();
}

void ExperimentView::show_state() {
  if (!isVisible()) return;
  const Report* origin = experiment_.origin();
  show_run();
  if (origin == nullptr) {
    const std::string hindrance =
        experiment_.opening() ? "Opening…" : experiment_.why_cannot_start(session_.main_build());
    hindrance_->setText(
        "Change a copy of the kernel's PTX by hand, see what ptxas makes of it, and run it with the same "
        "launch and reference.\n" +
        to_qt(hindrance));
    return;
  }
  origin_->setText(to_qt("from " + origin->kernel + " · " + origin->toolchain + " · " + origin->arch));
  origin_->setToolTip(plain_tooltip(origin_->text() + "\nIt does not follow later changes to the source."));
  show_assembly();
}

void ExperimentView::show_assembly() {
  const std::optional<Report>& before = experiment_.before();
  const std::optional<Report>& after = experiment_.after();
  const Diagnostic* error = after ? first_error(*after) : nullptr;
  aligned_->show_alignment(experiment_.alignment(),
                           aligned_->alignment() != nullptr && aligned_->alignment()->diff.counts.changed_lines > 0);
  if (experiment_.assembling() || !after) return show_in_tone(assembly_, "Assembling…", Tone::Neutral);
  aligned_->set_stale(error != nullptr);
  std::vector<Diagnostic> diagnostics = after->diagnostics;
  // The editor keeps its first path, while the experiment's is another for each opened file.
  for (Diagnostic& each : diagnostics) {
    if (each.position.file == experiment_.path()) each.position.file = editor_->path();
  }
  if (diagnostics != shown_diagnostics_) editor_->show_diagnostics(shown_diagnostics_.emplace(diagnostics));
  if (error != nullptr) return show_in_tone(assembly_, to_qt(error->message), Tone::Bad);
  if (!after->resources) return assembly_->clear();
  const Resources unedited = before->resources.value_or(*after->resources);
  show_in_tone(assembly_,
               resources_change(unedited, *after->resources) + (experiment_.edited() ? "" : " · not edited yet"),
               after->resources->spill_bytes > unedited.spill_bytes ? Tone::Warning : Tone::Info);
}

void ExperimentView::show_run() {
  const std::optional<Report>& result = experiment_.result();
  run_->setText(experiment_.running() ? "Cancel" : "Run PTX");
  const std::string hindrance = experiment_.why_cannot_run();
  run_->setToolTip(hindrance.empty() ? "Run it on the GPU, with the kernel's launch and reference (Ctrl+Alt+R)"
                                     : plain_tooltip(to_qt(hindrance)));
  run_row_->setVisible(experiment_.origin() != nullptr && (result || experiment_.running()));
  if (experiment_.running()) {
    set_badge(verdict_, "RUNNING", Tone::Info);
    return run_text_->setText(to_qt(experiment_.phase()) + "…");
  }
  if (!result) return;
  const auto [word, tone] = badge_of(*result);
  const bool is_stale = experiment_.result_is_stale();
  set_badge(verdict_, is_stale ? word + " · stale" : word, is_stale ? Tone::Neutral : tone);
  QStringList lines;
  if (result->run) lines << to_qt(verdict_text(*result));
  if (result->run && result->run->time_us && experiment_.time_before_us()) {
    lines << "The unedited PTX took " + to_qt(duration_text(*experiment_.time_before_us())) + ", timed apart.";
  }
  if (const Diagnostic* error = first_error(*result)) lines << to_qt(error->message).left(400);
  run_text_->setText(lines.join('\n'));
}

void ExperimentView::resizeEvent(QResizeEvent* event) {
  QWidget::resizeEvent(event);
  arrange();
}

void ExperimentView::arrange() {
  const bool is_wide = width() >= 1000;
  const bool has_room = is_wide || height() >= 560;
  pages_->setVisible(!has_room && experiment_.origin() != nullptr);
  if (editor_ == nullptr) return;
  splitter_->setOrientation(is_wide ? Qt::Horizontal : Qt::Vertical);
  editor_->setVisible(has_room || pages_->currentIndex() == 0);
  aligned_->setVisible(has_room || pages_->currentIndex() == 1);
}

void ExperimentView::showEvent(QShowEvent* event) {
  QWidget::showEvent(event);
  show_state();
}

}  // namespace tilescope::gui
