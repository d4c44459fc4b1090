#pragma once

#include <QMainWindow>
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
#include "app/gui/models/views.h"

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
class Workspace;

/// In the order of the menu bar.
enum class Menu { File, Edit, Go, View, Listing, Compare, Run, Examples, Help };

/// Owns the models and the docks. Each feature joins it through a function of features.h.
class MainWindow : public QMainWindow {
 public:
  /// `worker_program` is the path of `tilescope`.
  explicit MainWindow(const std::string& worker_program);
  ~MainWindow() override;

  /// Takes up what earlier windows left (size, layouts, unsaved edits), and from now on keeps this one's.
  /// Call it once, after opening the first file and before showing the window.
  void resume();

  const std::string& worker_program() const { return worker_program_; }
  Session& session() { return session_; }
  Selection& selection() { return selection_; }
  Runner& runner() { return runner_; }
  Toolchains& toolchains() { return toolchains_; }
  Comparer& comparer() { return comparer_; }
  PassHistory& history() { return history_; }
  ErrorBrowser& errors() { return errors_; }
  TileWatch& tiles() { return tiles_; }
  Profiler& profiler() { return profiler_; }
  ProfileHistory& profiles() { return profiles_; }

  /// A model that outlives the views, and that the models above outlive.
  template <class Model, class... Arguments>
  Model& make(Arguments&&... arguments) {
    auto model = std::make_shared<Model>(std::forward<Arguments>(arguments)...);
    models_.push_back(model);
    return *model;
  }

  /// Work in progress, which `busy` counts. If it has a `cancel`, the Cancel command calls that while it goes on.
  void add_work(std::function<bool()> busy, std::function<void()> cancel = {});
  /// Whether anything that is on show is still being compiled, compared, run, profiled or laid out.
  bool busy() const;
  void cancel_work();

  /// In that menu, and so in the command palette.
  QAction* add_command(Menu menu, const QString& title, const QList<QKeySequence>& keys,
                       const std::function<void()>& action);
  QMenu& menu(Menu menu) const { return *menus_[static_cast<size_t>(menu)]; }

  /// Gives the widget its dock.
  QDockWidget& add_view(View view, QWidget* widget);
  /// Brings it to the front, in another preset if need be. The keyboard stays where it is, unless that goes.
  void show_view(View view);
  /// The same for a result that arrives in its own time, unless that could cover the dock that has the keyboard.
  void offer_view(View view);
  /// Shows it, and gives it the keyboard.
  void focus_view(View view);
  /// Whether it is on the screen, and not behind another tab.
  bool shows(View view) const;
  Workspace& workspace() const { return *workspace_; }

  EditorTabs& editors() const { return *editors_; }
  const std::vector<ListingPane*>& panes() const;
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
  /// The editor or listing that has the keyboard, else the current editor, if any.
  CodeView* active_view() const;

  /// Lets Enter in it lead to the source, and shares the zoom with it.
  void link(ListingView& view);
  void share_zoom(CodeView& view);
  void set_zoom(int steps);
  int zoom() const { return zoom_; }

  // These ask before losing anything, and show their errors.
  void open(const std::string& path, const Choices& choices = {});
  bool save(const std::string& path);
  bool save_all();
  bool save_as(const std::string& path);
  void reload();
  void close_tab(const std::string& path);
  /// Puts the editor's caret there, opening the file if need be.
  void go_to(const SourcePosition& position);
  /// Shows the failure, if `action` throws one.
  bool attempt(const std::function<void()>& action);

  /// Another, beside the SASS.
  void add_pane();
  /// Opens the picker of the pane that has the keyboard, of the passes, or else of the tool bar.
  void pick_toolchain();
  /// Ready to install `kind`, unless that is "".
  ToolchainManager& manage_toolchains(const std::string& kind = {});
  /// Also brings up the Profile view, unless the listings are on show with a profile.
  void start_profile();

  Signal<> views_changed;  ///< `shows` may now answer otherwise.
  Signal<ListingPane&> pane_added;
  Signal<> resumed;
  Signal<> closing;  ///< The user has agreed, and any edits that are still unsaved are not wanted.

 protected:
  void closeEvent(QCloseEvent* event) override;

 private:
  struct Work {
    std::function<bool()> busy;
    std::function<void()> cancel;
  };

  ListingPane& make_pane(const std::string& stage);
  void add_comparisons();
  void add_validation();
  void add_profiling();
  void fill_profile_menu(QMenu& menu);
  void go_to_profiled(const SourcePosition& place);
  void restore_profiled_source();
  void watch_work();
  void follow_tabs();
  void close_untouched_examples();
  void show_title();
  bool may_discard_edits(const std::function<bool(const Document&)>& affected);
  bool ask_and_store_trust(const std::string& folder, const std::string& reason);

  std::string worker_program_;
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
  std::vector<std::shared_ptr<void>> models_;
  std::vector<Work> work_;

  std::vector<QMenu*> menus_;
  EditorTabs* editors_;
  Workspace* workspace_;
  ToolBar* tool_bar_ = nullptr;
  DiffView* diff_view_ = nullptr;
  PassView* pass_view_ = nullptr;
  ErrorsView* errors_view_ = nullptr;
  ProfileView* profile_view_ = nullptr;
  ToolchainManager* manager_ = nullptr;
  int zoom_ = 0;
};

}  // namespace tilescope::gui
