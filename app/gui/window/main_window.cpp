#include "app/gui/window/main_window.h"

#include <QApplication>
#include <QCloseEvent>
#include <QScreen>
#include <algorithm>

#include "app/gui/models/trust.h"
#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/listing_pane.h"
#include "app/gui/views/problems_panel.h"
#include "app/gui/views/run_panel.h"
#include "app/gui/views/status_bar.h"
#include "app/gui/views/theme.h"
#include "app/gui/views/tool_bar.h"
#include "app/gui/views/values_panel.h"
#include "app/gui/window/prompts.h"
#include "core/file.h"

namespace tilescope::gui {

MainWindow::MainWindow(const std::string& worker_program)
    : session_(worker_program),
      selection_(session_),
      runner_(session_, worker_program),
      editors_(new EditorTabs(session_, selection_, runner_)) {
  setCentralWidget(editors_);
  addToolBar(new ToolBar(session_, runner_));
  setStatusBar(new StatusBar(session_, selection_, runner_));
  setDockOptions(AnimatedDocks | AllowNestedDocks | AllowTabbedDocks);
  setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
  add_panes();
  add_panels();
  add_menus(*this);
  resize(QSize(1680, 1000).boundedTo(screen()->availableSize()));
  reset_layout();

  editors_->editor_added.connect([this](SourceEditor& editor) { share_zoom(editor); });
  runner_.may_execute = [this](const std::string& folder, const Launch& launch) { return may_execute(folder, launch); };
  session_.opened.connect([this] { show_title(); });
  session_.documents_changed.connect([this] { show_title(); });
  show_title();
}

// The views refer to the models, so they must go first.
MainWindow::~MainWindow() {
  delete editors_;
  delete panels_;
  qDeleteAll(panes_);
}

void MainWindow::add_panes() {
  for (const auto& [stage, title] : {std::pair("tile", "Tile IR"),
                                     {"layout", "Tile IR with layouts"},
                                     {"llvm", "LLVM IR"},
                                     {"ptx", "PTX"},
                                     {"sass", "SASS"}}) {
    auto* added = new ListingPane(stage, title, session_, selection_);
    added->source_wanted.connect([this] {
      if (!selection_.chain().empty()) go_to(SourcePosition(selection_.chain().front()));
    });
    share_zoom(added->view());
    panes_.push_back(added);
  }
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
  runner_.started.connect([run, bring_up] { bring_up(run); });
  runner_.finished.connect([run, bring_up] { bring_up(run); });
}

ListingPane& MainWindow::pane(const std::string& stage) const {
  const auto found = std::ranges::find(panes_, stage, &ListingPane::stage);
  check(found != panes_.end(), "no pane shows that stage");
  return **found;
}

void MainWindow::reset_layout() {
  for (ListingPane* each : panes_) {
    each->setFloating(false);
    removeDockWidget(each);
  }
  addDockWidget(Qt::BottomDockWidgetArea, panels_);
  addDockWidget(Qt::RightDockWidgetArea, &pane("tile"));
  splitDockWidget(&pane("tile"), &pane("ptx"), Qt::Horizontal);
  splitDockWidget(&pane("tile"), &pane("llvm"), Qt::Vertical);
  splitDockWidget(&pane("ptx"), &pane("sass"), Qt::Vertical);
  tabifyDockWidget(&pane("tile"), &pane("layout"));
  for (ListingPane* each : panes_) each->show();
  panels_->show();
  pane("tile").raise();
  size_docks();
}

void MainWindow::size_docks() {
  const int column = width() * 30 / 100;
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

bool MainWindow::may_execute(const std::string& folder, const Launch& launch) {
  if (!ask_to_trust(this, folder, launch)) return false;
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
