// The commands and views that belong to the listings.

#include <QMenu>
#include <QToolButton>

#include "app/gui/views/aligned_view.h"
#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/graph_view.h"
#include "app/gui/views/listing_pane.h"
#include "app/gui/views/stage_view.h"
#include "app/gui/window/experimenting.h"
#include "app/gui/window/features.h"
#include "app/gui/window/main_window.h"
#include "app/gui/window/workspace.h"

namespace tilescope::gui {
namespace {

void step_lit_lines(MainWindow& window, bool forward) {
  if (const AlignedView* aligned = window.aligned_view()) {
    return aligned->half(window.active_view() == &aligned->half(0) ? 0 : 1).step_highlight(forward);
  }
  for (const ListingPane* pane : window.panes()) {
    const bool all = window.active_view() == window.editors().current();
    if (all || window.active_pane() == pane) pane->stage_view().step_highlight(forward);
  }
}

/// `action` returns whether there was anything to do; if not, the user is told `otherwise`.
std::function<void()> in_pane(MainWindow& window, const std::function<bool(StageView&)>& action,
                              const char* otherwise = "") {
  return [&window, action, otherwise] {
    const ListingPane* pane = window.active_pane();
    if (pane == nullptr) return window.session().noticed("Click in a listing first.");
    if (!action(pane->stage_view())) window.session().noticed(otherwise);
  };
}

void add_navigation(MainWindow& window) {
  window.add_command(Menu::Listing, "&Next Lit Lines", {{"F4"}}, [&window] { step_lit_lines(window, true); });
  window.add_command(Menu::Listing, "&Previous Lit Lines", {{"Shift+F4"}},
                     [&window] { step_lit_lines(window, false); });
  for (const bool forward : {true, false}) {
    const auto step = [forward](StageView& view) {
      view.step_mention(forward);
      return true;
    };
    window.add_command(Menu::Listing, forward ? "Next Definition or &Use" : "Previous Definition or Use",
                       {{forward ? "Ctrl+U" : "Ctrl+Shift+U"}}, in_pane(window, step));
  }
  window.add_command(Menu::Listing, "Follow &Jump", {{"Ctrl+J"}},
                     in_pane(window, &StageView::follow_jump, "No jump starts or ends at this line."));
  window.add_command(Menu::Listing, "Back from Jump", {{"Ctrl+Alt+J"}},
                     in_pane(window, &StageView::jump_back, "No jump has been followed in this listing."));
  for (const bool to_call : {false, true}) {
    window.add_command(Menu::Listing, to_call ? "Go to the &Call in the Kernel" : "Go to the Source Line or &Helper",
                       {{to_call ? "Ctrl+Alt+C" : "Ctrl+Alt+H"}}, [&window, to_call] {
                         const CallChain chain = window.selection().chain();
                         if (chain.empty()) return window.session().noticed("No source line made the picked line.");
                         window.go_to(to_call ? chain.back() : chain.front());
                       });
  }
  window.selection().place_wanted.connect([&window](const SourcePosition& place) { window.go_to(place); });
  window.add_command(Menu::Listing, "&Explain Instruction", {{"Ctrl+Alt+N"}}, [&window] {
    CodeView* view = window.active_view();
    if (view == nullptr || !view->show_note_at_caret()) window.session().noticed("There is no note on this line.");
  });
}

void add_switches(MainWindow& window) {
  ListingLook& look = window.selection().look();
  for (const ListingSwitch& each : kListingSwitches) {
    QAction* action =
        window.add_command(Menu::Listing, each.title, {{each.keys}}, [&look, &each] { look.toggle(each); });
    action->setCheckable(true);
    action->setChecked(look.options().*each.value);
    look.options_changed.connect([action, &look, &each] { action->setChecked(look.options().*each.value); });
  }
}

void add_editor_bands(MainWindow& window) {
  ListingLook& look = window.selection().look();
  window.editors().editor_added.connect([&look](SourceEditor& editor) {
    editor.set_bands([&look, &editor](int line) { return look.band_of(editor.path(), line + 1); });
  });
  look.bands_changed.connect([&window] {
    if (SourceEditor* editor = window.editors().current()) editor->viewport()->update();
  });
}

void add_graph(MainWindow& window) {
  auto* graph = new GraphView(window.session(), window.selection(), window.profiles());
  window.add_view(View::Graph, graph);
  window.views_changed.connect([&window, graph] { graph->set_active(window.shows(View::Graph)); });
  window.add_work([graph] { return graph->busy(); });
  graph->listing_wanted.connect([&window](const std::string& stage) {
    const auto found = std::ranges::find_if(window.panes(), [&](const ListingPane* pane) {
      return pane->stage() == stage && &pane->build() == &window.session().main_build();
    });
    if (found == window.panes().end()) return window.session().noticed("No pane shows this listing.");
    window.workspace().show_here(**found);
    (*found)->go_to_pick();
  });
  window.add_command(Menu::Listing, "Control-Flow &Graph", {{"Ctrl+Shift+G"}}, [&window, graph] {
    const ListingPane* pane = window.active_pane();
    if (pane != nullptr && has_control_flow(pane->stage())) graph->choose_stage(pane->stage());
    window.focus_view(View::Graph);
  });
}

}  // namespace

void install_listings(MainWindow& window) {
  window.add_command(Menu::Listing, "&Add a Pane", {{"Ctrl+Shift+N"}}, [&window] { window.add_pane(); });
  window.add_command(Menu::Listing, "Pick the Pane's &Stage…", {{"Ctrl+Shift+K"}}, [&window] {
    if (const ListingPane* pane = window.active_pane()) pane->stage_picker().showMenu();
  });
  for (const auto add : {add_navigation, add_switches, add_graph, add_experiment}) {
    window.menu(Menu::Listing).addSeparator();
    add(window);
  }
  add_editor_bands(window);
  window.add_work([&window] {
    return std::ranges::any_of(window.panes(), &ListingPane::loading) ||
           std::ranges::any_of(window.editors().editors(), &SourceEditor::loading);
  });
}

}  // namespace tilescope::gui
