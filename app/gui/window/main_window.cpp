#include "app/gui/window/main_window.h"

#include <QApplication>
#include <QMenuBar>
#include <QScreen>
#include <algorithm>

#include "app/gui/models/settings.h"
#include "app/gui/models/toolchain_id.h"
#include "app/gui/views/aligned_view.h"
#include "app/gui/views/device_picker.h"
#include "app/gui/views/diff_view.h"
#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/errors_view.h"
#include "app/gui/views/listing_pane.h"
#include "app/gui/views/offer_bar.h"
#include "app/gui/views/pass_view.h"
#include "app/gui/views/run_panel.h"
#include "app/gui/views/sides_editor.h"
#include "app/gui/views/status_bar.h"
#include "app/gui/views/tool_bar.h"
#include "app/gui/views/toolchain_picker.h"
#include "app/gui/views/work_indicator.h"
#include "app/gui/window/features.h"
#include "app/gui/window/prompts.h"
#include "app/gui/window/toolchain_manager.h"
#include "app/gui/window/workspace.h"
#include "core/file.h"

namespace tilescope::gui {
namespace {

QList<QAction*> make_preset_actions(Workspace& workspace) {
  QList<QAction*> actions;
  for (const Preset preset : {Preset::Explore, Preset::Compare, Preset::Profile, Preset::Validate}) {
    auto* action = new QAction(to_qt(kPresetTitles[static_cast<size_t>(preset)]), &workspace);
    action->setCheckable(true);
    action->setShortcut(QKeySequence("Alt+" + QString::number(static_cast<int>(preset) + 1)));
    action->setToolTip("The " + action->text() + " preset (" + action->shortcut().toString() + ")");
    QObject::connect(action, &QAction::triggered, &workspace, [&workspace, preset] { workspace.switch_to(preset); });
    workspace.changed.connect([&workspace, action, preset] { action->setChecked(workspace.preset() == preset); });
    actions << action;
  }
  return actions;
}

}  // namespace

MainWindow::MainWindow(const std::string& worker_program)
    : worker_program_(worker_program),
      session_(worker_program),
      selection_(session_),
      runner_(session_, worker_program),
      toolchains_(worker_program),
      comparer_(session_, runner_, worker_program),
      history_(session_),
      errors_(session_, runner_),
      tiles_(session_, runner_, worker_program),
      profiles_(session_),
      profiler_(session_, runner_, profiles_, worker_program),
      editors_(new EditorTabs(session_, selection_, runner_, profiles_)),
      workspace_(new Workspace(*this)) {
  setCentralWidget(editors_);
  setContextMenuPolicy(Qt::NoContextMenu);
  resize(QSize(1680, 1000).boundedTo(screen()->availableSize()));
  for (const char* title : {"&File", "&Edit", "&Go", "&View", "&Listing", "&Compare", "&Run", "E&xamples", "&Help"}) {
    menus_.push_back(menuBar()->addMenu(title));
  }
  const QList<QAction*> presets = make_preset_actions(*workspace_);
  menu(Menu::View).addActions(presets);
  auto& runners = make<RunnerList>(session_, runner_, worker_program);
  auto* devices = new DevicePicker(runner_, runners);
  tool_bar_ = new ToolBar(session_, runner_, profiler_, toolchains_, presets, devices);
  addToolBar(tool_bar_);
  addToolBarBreak();
  addToolBar(new OfferBar(session_, comparer_, runner_, profiles_, toolchains_));
  setStatusBar(new StatusBar(session_, selection_, runner_, profiler_, profiles_));
  for (const char* stage : {"tile", "layout", "llvm", "ptx", "sass"}) make_pane(stage);
  add_comparisons();
  add_validation();
  add_profiling();
  follow_tabs();
  for (const auto install :
       {install_opening, install_menus, install_kernel_export, install_exporting, install_safekeeping, install_editing,
        install_launching, install_listings, install_inspection, install_tuning}) {
    install(*this);
  }
  install_runners(*this, runners, *devices);

  watch_work();

  workspace_->has_stage = [this](const ListingPane& each) {
    return !each.stage().empty() ||
           !counterpart_of(each.home_stage(), stages_made({}, session_.source().language)).empty();
  };
  workspace_->changed.connect([this] { views_changed(); });
  workspace_->reset();
  session_.language_changed.connect([this] { workspace_->fit_panes(); });
  editors_->editor_added.connect([this](SourceEditor& editor) { share_zoom(editor); });
  session_.ask_to_trust = [this](const auto& folder, const auto& reason) {
    return ask_and_store_trust(folder, reason);
  };
  toolchains_.manager_wanted.connect([this](const std::string& kind) { manage_toolchains(kind); });
  session_.opened.connect([this] {
    toolchains_.opened_file = session_.file();
    if (toolchains_.listed()) toolchains_.refresh();
  });
  toolchains_.change_made.connect([this] { session_.outdate_results(); });
  toolchains_.state_changed.connect([this] {
    const std::string& message = toolchains_.outcome().message;
    if (manager_ != nullptr && manager_->isHidden() && !message.empty()) session_.noticed(message);
  });
  session_.opened.connect([this] { show_title(); });
  session_.documents_changed.connect([this] { show_title(); });
  show_title();
}

// The views refer to the models, so they must go first.
MainWindow::~MainWindow() {
  const std::vector<QDockWidget*> docks = workspace_->docks();
  delete workspace_;
  delete manager_;
  qDeleteAll(docks);
  delete centralWidget();
  while (!models_.empty()) models_.pop_back();
}

void MainWindow::resume() {
  workspace_->resume([this] { make_pane("sass"); });
  if (const std::vector<std::string> zoom = remembered("zoom"); !zoom.empty()) set_zoom(to_qt(zoom[0]).toInt());
  closing.connect([this] {
    workspace_->store();
    remember("zoom", {std::to_string(zoom_)});
  });
  resumed();
}

void MainWindow::watch_work() {
  // Cancel stops a run or a profile first, and only with none the compiles that follow the typing.
  const auto unless_launching = [this](const std::function<void()>& cancel) {
    return [this, cancel] {
      if (!runner_.running() && !profiler_.running() && !comparer_.running()) cancel();
    };
  };
  add_work([this] { return std::ranges::any_of(session_.builds_in_use(), &Build::compiling); },
           unless_launching([this] { session_.cancel_compiles(); }));
  add_work([this] { return comparer_.busy(); }, unless_launching([this] { comparer_.cancel_compile(); }));
  add_work([this] { return profiler_.running(); }, [this] { profiler_.cancel(); });
  add_work([this] { return runner_.running(); }, [this] { runner_.cancel(); });
  add_work([this] { return comparer_.running(); }, [this] { comparer_.cancel_run(); });
  add_work([this] { return errors_.busy() || tiles_.busy() || (shows(View::Passes) && history_.busy()); });

  // Typing keeps a compile pending, and is no long work.
  const auto going_on = [this, revision = uint64_t{0}]() mutable {
    const bool typed = std::exchange(revision, session_.revision()) != session_.revision();
    return !typed && std::ranges::any_of(work_, [](const Work& work) { return work.cancel && work.busy(); });
  };
  statusBar()->addPermanentWidget(new WorkIndicator(going_on, [this] { cancel_work(); }));
}

void MainWindow::add_work(std::function<bool()> busy, std::function<void()> cancel) {
  work_.push_back({std::move(busy), std::move(cancel)});
}

bool MainWindow::busy() const {
  return std::ranges::any_of(work_, [](const Work& work) { return work.busy(); });
}

void MainWindow::cancel_work() {
  for (const Work& work : work_) {
    if (work.cancel && work.busy()) work.cancel();
  }
}

QAction* MainWindow::add_command(Menu menu, const QString& title, const QList<QKeySequence>& keys,
                                 const std::function<void()>& action) {
  QAction* added = this->menu(menu).addAction(title);
  added->setShortcuts(keys);
  connect(added, &QAction::triggered, this, action);
  return added;
}

QDockWidget& MainWindow::add_view(View view, QWidget* widget) { return workspace_->add_view(view, widget); }

void MainWindow::show_view(View view) {
  workspace_->show(view);
  const QDockWidget* holder = workspace_->active_dock();
  const bool lost_keyboard = holder != nullptr ? !Workspace::is_on_show(*holder) : false;
  if (lost_keyboard && editors_->current() != nullptr) editors_->current()->setFocus();
}

void MainWindow::offer_view(View view) {
  QDockWidget* holder = workspace_->active_dock();
  QDockWidget* wanted = workspace_->dock(view);
  if (holder == nullptr || !(wanted->isHidden() || tabifiedDockWidgets(holder).contains(wanted))) show_view(view);
}

void MainWindow::focus_view(View view) {
  workspace_->show(view);
  Workspace::focus(view == View::Listings ? pane("sass") : *workspace_->dock(view));
}

bool MainWindow::shows(View view) const { return workspace_->shows(view); }

ListingPane& MainWindow::make_pane(const std::string& stage) {
  auto* added =
      new ListingPane(static_cast<int>(panes().size()) + 1, stage, session_, selection_, toolchains_, profiles_);
  link(added->view());
  workspace_->add_pane(added);
  pane_added(*added);
  return *added;
}

void MainWindow::add_comparisons() {
  diff_view_ = new DiffView(session_, selection_, comparer_, toolchains_);
  pass_view_ = new PassView(session_, selection_, history_, toolchains_);
  add_view(View::Diff, diff_view_);
  add_view(View::Passes, pass_view_);
  views_changed.connect([this] {
    comparer_.set_active(shows(View::Diff));
    history_.set_active(shows(View::Passes));
  });
  comparer_.report_changed.connect([this] {
    if (comparer_.is_saved()) show_view(View::Diff);
  });
  diff_view_->sides().ask_file = [this] { return ask_file_to_open(this, folder_of(session_.file())); };
  diff_view_->place_chosen.connect([this](const SourcePosition& position) { go_to(position); });
  for (const AlignedView* aligned : {&diff_view_->aligned(), &pass_view_->aligned()}) {
    for (const int side : {0, 1}) link(aligned->half(side));
  }
}

void MainWindow::add_validation() {
  auto* run = new RunPanel(runner_);
  errors_view_ = new ErrorsView(runner_, errors_);
  add_view(View::Run, run);
  add_view(View::Errors, errors_view_);
  errors_view_->tiles_wanted.connect([this] { show_view(View::Tiles); });
  run->error_wanted.connect([this] {
    SourcePosition place = first_error(*runner_.report())->position;
    const auto then = runner_.texts().find(place.file);
    if (const Document* now = session_.document(place.file); now != nullptr && then != runner_.texts().end()) {
      place.line = follow_line(then->second, now->text(), place.line);
    }
    place.line > 0 ? go_to(place) : session_.noticed("That line has been edited away since this run.");
  });
  run->output_chosen.connect([this](const std::string& name) {
    errors_.choose_output(name);
    show_view(View::Errors);
  });
  runner_.started.connect([this] { show_view(View::Run); });
  runner_.finished.connect([this] { offer_view(View::Run); });
}

void MainWindow::link(ListingView& view) {
  view.source_wanted.connect([this] {
    if (!selection_.chain().empty()) go_to(SourcePosition(selection_.chain().front()));
  });
  share_zoom(view);
}

const std::vector<ListingPane*>& MainWindow::panes() const { return workspace_->panes(); }

ListingPane& MainWindow::pane(const std::string& stage) const { return workspace_->pane(stage); }

ListingPane* MainWindow::active_pane() const { return dynamic_cast<ListingPane*>(workspace_->active_dock()); }

AlignedView* MainWindow::aligned_view() const {
  const bool passes = shows(View::Passes) && (!shows(View::Diff) || pass_view_->isAncestorOf(focusWidget()));
  if (!passes && !shows(View::Diff)) return nullptr;
  AlignedView* aligned = passes ? &pass_view_->aligned() : &diff_view_->aligned();
  return aligned->isVisible() ? aligned : nullptr;
}

void MainWindow::add_pane() {
  workspace_->leave_start();
  const auto spare = std::ranges::find_if(
      panes(), [this](const ListingPane* each) { return each->isHidden() && each != &pane(each->home_stage()); });
  ListingPane& added = spare != panes().end() ? **spare : make_pane("sass");
  workspace_->move(added, Qt::RightDockWidgetArea);
  added.view().setFocus();
}

void MainWindow::pick_toolchain() {
  ToolchainPicker* picker = shows(View::Passes) ? &pass_view_->toolchain_picker() : &tool_bar_->toolchain();
  if (const ListingPane* focused = active_pane()) picker = &focused->toolchain_picker();
  if (picker->isEnabled()) picker->showMenu();
}

ToolchainManager& MainWindow::manage_toolchains(const std::string& kind) {
  if (manager_ == nullptr) manager_ = new ToolchainManager(this, toolchains_);
  manager_->open_for(kind);
  return *manager_;
}

CodeView* MainWindow::active_view() const {
  for (QWidget* each = QApplication::focusWidget(); each != nullptr; each = each->parentWidget()) {
    if (auto* view = dynamic_cast<CodeView*>(each)) return view;
  }
  return editors_->current();
}

void MainWindow::share_zoom(CodeView& view) {
  view.setProperty("zoomed", true);
  view.zoomTo(zoom_);
  connect(&view, &QsciScintillaBase::SCN_ZOOM, this,
          [this, &view] { set_zoom(static_cast<int>(view.SendScintilla(QsciScintillaBase::SCI_GETZOOM))); });
}

void MainWindow::set_zoom(int steps) {
  if (steps == zoom_) return;
  zoom_ = std::clamp(steps, -4, 20);
  for (QsciScintilla* each : findChildren<QsciScintilla*>()) {
    if (each->property("zoomed").toBool()) each->zoomTo(zoom_);
  }
}

bool MainWindow::attempt(const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const Failure& failure) {
    show_error(this, failure.what());
    return false;
  }
}

}  // namespace tilescope::gui
