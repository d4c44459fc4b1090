#pragma once

#include <QDockWidget>
#include <string>

#include "app/gui/models/selection.h"
#include "app/gui/models/toolchains.h"
#include "app/gui/views/listing_view.h"

class QLabel;
class QToolButton;

namespace tilescope::gui {

class ToolchainPicker;

/// One stage of one toolchain's build, with a title that says whose it is and how fresh, or a note on why it is empty.
class ListingPane : public QDockWidget {
 public:
  /// The pane's choices are remembered under `number`. Until there are any, it shows the main toolchain's counterpart
  /// of `home_stage`.
  ListingPane(int number, std::string home_stage, Session& session, Selection& selection, Toolchains& toolchains,
              ProfileHistory& profiles);

  const std::string& home_stage() const { return home_stage_; }
  /// The one on show; "" if the toolchain makes nothing like the chosen one.
  const std::string& stage() const { return stage_; }
  const Build& build() const { return *build_; }
  /// Both are remembered. The toolchain "" is the main one.
  void choose_stage(const std::string& stage);
  void choose_toolchain(const std::string& id);

  ListingView& view() const { return *view_; }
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
  void show_heat();
  void show_selection();
  void show_state();
  void show_footer();
  QString summary(const StageOutput& output) const;
  QString why_empty() const;

  std::string home_stage_;
  Session& session_;
  Selection& selection_;
  const ProfileHistory& profiles_;
  std::string chosen_stage_;
  std::string chosen_toolchain_;
  const Build* build_;
  std::string stage_;

  ListingView* view_;
  QToolButton* stage_picker_;
  ToolchainPicker* toolchain_picker_;
  QLabel* empty_;
  QLabel* summary_;
  QLabel* badge_;
  QLabel* footer_;
  bool stale_ = false;
  bool picking_ = false;
  bool closed_ = false;
};

}  // namespace tilescope::gui
