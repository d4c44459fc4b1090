#pragma once

#include <QDockWidget>
#include <string>

#include "app/gui/models/selection.h"
#include "app/gui/models/toolchains.h"
#include "app/gui/views/listing_view.h"

class QLabel;
class QMenu;
class QToolButton;

namespace tilescope::gui {

class StageView;
class ToolchainPicker;

/// One stage of one toolchain's build, with a title that says whose it is and how fresh, or a note on why it is empty.
/// While it cannot be seen, it leaves its text as it is.
class ListingPane : public QDockWidget {
 public:
  /// The pane's choices are remembered under `number`. Until there are any, it shows the main toolchain's counterpart
  /// of `home_stage`.
  ListingPane(int number, std::string home_stage, Session& session, Selection& selection, Toolchains& toolchains,
              ProfileHistory& profiles);
  ~ListingPane() override;

  const std::string& home_stage() const { return home_stage_; }
  /// The one on show; "" if the toolchain makes nothing like the chosen one.
  const std::string& stage() const { return stage_; }
  const Build& build() const { return *build_; }
  /// Both are remembered. The toolchain "" is the main one.
  void choose_stage(const std::string& stage);
  void choose_toolchain(const std::string& id);

  /// To ask for it brings it up to date, even if it is hidden.
  ListingView& view() const;
  StageView& stage_view() const { return *view_; }
  /// Whether its text, or what is marked in it, is still being prepared.
  bool loading() const;
  /// Takes the keyboard, with the caret on the picked line if that is one of its own.
  void go_to_pick();
  ToolchainPicker& toolchain_picker() const { return *toolchain_picker_; }
  QToolButton& stage_picker() const { return *stage_picker_; }
  /// Whether it shows older output because the newest compile did not get this far.
  bool stale() const { return stale_; }
  /// By the user, as opposed to hidden by the window.
  bool closed() const { return closed_; }

 protected:
  bool event(QEvent* event) override;

 private:
  QWidget* make_title_bar();
  void fill_stage_menu();
  void restore_choices();
  void store_choices() const;
  void find_build();
  void show_listing();
  void catch_up() const;
  void update_view();
  void reveal();
  void offer_menu(const QPoint& place);
  void add_switches(QMenu& menu);
  void show_selection() const;
  void show_state();
  void show_footer();
  QString summary() const;
  QString why_empty() const;

  std::string home_stage_;
  Session& session_;
  Selection& selection_;
  const ProfileHistory& profiles_;
  std::string chosen_stage_;
  std::string chosen_toolchain_;
  const Build* build_;
  std::string stage_;

  StageView* view_;
  QToolButton* stage_picker_;
  ToolchainPicker* toolchain_picker_;
  QLabel* empty_;
  QLabel* summary_;
  QLabel* badge_;
  QLabel* footer_;
  bool on_show_ = false;
  mutable bool behind_ = false;  ///< The view has missed a change.
  bool reveals_ = false;         ///< The lit lines are to be scrolled to, once the text is there.
  bool stale_ = false;
  bool picking_ = false;
  bool closed_ = false;
};

}  // namespace tilescope::gui
