#pragma once

#include <QStatusBar>

#include "app/gui/models/profiler.h"
#include "app/gui/models/selection.h"

class QLabel;
class QTimer;

namespace tilescope::gui {

/// The state of the compile, the picked line or a passing notice, the guesses, the resources, the profile and
/// the verdict.
class StatusBar : public QStatusBar {
 public:
  StatusBar(Session& session, Selection& selection, Runner& runner, Profiler& profiler, ProfileHistory& profiles);

  void show_notice(const std::string& text);

 private:
  void show_compile();
  void show_build();
  void show_pick();
  void show_run();
  void show_profile();

  const Session& session_;
  const Selection& selection_;
  const Runner& runner_;
  const Profiler& profiler_;
  const ProfileHistory& profiles_;
  QLabel* compile_;
  QLabel* message_;
  QLabel* guesses_;
  QLabel* resources_;
  QLabel* profile_;
  QLabel* run_;
  QTimer* notice_timer_;
};

}  // namespace tilescope::gui
