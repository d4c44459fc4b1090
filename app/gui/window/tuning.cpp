// The Tune view, and how a candidate gets into the launch file.

#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/tune_view.h"
#include "app/gui/window/features.h"
#include "app/gui/window/main_window.h"
#include "core/file.h"
#include "core/tuning/tuning_text.h"

namespace tilescope::gui {
namespace {

/// As an edit, which can be undone and is not yet saved.
void use_candidate(MainWindow& window, const Tuner& tuner) {
  const Tuning& tuning = *tuner.tuning();
  if (tuning.launch_file.empty()) {
    return window.session().noticed("This kernel has no launch file. Write one from the Run menu, and tune again.");
  }
  window.attempt([&] {
    window.session().add_document(tuning.launch_file);
    window.editors().go_to({tuning.launch_file});
    SourceEditor& editor = *window.editors().editor(tuning.launch_file);
    editor.replace_contents(with_candidate(editor.contents(), tuning, *tuner.candidate()));
    window.session().noticed("Changed " + file_name_of(tuning.launch_file) + ", which is not saved yet.");
  });
}

}  // namespace

void install_tuning(MainWindow& window) {
  auto& tuner = window.make<Tuner>(window.session(), window.runner(), window.worker_program());
  auto* view = new TuneView(tuner);
  window.add_view(View::Tune, view);
  window.add_work([&tuner] { return tuner.running(); }, [&tuner] { tuner.cancel(); });
  view->write_wanted.connect([&window, &tuner] { use_candidate(window, tuner); });
  window.add_command(Menu::Run, "T&une", {{"Ctrl+Alt+U"}}, [&window] { start_tuning(window); });
}

void start_tuning(MainWindow& window) {
  window.show_view(View::Tune);
  static_cast<TuneView*>(window.findChild<QWidget*>("tune-view"))->start();
}

}  // namespace tilescope::gui
