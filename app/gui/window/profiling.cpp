// The Profile view, its files, and how it leads to the editor.

#include <QMenu>

#include "app/gui/models/history_table.h"
#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/profile_pages.h"
#include "app/gui/views/profile_view.h"
#include "app/gui/views/theme.h"
#include "app/gui/views/tool_bar.h"
#include "app/gui/window/main_window.h"
#include "app/gui/window/prompts.h"
#include "core/file.h"

namespace tilescope::gui {

void MainWindow::add_profiling() {
  profile_view_ = new ProfileView(session_, profiler_, profiles_);
  add_view(View::Profile, profile_view_);
  fill_profile_menu(profile_view_->file_menu());
  profile_view_->pages().place_chosen.connect([this](const SourcePosition& place) { go_to_profiled(place); });
  profile_view_->pages().restore_wanted.connect([this] { restore_profiled_source(); });
  profiles_.saved_profile_opened.connect([this] {
    show_view(View::Profile);
    if (!profiles_.shown()->heat.empty()) go_to_profiled(profiles_.shown()->heat.front().position);
  });
  tool_bar_->profile_wanted.connect([this] { start_profile(); });
}

void MainWindow::fill_profile_menu(QMenu& menu) {
  const auto suggestion = [this](const std::string& ending) {
    return folder_of(session_.file()) + "/" + file_name_of(profiles_.shown()->report.kernel) + "-" + ending;
  };
  QAction* save_profile = menu.addAction("&Save the Profile…", this, [this, suggestion] {
    // A newer profile may arrive while the question is open.
    const RecordPointer record = profiles_.shown();
    if (const auto path = ask_file_to_export(this, suggestion("profile.json"))) {
      attempt([&] { save_record(*record, *path); });
    }
  });
  QMenu* tables = menu.addMenu("&Export a Table as CSV");
  connect(tables, &QMenu::aboutToShow, this, [this, tables, suggestion] {
    tables->clear();
    const ProfileRecord* baseline = profiles_.compared();
    std::vector<Table> all = tables_of(profiles_.report(), baseline != nullptr ? &baseline->report : nullptr);
    all.push_back(history_table(profiles_));
    for (const Table& table : all) {
      QAction* action = tables->addAction(plain_title(to_qt(table.title)) + "…", this, [this, table, suggestion] {
        if (const auto path = ask_file_to_export(this, suggestion(table.name + ".csv"))) {
          attempt([&] { write_file(*path, to_csv(table)); });
        }
      });
      action->setEnabled(!table.rows.empty());
    }
  });
  menu.addSeparator();
  menu.addAction("&Load a Baseline…", this, [this] {
    if (const auto path = ask_saved_profile(this, folder_of(session_.file()))) {
      attempt([&] { profiles_.load_baseline(*path); });
    }
  });
  QAction* unpin = menu.addAction("&Drop the Baseline", this, [this] { profiles_.pin(nullptr); });
  const auto enable = [this, save_profile, tables, unpin] {
    save_profile->setEnabled(profiles_.shown() != nullptr);
    tables->setEnabled(profiles_.shown() != nullptr);
    unpin->setEnabled(profiles_.baseline() != nullptr);
  };
  profiles_.changed.connect(enable);
  enable();
}

// Whoever profiles again from the listings is watching their heat.
void MainWindow::start_profile() {
  if (!shows(View::Listings) || profiles_.shown() == nullptr) show_view(View::Profile);
  profiler_.start();
}

void MainWindow::go_to_profiled(const SourcePosition& place) {
  if (place.line < 1) return;
  try {
    session_.add_document(place.file);
  } catch (const Failure& failure) {
    return session_.noticed(failure.what());
  }
  const SourcePosition now = profiles_.follow(place);
  now.line > 0 ? go_to(now) : session_.noticed("That line has been edited away since this profile.");
}

void MainWindow::restore_profiled_source() {
  const RecordPointer record = profiles_.shown();
  attempt([&] {
    for (const auto& [path, text] : record->texts) {
      const SourceText* compiled = session_.report().source(path);
      if (compiled != nullptr && compiled->text != text) session_.add_document(path);
      SourceEditor* editor = editors_->editor(path);
      if (editor == nullptr || editor->contents() == text) continue;
      editors_->go_to({path});
      editor->replace_contents(text);
    }
    session_.choose(record->choices);
  });
}

}  // namespace tilescope::gui
