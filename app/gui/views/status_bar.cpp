#include "app/gui/views/status_bar.h"

#include <QTimer>

#include "app/gui/models/value_rows.h"
#include "app/gui/views/elided_label.h"
#include "app/gui/views/run_panel.h"
#include "app/gui/views/theme.h"
#include "core/file.h"
#include "core/report_text.h"

namespace tilescope::gui {
namespace {

constexpr int kNoticeMs = 12000;

}  // namespace

StatusBar::StatusBar(Session& session, Selection& selection, Runner& runner, Profiler& profiler,
                     ProfileHistory& profiles)
    : session_(session),
      selection_(selection),
      runner_(runner),
      profiler_(profiler),
      profiles_(profiles),
      compile_(plain_label()),
      message_(new ElidedLabel),
      guesses_(plain_label()),
      resources_(plain_label()),
      profile_(plain_label()),
      run_(plain_label()),
      notice_timer_(new QTimer(this)) {
  setSizeGripEnabled(false);
  setContentsMargins(4, 1, 4, 1);
  compile_->setMinimumWidth(fontMetrics().horizontalAdvance("Compiled in 000.0 ms") + 24);
  compile_->setAlignment(Qt::AlignCenter);
  message_->setObjectName("message");
  resources_->setObjectName("resources");
  guesses_->setObjectName("guesses");
  addPermanentWidget(compile_);
  addPermanentWidget(message_, 1);
  for (QLabel* badge : {guesses_, resources_, profile_, run_}) addPermanentWidget(badge);

  notice_timer_->setSingleShot(true);
  connect(notice_timer_, &QTimer::timeout, this, [this] { show_pick(); });
  session.compile_started.connect([this] { show_compile(); });
  session.compile_finished.connect([this] { show_build(); });
  session.toolchain_changed.connect([this] { show_build(); });
  session.opened.connect([this] {
    show_build();
    show_pick();
  });
  selection.picked.connect([this] { show_pick(); });
  runner.changed.connect([this] { show_run(); });
  for (Signal<>* change : {&profiler.changed, &profiles.changed, &profiles.staleness_changed}) {
    change->connect([this] { show_profile(); });
  }
  session.noticed.connect([this](const std::string& text) { show_notice(text); });
  runner.noticed.connect([this](const std::string& text) { show_notice(text); });
  show_build();
  show_run();
  show_profile();
}

void StatusBar::show_notice(const std::string& text) {
  message_->setStyleSheet("QLabel { font-weight: bold; color: " + theme().ink(Tone::Warning).name() + " }");
  message_->setText(to_qt(text).simplified());
  message_->setToolTip(plain_tooltip(to_qt(text)));
  notice_timer_->start(kNoticeMs);
}

void StatusBar::show_compile() {
  const Report& report = session_.report();
  if (session_.file().empty()) return set_badge(compile_, "No file", Tone::Neutral);
  if (session_.compiling()) return set_badge(compile_, "Compiling…", Tone::Neutral);
  if (session_.is_saved_report() && report.launch) return set_badge(compile_, "Saved report", Tone::Info);
  if (session_.main_build().untrusted_folder()) return set_badge(compile_, "Not trusted", Tone::Warning);
  if (const Diagnostic* error = first_error(report); error != nullptr && error->code == "cancelled") {
    return set_badge(compile_, "Cancelled", Tone::Warning);
  }
  if (report.status == ExitStatus::MachineLacks) return set_badge(compile_, "A tool is missing", Tone::Warning);
  if (report.status != ExitStatus::Success) return set_badge(compile_, "Compile failed", Tone::Bad);
  if (report.cached) {
    compile_->setToolTip({});
    return set_badge(compile_, "From the cache", Tone::Neutral);
  }
  double total = 0;
  QStringList parts;
  for (const StageTime& time : report.timings) {
    total += time.milliseconds;
    parts << to_qt(time.stage + ": " + duration_text(time.milliseconds * 1000));
  }
  set_badge(compile_, to_qt("Compiled in " + duration_text(total * 1000)), Tone::Neutral);
  compile_->setToolTip(plain_tooltip(parts.join('\n')));
}

void StatusBar::show_build() {
  show_compile();
  QStringList guesses;
  for (const Guess& guess : current_guesses(session_)) guesses << to_qt(guess.name + " = " + guess.value);
  set_badge(guesses_, QString::number(guesses.size()) + " guessed", Tone::Warning);
  guesses_->setToolTip(plain_tooltip("Correct these under Launch (Ctrl+L):\n" + guesses.join('\n')));
  guesses_->setVisible(!guesses.isEmpty());

  const std::optional<Resources>& resources = session_.assembled_report().resources;
  resources_->setVisible(resources.has_value());
  if (!resources) return;
  const bool stale = !session_.report().resources;
  set_badge(resources_,
            to_qt(session_.main_build().name() + ": " + resources_text(*resources) + (stale ? " (stale)" : "")),
            stale                        ? Tone::Neutral
            : resources->spill_bytes > 0 ? Tone::Warning
                                         : Tone::Info);
}

void StatusBar::show_pick() {
  if (notice_timer_->isActive()) return;
  QStringList places;
  for (const SourcePosition& position : selection_.chain()) {
    places << to_qt(position.line > 0 ? position_text({file_name_of(position.file), position.line}) : "an edited line");
  }
  const bool sourceless = places.isEmpty() && !selection_.picked_in_editor();
  if (!message_->styleSheet().isEmpty()) message_->setStyleSheet({});
  message_->setText(sourceless ? "No source line made this one." : places.join(", inlined at "));
  message_->setToolTip({});
}

void StatusBar::show_run() {
  RunBadge badge = run_badge(runner_);
  const std::optional<Report>& report = runner_.report();
  if (report && report->run && report->run->time_us) badge.text += to_qt(" · " + duration_text(*report->run->time_us));
  set_badge(run_, badge.text + (runner_.stale() ? " (stale)" : ""), badge.tone);
  run_->setVisible(!badge.text.isEmpty());
}

void StatusBar::show_profile() {
  const RecordPointer& shown = profiles_.shown();
  profile_->setVisible(profiler_.running() || profiler_.error() || shown != nullptr);
  profile_->setToolTip(plain_tooltip(profiler_.error() ? to_qt(profiler_.error()->message) : ""));
  if (profiler_.running())
    return set_badge(profile_, to_qt("Profile: " + profiler_.progress().phase + "…"), Tone::Info);
  if (profiler_.error()) return set_badge(profile_, "Profile failed", Tone::Bad);
  if (shown == nullptr) return;
  const std::optional<Timing>& timing = shown->profile().timing;
  const std::string time = timing ? duration_text(timing->median_us) : "not timed";
  set_badge(profile_, to_qt("Profile: " + time + (profiles_.stale() ? " (stale)" : "")),
            profiles_.stale() ? Tone::Neutral : Tone::Info);
}

}  // namespace tilescope::gui
