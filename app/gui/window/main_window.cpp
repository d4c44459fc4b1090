#include "app/gui/window/main_window.h"

#include <QActionGroup>
#include <QApplication>
#include <QCloseEvent>
#include <QScreen>
#include <QStackedWidget>
#include <algorithm>

#include "app/gui/models/toolchain_id.h"
#include "app/gui/models/trust.h"
#include "app/gui/views/aligned_view.h"
#include "app/gui/views/diff_view.h"
#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/listing_pane.h"
#include "app/gui/views/offer_bar.h"
#include "app/gui/views/pass_view.h"
#include "app/gui/views/problems_panel.h"
#include "app/gui/views/run_panel.h"
#include "app/gui/views/sides_editor.h"
#include "app/gui/views/status_bar.h"
#include "app/gui/views/theme.h"
#include "app/gui/views/tool_bar.h"
#include "app/gui/views/toolchain_picker.h"
#include "app/gui/views/values_panel.h"
#include "app/gui/window/prompts.h"
#include "app/gui/window/toolchain_manager.h"
#include "core/file.h"

namespace tilescope::gui {

MainWindow::MainWindow(const std::string& worker_program)
    : session_(worker_program),
      selection_(session_),
      runner_(session_, worker_program),
      toolchains_(worker_program),
      comparer_(session_, runner_, worker_program),
      history_(session_),
      errors_(session_, runner_),
      tiles_(session_, runner_, worker_program),
      profiles_(session_),
      profiler_(session_, runner_, profiles_, worker_program),
      editors_(new EditorTabs(session_, selection_, runner_, profiles_)) {
  setCentralWidget(editors_);
  add_view_actions();
  tool_bar_ = new ToolBar(session_, runner_, profiler_, toolchains_, view_actions_);
  addToolBar(tool_bar_);
  addToolBarBreak();
  addToolBar(new OfferBar(session_, comparer_, toolchains_));
  setStatusBar(new StatusBar(session_, selection_, runner_, profiler_, profiles_));
  setDockOptions(AnimatedDocks | AllowNestedDocks | AllowTabbedDocks);
  setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
  for (const char* stage : {"tile", "layout", "llvm", "ptx", "sass"}) make_pane(stage);
  add_comparisons();
  add_inspection();
  add_profiling();
  add_panels();
  add_menus(*this);
  resize(QSize(1680, 1000).boundedTo(screen()->availableSize()));
  reset_layout();

  editors_->editor_added.connect([this](SourceEditor& editor) { share_zoom(editor); });
  session_.ask_to_trust = [this](const auto& folder, const auto& reason) {
    return ask_and_store_trust(folder, reason);
  };
  session_.language_changed.connect([this] {
    dock_states_ = {};
    show_docks();
  });
  comparer_.report_changed.connect([this] {
    if (comparer_.is_saved()) show_view(View::Diff);
  });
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
  delete manager_;
  delete comparisons_;
  delete editors_;
  delete panels_;
  qDeleteAll(panes_);
}

void MainWindow::add_view_actions() {
  auto* group = new QActionGroup(this);
  for (const auto& [view, title] : {std::pair(View::Listings, "&Listings"),
                                    {View::Diff, "&Diff"},
                                    {View::Passes, "Pa&sses"},
                                    {View::Errors, "Errors"},
                                    {View::Tiles, "Tiles"},
                                    {View::Profile, "Profile"}}) {
    QAction* action = group->addAction(title);
    action->setCheckable(true);
    action->setChecked(view == view_);
    action->setShortcut(QKeySequence("Ctrl+" + QString::number(static_cast<int>(view) + 1)));
    action->setToolTip(action->iconText() + " (" + action->shortcut().toString() + ")");
    connect(action, &QAction::triggered, this, [this, chosen = view] { show_view(chosen); });
    view_actions_ << action;
  }
}

ListingPane& MainWindow::make_pane(const std::string& stage) {
  auto* added =
      new ListingPane(static_cast<int>(panes_.size()) + 1, stage, session_, selection_, toolchains_, profiles_);
  link(added->view());
  return *panes_.emplace_back(added);
}

void MainWindow::add_comparisons() {
  diff_view_ = new DiffView(session_, selection_, comparer_, toolchains_);
  pass_view_ = new PassView(session_, selection_, history_, toolchains_);
  comparison_stack_ = new QStackedWidget;
  comparison_stack_->addWidget(diff_view_);
  comparison_stack_->addWidget(pass_view_);
  comparisons_ = new QDockWidget;
  comparisons_->setObjectName("comparisons");
  comparisons_->setTitleBarWidget(new QWidget);
  comparisons_->toggleViewAction()->setVisible(false);
  comparisons_->setWidget(comparison_stack_);

  diff_view_->sides().ask_file = [this] { return ask_file_to_open(this, folder_of(session_.file())); };
  diff_view_->place_chosen.connect([this](const SourcePosition& position) { go_to(position); });
  for (const AlignedView* aligned : {&diff_view_->aligned(), &pass_view_->aligned()}) {
    for (const int side : {0, 1}) link(aligned->half(side));
  }
}

void MainWindow::link(ListingView& view) {
  view.source_wanted.connect([this] {
    if (!selection_.chain().empty()) go_to(SourcePosition(selection_.chain().front()));
  });
  share_zoom(view);
}

void MainWindow::add_panels() {
  auto* tabs = new QTabWidget;
  auto* problems = new ProblemsPanel(session_, runner_);
  auto* values = new ValuesPanel(session_);
  auto* run = new RunPanel(runner_);
  tabs->addTab(run, "Run");
  tabs->addTab(problems, "Problems");
  tabs->addTab(values, "Values");
  panels_ = new QDockWidget("Run, Problems and Values");
  panels_->setObjectName("panels");
  panels_->setTitleBarWidget(new QWidget);
  panels_->setWidget(tabs);

  const auto bring_up = [this, tabs](QWidget* panel) {
    panels_->show();
    tabs->setCurrentWidget(panel);
  };
  problems->place_chosen.connect([this](const SourcePosition& position) { go_to(position); });
  problems->changed.connect([tabs, problems] {
    const size_t count = problems->problems().size();
    tabs->setTabText(tabs->indexOf(problems), count > 0 ? QString("Problems (%1)").arg(count) : "Problems");
  });
  session_.opened.connect([this] { first_report_ = true; });
  session_.compile_finished.connect([this, tabs, problems, values, bring_up] {
    const size_t guesses = current_guesses(session_).size();
    tabs->setTabText(tabs->indexOf(values), guesses > 0 ? QString("Values (%1 guessed)").arg(guesses) : "Values");
    // Only on opening: while typing, errors show in the editor, and tabs that flip would distract.
    if (!std::exchange(first_report_, false) || runner_.running() || runner_.report()) return;
    if (first_error(session_.report()) != nullptr) return bring_up(problems);
    if (guesses > 0) bring_up(values);
  });
  run->output_chosen.connect([this](const std::string& name) {
    errors_.choose_output(name);
    show_view(View::Errors);
  });
  runner_.started.connect([run, bring_up] { bring_up(run); });
  runner_.finished.connect([run, bring_up] { bring_up(run); });
}

ListingPane& MainWindow::pane(const std::string& stage) const {
  const auto found = std::ranges::find_if(
      panes_, [&](const ListingPane* each) { return !counterpart_of(stage, {each->home_stage()}).empty(); });
  check(found != panes_.end(), "no pane shows that stage");
  return **found;
}

ListingPane* MainWindow::active_pane() const {
  const auto found = std::ranges::find_if(
      panes_, [](const ListingPane* each) { return each->isAncestorOf(QApplication::focusWidget()); });
  return found != panes_.end() ? *found : nullptr;
}

AlignedView* MainWindow::aligned_view() const {
  if (view_ != View::Diff && view_ != View::Passes) return nullptr;
  AlignedView* aligned = view_ == View::Diff ? &diff_view_->aligned() : &pass_view_->aligned();
  return aligned->isVisible() ? aligned : nullptr;
}

bool MainWindow::busy() const {
  return std::ranges::any_of(session_.builds_in_use(), &Build::compiling) || runner_.running() || comparer_.busy() ||
         comparer_.running() || (view_ == View::Passes && history_.busy()) || errors_.busy() || tiles_.busy() ||
         profiler_.running();
}

void MainWindow::show_view(View view) {
  view_actions_[static_cast<int>(view)]->setChecked(true);
  const View left = std::exchange(view_, view);
  if (left == view) return;
  const bool had_keyboard = comparisons_->isAncestorOf(QApplication::focusWidget()) || active_pane() != nullptr;
  comparison_stack_->setCurrentIndex(std::max(0, static_cast<int>(view) - 1));
  if (left == View::Listings || view == View::Listings) {
    if (shown_) dock_states_[left != View::Listings] = saveState();
    show_docks();
    const bool has_panels = !panels_->isHidden();
    restoreState(dock_states_[view != View::Listings]);
    panels_->setVisible(has_panels);
    show_docks();
  }
  comparer_.set_active(view == View::Diff);
  history_.set_active(view == View::Passes);
  tiles_.set_active(view == View::Tiles);
  if (view == View::Passes) return pass_view_->setFocus();
  if (had_keyboard && editors_->current() != nullptr) editors_->current()->setFocus();
}

// Panes are hidden while they have nothing to show: under another view, or for a language without their stage.
void MainWindow::show_docks() {
  bool changed = comparisons_->isHidden() != (view_ == View::Listings);
  // One goes before the other comes, or the window would grow to hold both.
  if (view_ == View::Listings) comparisons_->hide();
  const std::vector<std::string> made = stages_made({}, session_.source().language);
  for (ListingPane* each : panes_) {
    const bool has_stage = !each->stage().empty() || !counterpart_of(each->home_stage(), made).empty();
    const bool shown = view_ == View::Listings && !each->closed() && has_stage;
    changed |= each->isHidden() == shown;
    each->setVisible(shown);
  }
  if (view_ != View::Listings) comparisons_->show();
  if (changed) size_docks();
}

void MainWindow::add_pane() {
  show_view(View::Listings);
  const auto spare = std::ranges::find_if(
      panes_, [this](const ListingPane* each) { return each->closed() && each != &pane(each->home_stage()); });
  ListingPane& added = spare != panes_.end() ? **spare : make_pane("sass");
  addDockWidget(Qt::RightDockWidgetArea, &added, Qt::Horizontal);
  added.show();
  resizeDocks({&added}, {width() / 4}, Qt::Horizontal);
  added.view().setFocus();
}

void MainWindow::pick_toolchain() {
  ToolchainPicker* picker = view_ == View::Passes ? &pass_view_->toolchain_picker() : &tool_bar_->toolchain();
  if (const ListingPane* focused = active_pane()) picker = &focused->toolchain_picker();
  if (picker->isEnabled()) picker->showMenu();
}

ToolchainManager& MainWindow::manage_toolchains(const std::string& kind) {
  if (manager_ == nullptr) manager_ = new ToolchainManager(this, toolchains_);
  manager_->open_for(kind);
  return *manager_;
}

void MainWindow::reset_layout() {
  dock_states_ = {};
  for (ListingPane* each : panes_) {
    each->setFloating(false);
    removeDockWidget(each);
  }
  addDockWidget(Qt::BottomDockWidgetArea, panels_);
  addDockWidget(Qt::RightDockWidgetArea, comparisons_);
  addDockWidget(Qt::RightDockWidgetArea, &pane("tile"), Qt::Horizontal);
  splitDockWidget(&pane("tile"), &pane("ptx"), Qt::Horizontal);
  splitDockWidget(&pane("tile"), &pane("llvm"), Qt::Vertical);
  splitDockWidget(&pane("ptx"), &pane("sass"), Qt::Vertical);
  tabifyDockWidget(&pane("tile"), &pane("layout"));
  for (ListingPane* each : panes_) {
    if (each != &pane(each->home_stage())) {
      addDockWidget(Qt::RightDockWidgetArea, each, Qt::Horizontal);
      each->close();
    } else {
      each->show();
    }
  }
  panels_->show();
  show_docks();
  pane("tile").raise();
  size_docks();
}

void MainWindow::size_docks() {
  if (view_ != View::Listings) resizeDocks({comparisons_}, {width() * 68 / 100}, Qt::Horizontal);
  const int column = width() * (pane("tile").isHidden() && pane("llvm").isHidden() ? 50 : 30) / 100;
  resizeDocks({&pane("tile"), &pane("ptx")}, {column, column}, Qt::Horizontal);
  const int rows = height() - 100;
  resizeDocks({&pane("tile"), &pane("llvm"), &pane("ptx"), &pane("sass"), panels_},
              {rows / 2, rows / 2, rows / 2, rows / 2, std::max(200, rows / 4)}, Qt::Vertical);
}

void MainWindow::showEvent(QShowEvent* event) {
  QMainWindow::showEvent(event);
  if (!std::exchange(shown_, true)) size_docks();
}

std::vector<CodeView*> MainWindow::views() const {
  std::vector<CodeView*> all;
  for (SourceEditor* editor : editors_->editors()) all.push_back(editor);
  for (const ListingPane* each : panes_) all.push_back(&each->view());
  for (const AlignedView* aligned : {&diff_view_->aligned(), &pass_view_->aligned()}) {
    all.insert(all.end(), {&aligned->half(0), &aligned->half(1)});
  }
  return all;
}

CodeView* MainWindow::active_view() const {
  for (CodeView* view : views()) {
    if (view->isAncestorOf(QApplication::focusWidget())) return view;
  }
  return editors_->current();
}

void MainWindow::focus_next_view() {
  std::vector<CodeView*> shown = views();
  std::erase_if(shown, [](const CodeView* view) { return view->visibleRegion().isEmpty(); });
  if (shown.empty()) return;
  const size_t next = std::ranges::find(shown, QApplication::focusWidget()) - shown.begin() + 1;
  CodeView* view = shown[next < shown.size() ? next : 0];
  view->activateWindow();
  view->setFocus();
}

void MainWindow::share_zoom(CodeView& view) {
  view.zoomTo(zoom_);
  connect(&view, &QsciScintillaBase::SCN_ZOOM, this,
          [this, &view] { set_zoom(static_cast<int>(view.SendScintilla(QsciScintillaBase::SCI_GETZOOM))); });
}

void MainWindow::set_zoom(int steps) {
  if (steps == zoom_) return;
  zoom_ = std::clamp(steps, -4, 20);
  for (CodeView* view : views()) view->zoomTo(zoom_);
}

void MainWindow::show_title() {
  const std::string& file = session_.file();
  setWindowTitle(to_qt(file.empty() ? "Tilescope[*]" : file_name_of(file) + "[*] — Tilescope"));
  setWindowModified(std::ranges::any_of(session_.documents(), &Document::modified));
}

void MainWindow::go_to(const SourcePosition& position) {
  try {
    editors_->go_to(position);
  } catch (const Failure& failure) {
    session_.noticed(failure.what());
  }
}

void MainWindow::open(const std::string& path, const Choices& choices) {
  if (may_discard_edits()) attempt([&] { session_.open(path, choices); });
}

bool MainWindow::save(const std::string& path) {
  const Document* document = session_.document(path);
  if (document == nullptr || !document->modified()) return true;
  if (document->changed_on_disk() && !ask_to_overwrite(this, path)) return false;
  return attempt([&] { session_.save(path); });
}

bool MainWindow::save_all() {
  return std::ranges::all_of(session_.documents(), [this](const Document& document) { return save(document.path()); });
}

void MainWindow::save_as() {
  if (editors_->current() == nullptr) return;
  const std::string original = editors_->current()->path();
  const std::optional<std::string> path = ask_file_to_save(this, original);
  if (!path || !attempt([&] { session_.document(original)->save_copy(*path); })) return;
  if (*path == original && !session_.is_saved_report()) {
    attempt([&] { session_.save(original); });
  } else if (may_discard_edits(original)) {
    attempt([&] { session_.open(*path, {.arch = session_.choices().arch}); });
  }
}

bool MainWindow::may_discard_edits(const std::string& except) {
  std::vector<std::string> unsaved;
  for (const Document& document : session_.documents()) {
    if (document.modified() && document.path() != except) unsaved.push_back(document.path());
  }
  if (unsaved.empty()) return true;
  const UnsavedAnswer answer = ask_about_unsaved(this, unsaved);
  if (answer != UnsavedAnswer::Save) return answer == UnsavedAnswer::Discard;
  return std::ranges::all_of(unsaved, [this](const std::string& path) { return save(path); });
}

bool MainWindow::ask_and_store_trust(const std::string& folder, const std::string& reason) {
  if (!ask_to_trust(this, folder, reason)) return false;
  attempt([&] { trust_folder(folder); });
  return true;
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

void MainWindow::closeEvent(QCloseEvent* event) { event->setAccepted(may_discard_edits()); }

}  // namespace tilescope::gui
