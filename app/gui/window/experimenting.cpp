#include "app/gui/window/experimenting.h"

#include <QMessageBox>

#include "app/gui/views/aligned_view.h"
#include "app/gui/views/experiment_view.h"
#include "app/gui/views/listing_pane.h"
#include "app/gui/views/source_editor.h"
#include "app/gui/window/main_window.h"
#include "app/gui/window/prompts.h"
#include "core/file.h"

namespace tilescope::gui {
namespace {

bool save(MainWindow& window, Experiment& experiment) {
  if (experiment.origin() == nullptr) return false;
  const std::string name = file_name_of(window.session().file());
  const std::string suggestion =
      folder_of(window.session().file()) + "/" + name.substr(0, name.rfind('.')) + "_edited.ptx";
  const std::optional<std::string> path = ask_file_to_export(&window, suggestion);
  return path && window.attempt([&] { window.session().noticed(experiment.save_as(*path)); });
}

bool may_drop_edits(MainWindow& window, Experiment& experiment) {
  if (experiment.opening()) return false;
  if (!experiment.unsaved()) return true;
  const auto answer = QMessageBox::warning(&window, "Edited PTX", "This drops your edits to the PTX. Save them first?",
                                           QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel);
  return answer == QMessageBox::Save ? save(window, experiment) : answer == QMessageBox::Discard;
}

void start(MainWindow& window, Experiment& experiment, const Build& build) {
  const std::string hindrance = experiment.why_cannot_start(build);
  if (!hindrance.empty()) return window.session().noticed("No experiment can start. " + hindrance);
  if (may_drop_edits(window, experiment)) experiment.start(build);
}

/// That of the toolchain which the experiment came from, while it is in use.
const Build& build_behind(const Experiment& experiment, Session& session) {
  for (const Build* each : session.builds_in_use()) {
    const bool is_same = experiment.origin() != nullptr && each->report().toolchain == experiment.origin()->toolchain;
    if (is_same && !each->with_passes()) return *each;
  }
  return session.main_build();
}

/// Ctrl+Shift+X shows the experiment that there is, or else starts one, which it can tell only once it has looked.
struct Opening {
  const Build* build = nullptr;
  int line = -1;  ///< Of the PTX.
};

}  // namespace

void add_experiment(MainWindow& window) {
  auto& experiment = window.make<Experiment>(window.session(), window.runner(), window.worker_program());
  auto& opening = window.make<Opening>();
  auto* view = new ExperimentView(window.session(), window.selection(), experiment);
  window.add_view(View::Experiment, view);
  window.add_work([&experiment] { return experiment.busy(); }, [&experiment] { experiment.cancel(); });
  window.views_changed.connect([&] { experiment.set_active(window.shows(View::Experiment)); });

  const auto restart = [&] { start(window, experiment, build_behind(experiment, window.session())); };
  const auto discard = [&] {
    if (may_drop_edits(window, experiment)) experiment.discard();
  };
  view->start_wanted.connect(restart);
  view->discard_wanted.connect(discard);
  view->save_wanted.connect([&] { save(window, experiment); });
  view->views_made.connect([&window, view] {
    window.share_zoom(*view->editor());
    for (const int side : {0, 1}) window.share_zoom(view->aligned()->half(side));
  });

  const auto go_on_opening = [&, view] {
    if (experiment.opening()) return;
    const Build* build = std::exchange(opening.build, nullptr);
    if (build != nullptr && experiment.origin() == nullptr) return start(window, experiment, *build);
    if (experiment.origin() == nullptr || opening.line < 0) return;
    const int line = std::exchange(opening.line, -1);
    if (!experiment.edited()) view->editor()->go_to(line);
  };
  experiment.changed.connect(go_on_opening);
  window.session().opened.connect([&opening] { opening = {}; });
  window.add_command(Menu::Listing, "E&xperiment with the PTX", {{"Ctrl+Shift+X"}}, [&, go_on_opening] {
    const ListingPane* pane = window.active_pane();
    const Build& build = pane != nullptr ? pane->build() : window.session().main_build();
    const StageOutput* ptx = build.stage("ptx");
    const Highlight lit = ptx != nullptr ? window.selection().in_stage(build, *ptx) : Highlight();
    window.focus_view(View::Experiment);
    experiment.set_active(true);
    opening = {&build, !lit.exact.empty() ? lit.exact.front() : !lit.related.empty() ? lit.related.front() : -1};
    go_on_opening();
  });
  const auto add = [&](const QString& title, const QList<QKeySequence>& keys, const std::function<void()>& action) {
    QAction* command = window.add_command(Menu::Listing, title, keys, action);
    command->setEnabled(false);
    experiment.replaced.connect([&experiment, command] { command->setEnabled(experiment.origin() != nullptr); });
    return command;
  };
  add("&Run the Experiment", {{"Ctrl+Alt+R"}}, [&] {
    window.show_view(View::Experiment);
    experiment.run();
  });
  add("Save the Experiment As…", {}, [&] { save(window, experiment); })->setObjectName("save-experiment");
  add("Restart the Experiment", {}, restart);
  add("Discard the Experiment", {}, discard);
}

}  // namespace tilescope::gui
