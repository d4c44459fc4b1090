#pragma once

#include <QWidget>

#include "app/gui/models/profiler.h"

class QLabel;
class QMenu;
class QPushButton;

namespace tilescope::gui {

class ProfilePages;
class ProgressBar;

/// The options of the next profile, and the one on show: its headline, then its pages.
class ProfileView : public QWidget {
 public:
  ProfileView(const Session& session, Profiler& profiler, ProfileHistory& history);

  ProfilePages& pages() const { return *pages_; }
  /// For the window to fill, since its entries ask for files.
  QMenu& file_menu() const { return *file_menu_; }

 private:
  void show_headline();
  void show_baseline();
  void show_state();

  const Profiler& profiler_;
  ProfileHistory& history_;
  QPushButton* pin_;
  QMenu* file_menu_;
  QLabel* headline_;
  QLabel* stale_;
  QLabel* origin_;
  QLabel* baseline_;
  QLabel* phase_;
  ProgressBar* progress_;
  QLabel* error_;
  QLabel* empty_;
  ProfilePages* pages_;
};

}  // namespace tilescope::gui
