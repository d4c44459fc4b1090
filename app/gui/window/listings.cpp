// The commands and views that belong to the listings.

#include <QToolButton>

#include "app/gui/views/aligned_view.h"
#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/listing_pane.h"
#include "app/gui/window/features.h"
#include "app/gui/window/main_window.h"

namespace tilescope::gui {
namespace {

void step_lit_lines(MainWindow& window, bool forward) {
  if (const AlignedView* aligned = window.aligned_view()) {
    return aligned->half(window.active_view() == &aligned->half(0) ? 0 : 1).step_highlight(forward);
  }
  for (const ListingPane* pane : window.panes()) {
    const bool all = window.active_view() == window.editors().current();
    if (all || window.active_view() == &pane->view()) pane->view().step_highlight(forward);
  }
}

}  // namespace

void install_listings(MainWindow& window) {
  window.add_view(View::Graph, new QWidget);
  window.add_view(View::Experiment, new QWidget);
  window.add_command(Menu::Listing, "&Add a Pane", {{"Ctrl+Shift+N"}}, [&window] { window.add_pane(); });
  window.add_command(Menu::Listing, "Pick the Pane's &Stage…", {{"Ctrl+Shift+K"}}, [&window] {
    if (const ListingPane* pane = window.active_pane()) pane->stage_picker().showMenu();
  });
  window.add_command(Menu::Listing, "&Next Lit Lines", {{"F4"}}, [&window] { step_lit_lines(window, true); });
  window.add_command(Menu::Listing, "&Previous Lit Lines", {{"Shift+F4"}},
                     [&window] { step_lit_lines(window, false); });
}

}  // namespace tilescope::gui
