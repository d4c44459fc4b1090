#include "app/gui/views/profile_view.h"

#include <QBoxLayout>
#include <QMenu>
#include <QPushButton>

#include "app/gui/views/elided_label.h"
#include "app/gui/views/problems_panel.h"
#include "app/gui/views/profile_options_row.h"
#include "app/gui/views/profile_pages.h"
#include "app/gui/views/progress_bar.h"
#include "app/gui/views/theme.h"
#include "core/profile/tables.h"

namespace tilescope::gui {
namespace {

std::string origin_of(const ProfileRecord& record) {
  const Profile& profile = record.profile();
  std::string text = record.report.kernel + " by " + record.report.toolchain;
  text += profile.device ? " on " + profile.device->name : " for " + record.report.arch + ", not run on a GPU";
  if (profile.timing) text += " · " + profile.timing->mode + (profile.timing->settled ? "" : ", not settled");
  return text + " · " + record.name;
}

Tone tone_of(const std::optional<TimeDifference>& difference) {
  if (!difference || difference->verdict == TimeVerdict::NoDifference) return Tone::Neutral;
  return difference->verdict == TimeVerdict::Faster ? Tone::Good : Tone::Bad;
}

}  // namespace

ProfileView::ProfileView(const Session& session, Profiler& profiler, ProfileHistory& history)
    : profiler_(profiler),
      history_(history),
      pin_(new QPushButton),
      file_menu_(new QMenu(this)),
      headline_(new ElidedLabel),
      stale_(plain_label()),
      origin_(new ElidedLabel),
      baseline_(paragraph()),
      phase_(plain_label()),
      progress_(new ProgressBar),
      error_(paragraph()),
      empty_(paragraph()),
      pages_(new ProfilePages(session, history)) {
  QFont large = font();
  large.setPointSizeF(large.pointSizeF() * 1.25);
  large.setBold(true);
  headline_->setFont(large);
  headline_->setObjectName("profile-headline");
  origin_->setObjectName("profile-origin");
  baseline_->setObjectName("profile-baseline");
  error_->setObjectName("profile-error");
  stale_->setObjectName("stale-profile");
  set_badge(stale_, "stale: changed since this profile", Tone::Warning);
  phase_->setObjectName("faint");
  progress_->setFixedWidth(120);
  pin_->setObjectName("pin");
  pin_->setToolTip("Later profiles show how they differ from the baseline, and are timed in turns with it");
  auto* files = new QPushButton("Files");
  files->setMenu(file_menu_);
  empty_->setObjectName("faint");
  empty_->setAlignment(Qt::AlignCenter);
  empty_->setText(
      "Press Profile (F6) to see where the time goes, line by line, and what to change.\n"
      "With no GPU it still shows occupancy, registers, accesses and advice.");

  const auto row_of = [](QWidget* wide, std::initializer_list<QWidget*> others) {
    auto* row = new QHBoxLayout;
    row->setSpacing(6);
    row->addWidget(wide, 1);
    for (QWidget* other : others) row->addWidget(other, 0, Qt::AlignVCenter);
    return row;
  };
  auto* top = new QVBoxLayout;
  top->setContentsMargins(9, 6, 9, 2);
  top->setSpacing(3);
  top->addLayout(row_of(new ProfileOptionsRow(profiler), {pin_, files}));
  top->addLayout(row_of(headline_, {stale_}));
  top->addLayout(row_of(origin_, {phase_, progress_}));
  top->addWidget(baseline_);
  top->addWidget(error_);
  // So that the pages do not jump as the badge comes and goes with each edit.
  headline_->setMinimumHeight(fontMetrics().height() + 8);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(0);
  column->addLayout(top);
  column->addWidget(empty_, 1);
  column->addWidget(pages_, 1);

  connect(pin_, &QPushButton::clicked, this,
          [this] { history_.pin(history_.baseline() != history_.shown() ? history_.shown() : nullptr); });
  history.changed.connect([this] { show_headline(); });
  history.staleness_changed.connect([this] { show_state(); });
  profiler.changed.connect([this] { show_state(); });
  show_headline();
}

void ProfileView::show_headline() {
  const RecordPointer& shown = history_.shown();
  empty_->setVisible(shown == nullptr);
  pages_->setVisible(shown != nullptr);
  QString headline;
  // Why there is no time is too long for a headline, and stands under it with whatever else is missing.
  if (shown != nullptr) headline = shown->profile().timing ? to_qt(profile_headline(shown->report)) : "Not timed";
  headline_->setText(headline);
  origin_->setText(shown != nullptr ? to_qt(origin_of(*shown)) : "");
  origin_->setToolTip(plain_tooltip(origin_->text()));
  show_baseline();
  show_state();
}

void ProfileView::show_baseline() {
  const RecordPointer& baseline = history_.baseline();
  pin_->setText(baseline != nullptr && baseline == history_.shown() ? "Unpin" : "Pin as Baseline");
  pin_->setEnabled(history_.shown() != nullptr);
  baseline_->setVisible(baseline != nullptr);
  if (baseline == nullptr) return;
  if (baseline == history_.shown()) return set_badge(baseline_, "This is the baseline.", Tone::Neutral);
  if (history_.shown() == nullptr)
    return set_badge(baseline_, to_qt("Baseline: " + origin_of(*baseline)), Tone::Neutral);
  const Report& report = history_.report();
  const std::string change = baseline_headline(report, baseline->report);
  set_badge(baseline_, to_qt("Against " + baseline->name + ": " + (change.empty() ? "no times to compare" : change)),
            tone_of(report.profile->against_baseline));
  baseline_->setToolTip(plain_tooltip(to_qt(origin_of(*baseline))));
}

void ProfileView::show_state() {
  stale_->setVisible(history_.stale());
  phase_->setVisible(profiler_.running());
  phase_->setText(to_qt(profiler_.progress().phase) + "…");
  progress_->setVisible(profiler_.running());
  progress_->set_fraction(profiler_.progress().fraction);
  error_->setVisible(profiler_.error().has_value());
  if (!profiler_.error()) return;
  set_badge(error_, "The profile failed. " + to_qt(problem_text(*profiler_.error())).left(600), Tone::Bad);
}

}  // namespace tilescope::gui
