#pragma once

#include <QMainWindow>
#include <array>
#include <string>
#include <vector>

#include "app/gui/models/comparer.h"
#include "app/gui/models/error_browser.h"
#include "app/gui/models/pass_history.h"
#include "app/gui/models/profiler.h"
#include "app/gui/models/runner.h"
#include "app/gui/models/selection.h"
#include "app/gui/models/session.h"
#include "app/gui/models/tile_watch.h"
#include "app/gui/models/toolchains.h"

class QStackedWidget;

namespace tilescope::gui {

class AlignedView;
class CodeView;
class DiffView;
class EditorTabs;
class ErrorsView;
class ListingPane;
class ListingView;
class PassView;
class ProfileView;
class ToolBar;
class ToolchainManager;

/// What stands beside the editor.
enum class View { Listings, Diff, Passes, Errors, Tiles, Profile };

/// Owns the models, arranges the views, and asks the user whatever has to be asked.
class MainWindow : public QMainWindow {
 public:
  /// `worker_program` is the path of `tilescope`.
  explicit MainWindow(const std::string& worker_program);
  ~MainWindow() override;

  Session& session() { return session_; }
  Runner& runner() { return runner_; }
  Toolchains& toolchains() { return toolchains_; }
  Comparer& comparer() { return comparer_; }
  PassHistory& history() { return history_; }
  ErrorBrowser& errors() { return errors_; }
  TileWatch& tiles() { return tiles_; }
  Profiler& profiler() { return profiler_; }
  ProfileHistory& profiles() { return profiles_; }
  /// Whether anything that is on show is still being compiled, compared, run or profiled.
  bool busy() const;

  EditorTabs& editors() const { return *editors_; }
  const std::vector<ListingPane*>& panes() const { return panes_; }
  /// The first that starts out with that stage, or with its counterpart.
  ListingPane& pane(const std::string& stage) const;
  /// The one that has the keyboard, or null.
  ListingPane* active_pane() const;
  DiffView& diff_view() const { return *diff_view_; }
  PassView& pass_view() const { return *pass_view_; }
  ErrorsView& errors_view() const { return *errors_view_; }
  ProfileView& profile_view() const { return *profile_view_; }
  /// That of the diff or the passes, if it is on show.
  AlignedView* aligned_view() const;
  QDockWidget& panels() const { return *panels_; }
  /// The editor or listing that has the keyboard, else the current editor, if any.
  CodeView* active_view() const;

  // These ask before losing anything, and show their errors.
  void open(const std::string& path, const Choices& choices = {});
  bool save(const std::string& path);
  bool save_all();
  void save_as();

  View view() const { return view_; }
  void show_view(View view);
  /// One for each View.
  const QList<QAction*>& view_actions() const { return view_actions_; }
  /// Another, beside the SASS.
  void add_pane();
  /// Opens the picker of the pane that has the keyboard, of the passes, or else of the tool bar.
  void pick_toolchain();
  /// Ready to install `kind`, unless that is "".
  ToolchainManager& manage_toolchains(const std::string& kind = {});

  /// Also brings up the Profile view, unless the listings are on show with a profile.
  void start_profile();

  /// In the Tiles view.
  void inspect_word_at_caret();
  /// Whether resting the pointer on a name shows its tile in a tooltip, outside the Tiles view.
  bool shows_tile_tips() const { return shows_tile_tips_; }
  void set_tile_tips(bool shown);

  void set_zoom(int steps);
  int zoom() const { return zoom_; }
  void focus_next_view();
  void reset_layout();

 protected:
  void closeEvent(QCloseEvent* event) override;
  void showEvent(QShowEvent* event) override;

 private:
  void add_view_actions();
  ListingPane& make_pane(const std::string& stage);
  void add_comparisons();
  void add_inspection();
  void go_to_writer(const SourcePosition& store, const std::vector<int64_t>& program);
  void add_profiling();
  void fill_profile_menu(QMenu& menu);
  void go_to_profiled(const SourcePosition& place);
  void restore_profiled_source();
  void show_docks();
  void link(ListingView& view);
  void add_panels();
  void share_zoom(CodeView& view);
  std::vector<CodeView*> views() const;
  void size_docks();
  void show_title();
  void go_to(const SourcePosition& position);
  bool may_discard_edits(const std::string& except = {});
  bool ask_and_store_trust(const std::string& folder, const std::string& reason);
  /// Shows the failure, if `action` throws one.
  bool attempt(const std::function<void()>& action);

  Session session_;
  Selection selection_;
  Runner runner_;
  Toolchains toolchains_;
  Comparer comparer_;
  PassHistory history_;
  ErrorBrowser errors_;
  TileWatch tiles_;
  ProfileHistory profiles_;
  Profiler profiler_;

  EditorTabs* editors_;
  std::vector<ListingPane*> panes_;
  QDockWidget* panels_ = nullptr;
  ToolBar* tool_bar_ = nullptr;
  QDockWidget* comparisons_ = nullptr;  ///< Holds every view but the listings, in the order of View.
  QStackedWidget* comparison_stack_ = nullptr;
  DiffView* diff_view_ = nullptr;
  PassView* pass_view_ = nullptr;
  ErrorsView* errors_view_ = nullptr;
  ProfileView* profile_view_ = nullptr;
  ToolchainManager* manager_ = nullptr;
  QList<QAction*> view_actions_;
  View view_ = View::Listings;
  std::array<QByteArray, 2> dock_states_;  ///< As the user left the listings, and the comparisons.
  int zoom_ = 0;
  bool shows_tile_tips_ = true;
  bool shown_ = false;
  bool first_report_ = false;
};

/// Fills the window's menu bar.
void add_menus(MainWindow& window);

}  // namespace tilescope::gui
