#include <QDir>
#include <QMenuBar>
#include <QToolButton>

#include "app/gui/models/settings.h"
#include "app/gui/views/aligned_view.h"
#include "app/gui/views/diff_view.h"
#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/find_bar.h"
#include "app/gui/views/listing_pane.h"
#include "app/gui/views/profile_view.h"
#include "app/gui/views/sides_editor.h"
#include "app/gui/views/theme.h"
#include "app/gui/window/main_window.h"
#include "app/gui/window/prompts.h"
#include "core/file.h"
#include "core/paths.h"

namespace tilescope::gui {
namespace {

QAction* add(QMenu* menu, const QString& title, const QList<QKeySequence>& keys, const std::function<void()>& action) {
  QAction* added = menu->addAction(title);
  added->setShortcuts(keys);
  QObject::connect(added, &QAction::triggered, menu, action);
  return added;
}

/// An action on the editor or listing that has the keyboard.
std::function<void()> on_view(MainWindow& window, const std::function<void(CodeView&)>& action) {
  return [&window, action] {
    if (CodeView* view = window.active_view()) action(*view);
  };
}

void fill_file_menu(QMenu* menu, MainWindow& window) {
  add(menu, "&Open…", {{"Ctrl+O"}}, [&window] {
    if (const auto path = ask_file_to_open(&window, folder_of(window.session().file()))) window.open(*path);
  });
  add(menu, "&Reload from Disk", {{"Ctrl+Shift+R"}}, [&window] {
    const Session& session = window.session();
    if (!session.file().empty()) window.open(session.file(), session.choices());
  });
  menu->addSeparator();
  add(menu, "&Save", {{"Ctrl+S"}}, [&window] {
    if (const SourceEditor* editor = window.editors().current()) window.save(editor->path());
  });
  add(menu, "Save &As…", {{"Ctrl+Shift+S"}}, [&window] { window.save_as(); });
  add(menu, "Save A&ll", {{"Ctrl+Alt+S"}}, [&window] { window.save_all(); });
  menu->addSeparator();
  menu->addMenu("&Profile")->addActions(window.profile_view().file_menu().actions());
  menu->addSeparator();
  add(menu, "&Quit", {{"Ctrl+Q"}}, [&window] { window.close(); });
}

void fill_edit_menu(QMenu* menu, MainWindow& window) {
  add(menu, "&Undo", {{"Ctrl+Z"}}, on_view(window, &CodeView::undo));
  add(menu, "&Redo", {{"Ctrl+Shift+Z"}, {"Ctrl+Y"}}, on_view(window, &CodeView::redo));
  menu->addSeparator();
  add(menu, "Cu&t", {{"Ctrl+X"}}, on_view(window, &CodeView::cut));
  add(menu, "&Copy", {{"Ctrl+C"}}, on_view(window, &CodeView::copy));
  add(menu, "&Paste", {{"Ctrl+V"}}, on_view(window, &CodeView::paste));
  add(menu, "Select &All", {{"Ctrl+A"}}, on_view(window, [](CodeView& view) { view.selectAll(); }));
  add(menu, "Toggle Co&mment", {{"Ctrl+/"}}, on_view(window, [](CodeView& view) {
        if (auto* editor = dynamic_cast<SourceEditor*>(&view)) editor->toggle_comment();
      }));
  menu->addSeparator();
  add(menu, "&Find…", {{"Ctrl+F"}}, on_view(window, [](CodeView& view) { view.find_bar().open(); }));
  add(menu, "Find &Next", {{"F3"}}, on_view(window, [](CodeView& view) { view.find_bar().find_next(true); }));
  add(menu, "Find Pre&vious", {{"Shift+F3"}},
      on_view(window, [](CodeView& view) { view.find_bar().find_next(false); }));
  add(menu, "&Go to Line…", {{"Ctrl+G"}}, on_view(window, [](CodeView& view) {
        if (const auto line = ask_line(&view, view.caret_line() + 1, view.lines())) view.go_to(*line - 1);
      }));
}

void fill_view_menu(QMenu* menu, MainWindow& window) {
  menu->addActions(window.view_actions());
  menu->addSeparator();
  QMenu* panes = menu->addMenu("Pan&es");
  QObject::connect(panes, &QMenu::aboutToShow, panes, [panes, &window] {
    panes->clear();
    for (const ListingPane* pane : window.panes()) {
      if (window.view() == View::Listings) panes->addAction(pane->toggleViewAction());
    }
    panes->addAction(window.panels().toggleViewAction());
  });
  add(menu, "Add a Pane", {{"Ctrl+Shift+N"}}, [&window] { window.add_pane(); });
  add(menu, "Pick the Pane's Sta&ge…", {{"Ctrl+Shift+K"}}, [&window] {
    if (const ListingPane* pane = window.active_pane()) pane->stage_picker().showMenu();
  });
  add(menu, "&Reset Layout", {}, [&window] { window.reset_layout(); });
  menu->addSeparator();
  const auto step = [&window](bool forward) {
    if (const AlignedView* aligned = window.aligned_view()) {
      return aligned->half(window.active_view() == &aligned->half(0) ? 0 : 1).step_highlight(forward);
    }
    for (const ListingPane* pane : window.panes()) {
      const bool all = window.active_view() == window.editors().current();
      if (all || window.active_view() == &pane->view()) pane->view().step_highlight(forward);
    }
  };
  add(menu, "&Next Lit Lines", {{"F4"}}, [step] { step(true); });
  add(menu, "&Previous Lit Lines", {{"Shift+F4"}}, [step] { step(false); });
  add(menu, "Next Pane", {{"Ctrl+F6"}}, [&window] { window.focus_next_view(); });
  add(menu, "Next &Tab", {{"Ctrl+Tab"}}, [&window] {
    EditorTabs& tabs = window.editors();
    if (tabs.count() > 0) tabs.setCurrentIndex((tabs.currentIndex() + 1) % tabs.count());
  });
  menu->addSeparator();
  add(menu, "Show the Tile at the &Caret", {{"Ctrl+I"}}, [&window] { window.inspect_word_at_caret(); });
  QAction* tips = add(menu, "Tiles in Tooltips", {}, [&window] { window.set_tile_tips(!window.shows_tile_tips()); });
  tips->setCheckable(true);
  tips->setChecked(window.shows_tile_tips());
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
    if (window.view() == View::Diff) return window.diff_view().step_change(forward);
    if (AlignedView* aligned = window.aligned_view()) aligned->step_change(forward);
  };
  const auto step_page = [&window](bool forward) {
    if (window.view() == View::Diff) window.diff_view().step_page(forward);
    if (window.view() == View::Passes) window.history().choose(window.history().chosen() + (forward ? 1 : -1));
  };
  const QList<QAction*> steps{add(menu, "&Next Change", {{"F8"}}, [step_change] { step_change(true); }),
                              add(menu, "&Previous Change", {{"Shift+F8"}}, [step_change] { step_change(false); }),
                              add(menu, "Go to the Moved Line's P&artner", {{"Ctrl+M"}},
                                  [&window] {
                                    if (AlignedView* aligned = window.aligned_view()) aligned->go_to_partner();
                                  }),
                              add(menu, "Next &Stage or Pass", {{"Ctrl+PgDown"}}, [step_page] { step_page(true); }),
                              add(menu, "Previous Sta&ge or Pass", {{"Ctrl+PgUp"}}, [step_page] { step_page(false); })};
  const auto enable_steps = [steps, views = window.view_actions()] {
    const bool compares =
        views[static_cast<int>(View::Diff)]->isChecked() || views[static_cast<int>(View::Passes)]->isChecked();
    for (QAction* action : steps) action->setEnabled(compares);
  };
  for (const QAction* view : window.view_actions()) QObject::connect(view, &QAction::toggled, menu, enable_steps);
  enable_steps();
}

void fill_run_menu(QMenu* menu, MainWindow& window) {
  QAction* run = add(menu, "&Run", {{"F5"}, {"Ctrl+Return"}}, [&window] { window.runner().start(); });
  QAction* profile = add(menu, "&Profile", {{"F6"}}, [&window] { window.start_profile(); });
  QAction* cancel = add(menu, "&Cancel", {{"Shift+F5"}}, [&window] {
    window.profiler().cancel();
    window.runner().cancel();
    window.comparer().cancel_run();
  });
  add(menu, "Compile &Again", {{"F7"}}, [&window] { window.session().compile_now(); });
  cancel->setEnabled(false);
  const auto enable = [&window, run, profile, cancel] {
    run->setEnabled(!window.runner().running());
    profile->setEnabled(!window.profiler().running());
    cancel->setEnabled(window.runner().running() || window.profiler().running() || window.comparer().running());
  };
  window.runner().changed.connect(enable);
  window.profiler().changed.connect(enable);
  window.comparer().run_changed.connect(enable);
}

void add_examples(QMenu* menu, MainWindow& window, const QDir& folder) {
  for (const QFileInfo& file : folder.entryInfoList({"*.toml"}, QDir::Files, QDir::Name)) {
    add(menu, plain_title(file.completeBaseName()), {},
        [&window, file] { window.open(file.filePath().toStdString()); });
  }
  for (const QFileInfo& inner :
       folder.entryInfoList(QDir::Dirs | QDir::NoDotAndDotDot | QDir::NoSymLinks, QDir::Name)) {
    QMenu* submenu = menu->addMenu(plain_title(inner.fileName()));
    add_examples(submenu, window, QDir(inner.filePath()));
    submenu->menuAction()->setVisible(!submenu->isEmpty());
  }
}

void fill_examples_menu(QMenu* menu, MainWindow& window) {
  try {
    add_examples(menu, window, QDir(to_qt(paths::resources() + "/examples")));
  } catch (const MachineError&) {
    menu->addAction("The examples are not installed")->setEnabled(false);
  }
}

}  // namespace

void add_menus(MainWindow& window) {
  QMenuBar* bar = window.menuBar();
  fill_file_menu(bar->addMenu("&File"), window);
  fill_edit_menu(bar->addMenu("&Edit"), window);
  fill_view_menu(bar->addMenu("&View"), window);
  fill_compare_menu(bar->addMenu("&Compare"), window);
  fill_run_menu(bar->addMenu("&Run"), window);
  fill_examples_menu(bar->addMenu("E&xamples"), window);
  add(bar->addMenu("&Help"), "&About Tilescope", {}, [&window] { show_about(&window); });
}

}  // namespace tilescope::gui
