// The commands of the window itself. Features add theirs to the same menus.

#include <QApplication>
#include <QMenuBar>

#include "app/gui/models/settings.h"
#include "app/gui/views/aligned_view.h"
#include "app/gui/views/command_palette.h"
#include "app/gui/views/diff_view.h"
#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/listing_pane.h"
#include "app/gui/views/profile_view.h"
#include "app/gui/views/sides_editor.h"
#include "app/gui/views/theme.h"
#include "app/gui/window/features.h"
#include "app/gui/window/main_window.h"
#include "app/gui/window/prompts.h"
#include "app/gui/window/workspace.h"

namespace tilescope::gui {
namespace {

QAction* add(QMenu* menu, const QString& title, const QList<QKeySequence>& keys, const std::function<void()>& action) {
  QAction* added = menu->addAction(title);
  added->setShortcuts(keys);
  QObject::connect(added, &QAction::triggered, menu, action);
  return added;
}

void add_saving(QMenu* menu, MainWindow& window) {
  add(menu, "&Reload from Disk", {{"Ctrl+Shift+R"}}, [&window] { window.reload(); });
  menu->addSeparator();
  const auto saving = [&window](bool (MainWindow::*save)(const std::string&)) {
    return [&window, save] {
      if (window.workspace().active_dock() == window.workspace().dock(View::Experiment)) {
        return window.findChild<QAction*>("save-experiment")->trigger();
      }
      if (const SourceEditor* editor = window.editors().current()) (window.*save)(editor->path());
    };
  };
  add(menu, "&Save", {{"Ctrl+S"}}, saving(&MainWindow::save));
  add(menu, "Save &As…", {{"Ctrl+Shift+S"}}, saving(&MainWindow::save_as));
  add(menu, "Save A&ll", {{"Ctrl+Alt+S"}}, [&window] { window.save_all(); });
  menu->addSeparator();
  QMenu* profile = menu->addMenu("&Profile");
  profile->setObjectName("profile-files");
  profile->addActions(window.profile_view().file_menu().actions());
  menu->addSeparator();
  add(menu, "&Close Tab", {{"Ctrl+W"}}, [&window] {
    if (const SourceEditor* editor = window.editors().current()) window.close_tab(editor->path());
  });
  add(menu, "&Quit", {{"Ctrl+Q"}}, [&window] { window.close(); });
}

/// The editor comes first, then the docks from left to right.
void focus_next_pane(MainWindow& window, bool forward) {
  std::vector<QDockWidget*> shown = window.workspace().docks();
  std::erase_if(shown, [](const QDockWidget* each) { return !Workspace::is_on_show(*each); });
  std::ranges::sort(shown, {}, [](const QDockWidget* each) { return std::pair(each->x(), each->y()); });
  shown.insert(shown.begin(), nullptr);
  const size_t now = std::ranges::find(shown, window.workspace().active_dock()) - shown.begin();
  if (QDockWidget* next = shown[(now + (forward ? 1 : shown.size() - 1)) % shown.size()])
    return Workspace::focus(*next);
  window.activateWindow();
  if (window.editors().current() != nullptr) window.editors().current()->setFocus();
}

void fill_go_menu(QMenu* menu, MainWindow& window) {
  add(menu, "The &Editor", {{"Ctrl+E"}}, [&window] {
    window.activateWindow();
    if (window.editors().current() != nullptr) window.editors().current()->setFocus();
  });
  add(menu, "&Next Tab", {{"Ctrl+Tab"}}, [&window] { window.editors().step(true); });
  add(menu, "Previous Tab", {{"Ctrl+Shift+Tab"}, {"Ctrl+Shift+Backtab"}}, [&window] { window.editors().step(false); });
  add(menu, "Next Pane", {{"Ctrl+F6"}}, [&window] { focus_next_pane(window, true); });
  add(menu, "Previous Pane", {{"Ctrl+Shift+F6"}}, [&window] { focus_next_pane(window, false); });
  menu->addSeparator();
}

void add_view_commands(QMenu* menu, MainWindow& window) {
  menu->addSeparator();
  int key = 0;
  for (const View view : {View::Listings, View::Diff, View::Passes, View::Errors, View::Tiles, View::Profile, View::Run,
                          View::Problems}) {
    // The others are read beside the editor, which keeps the keyboard.
    const bool takes_keyboard = view == View::Passes || view == View::Run || view == View::Problems;
    add(menu, to_qt(facts_of(view).title), {QKeySequence("Ctrl+" + QString::number(++key))},
        [&window, view, takes_keyboard] { takes_keyboard ? window.focus_view(view) : window.show_view(view); });
  }
}

void fill_pane_list(QMenu* menu, Workspace& workspace) {
  menu->clear();
  for (QDockWidget* dock : workspace.docks()) {
    const auto* pane = dynamic_cast<const ListingPane*>(dock);
    if (dock == workspace.dock(View::Start) || (pane != nullptr && !workspace.has_stage(*pane))) continue;
    QAction* shown = add(menu, dock->windowTitle(), {}, [&workspace, dock] {
      if (Workspace::is_on_show(*dock)) return static_cast<void>(dock->close());
      workspace.show_here(*dock);
      Workspace::focus(*dock);
    });
    shown->setCheckable(true);
    shown->setChecked(Workspace::is_on_show(*dock));
  }
}

void add_pane_commands(QMenu* menu, MainWindow& window) {
  Workspace& workspace = window.workspace();
  menu->addSeparator();
  QMenu* list = menu->addMenu("Pan&es");
  QObject::connect(list, &QMenu::aboutToShow, list, [list, &workspace] { fill_pane_list(list, workspace); });
  const auto on_dock = [&window, &workspace](const std::function<void(QDockWidget&)>& action) {
    return [&window, &workspace, action] {
      QDockWidget* dock = workspace.active_dock();
      if (dock == nullptr) return window.session().noticed("First give a pane the keyboard, with Ctrl+F6 or a click.");
      action(*dock);
      if (!dock->isHidden()) Workspace::focus(*dock);
    };
  };
  QMenu* own = menu->addMenu("This &Pane");
  add(own, "&Maximise, or Restore", {{"Ctrl+Shift+Return"}}, [&workspace] {
    QWidget* had_keyboard = QApplication::focusWidget();
    workspace.toggle_maximised(workspace.active_dock());
    if (had_keyboard != nullptr) had_keyboard->setFocus();
  });
  add(own, "&Float, or Dock", {}, on_dock([](QDockWidget& dock) { dock.setFloating(!dock.isFloating()); }));
  for (const auto& [title, area] : {std::pair("Move to the &Left", Qt::LeftDockWidgetArea),
                                    {"Move to the &Right", Qt::RightDockWidgetArea},
                                    {"Move to the &Bottom", Qt::BottomDockWidgetArea}}) {
    add(own, title, {}, on_dock([&workspace, to = area](QDockWidget& dock) { workspace.move(dock, to); }));
  }
  add(own, "&Close", {{"Ctrl+Shift+W"}}, on_dock(&QDockWidget::close));
  add(menu, "&Reset This Preset", {}, [&workspace] { workspace.reset(); });
}

void add_appearance_commands(QMenu* menu, MainWindow& window) {
  menu->addSeparator();
  EditorTabs& editors = window.editors();
  QAction* wrap = add(menu, "&Wrap Source Lines", {{"Alt+Z"}}, [&editors] { editors.set_wraps(!editors.wraps()); });
  wrap->setCheckable(true);
  wrap->setChecked(editors.wraps());
  add(menu, "Zoom &In", {{"Ctrl++"}, {"Ctrl+="}}, [&window] { window.set_zoom(window.zoom() + 1); });
  add(menu, "Zoom &Out", {{"Ctrl+-"}}, [&window] { window.set_zoom(window.zoom() - 1); });
  add(menu, "&Actual Size", {{"Ctrl+0"}}, [&window] { window.set_zoom(0); });
  QAction* dark = add(menu, "Dar&k Theme", {}, [] {
    set_dark_theme(!theme().dark);
    remember("theme", {theme().dark ? "dark" : "light"});
  });
  dark->setCheckable(true);
  dark->setChecked(theme().dark);
  add(menu, "&Full Screen", {{"F11"}},
      [&window] { window.setWindowState(window.windowState() ^ Qt::WindowFullScreen); });
  menu->addSeparator();
}

void fill_compare_menu(QMenu* menu, MainWindow& window) {
  add(menu, "Pick the &Toolchain…", {{"Ctrl+K"}}, [&window] { window.pick_toolchain(); });
  add(menu, "&Manage Toolchains…", {{"Ctrl+Shift+M"}}, [&window] { window.manage_toolchains(); });
  menu->addSeparator();
  add(menu, "Diff with a &File or Saved Report…", {}, [&window] {
    window.show_view(View::Diff);
    if (!window.comparer().is_saved()) window.diff_view().sides().compare_with_file();
  });
  add(menu, "&Run the Sides", {{"Ctrl+F5"}}, [&window] {
    window.show_view(View::Diff);
    window.comparer().run();
  });
  menu->addSeparator();
  const auto step_change = [&window](bool forward) {
    if (window.shows(View::Diff)) return window.diff_view().step_change(forward);
    if (AlignedView* aligned = window.aligned_view()) aligned->step_change(forward);
  };
  const auto step_page = [&window](bool forward) {
    if (window.shows(View::Diff)) window.diff_view().step_page(forward);
    if (window.shows(View::Passes)) window.history().choose(window.history().chosen() + (forward ? 1 : -1));
  };
  const QList<QAction*> steps{add(menu, "&Next Change", {{"F8"}}, [step_change] { step_change(true); }),
                              add(menu, "&Previous Change", {{"Shift+F8"}}, [step_change] { step_change(false); }),
                              add(menu, "Go to the Moved Line's P&artner", {{"Ctrl+M"}},
                                  [&window] {
                                    if (AlignedView* aligned = window.aligned_view()) aligned->go_to_partner();
                                  }),
                              add(menu, "Next &Stage or Pass", {{"Ctrl+PgDown"}}, [step_page] { step_page(true); }),
                              add(menu, "Previous Sta&ge or Pass", {{"Ctrl+PgUp"}}, [step_page] { step_page(false); })};
  window.views_changed.connect([steps, &window] {
    for (QAction* action : steps) action->setEnabled(window.shows(View::Diff) || window.shows(View::Passes));
  });
}

void fill_run_menu(QMenu* menu, MainWindow& window) {
  QAction* run = add(menu, "&Run", {{"F5"}, {"Ctrl+Return"}}, [&window] { window.runner().start(); });
  QAction* profile = add(menu, "&Profile", {{"F6"}}, [&window] { window.start_profile(); });
  add(menu, "&Cancel", {{"Shift+F5"}}, [&window] { window.cancel_work(); });
  add(menu, "Compile A&gain", {{"F7"}}, [&window] { window.session().compile_now(); });
  window.runner().changed.connect([&window, run] { run->setEnabled(!window.runner().running()); });
  window.profiler().changed.connect([&window, profile] { profile->setEnabled(!window.profiler().running()); });
}

}  // namespace

void install_menus(MainWindow& window) {
  add_saving(&window.menu(Menu::File), window);
  fill_go_menu(&window.menu(Menu::Go), window);
  add_view_commands(&window.menu(Menu::View), window);
  add_pane_commands(&window.menu(Menu::View), window);
  add_appearance_commands(&window.menu(Menu::View), window);
  fill_compare_menu(&window.menu(Menu::Compare), window);
  fill_run_menu(&window.menu(Menu::Run), window);
  window.add_command(Menu::Help, "&Commands and Keys…", {{"Ctrl+Shift+P"}, {"F1"}},
                     [&window] { new CommandPalette(*window.menuBar()); });
  window.add_command(Menu::Help, "&About Tilescope", {}, [&window] { show_about(&window); });
}

}  // namespace tilescope::gui
