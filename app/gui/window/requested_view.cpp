#include "app/gui/window/requested_view.h"

#include <QRegularExpression>
#include <algorithm>

#include "app/gui/models/options.h"
#include "app/gui/views/diff_view.h"
#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/listing_pane.h"
#include "app/gui/views/profile_pages.h"
#include "app/gui/views/profile_view.h"
#include "app/gui/views/theme.h"
#include "app/gui/window/features.h"
#include "app/gui/window/main_window.h"

namespace tilescope::gui {

void select_line(MainWindow& window, const Options& options) {
  const std::string& source = window.session().report().source_file;
  if (!options.select_stage.empty()) {
    window.pane(options.select_stage).raise();
    window.pane(options.select_stage).view().go_to(options.select_line - 1);
  } else if (window.session().document(source) != nullptr) {
    const QString line = window.editors().editor(source)->text(options.select_line - 1);
    const bool inspects = options.view == "tiles" && !options.view_page.empty();
    const QRegularExpression name("\\b" + QRegularExpression::escape(to_qt(options.view_page)) + "\\b");
    window.editors().go_to({source, options.select_line, inspects ? static_cast<int>(line.indexOf(name)) + 1 : 0});
    if (inspects) inspect_word_at_caret(window);
  }
}

void show_view(MainWindow& window, const Options& options) {
  std::vector<Side> sides(1);
  for (const std::string& id : options.diff_toolchains) sides.push_back({.toolchain = id});
  if (sides.size() > 1) window.comparer().set_sides(sides);
  if (const std::optional<View> view = view_named(options.view)) window.show_view(*view);
  if (options.view == "profile") window.profile_view().pages().show_page(options.view_page);
  if (options.view == "toolchains") window.manage_toolchains();
}

void show_page(MainWindow& window, const Options& options) {
  if (options.view == "diff" && !options.view_page.empty()) window.diff_view().show_page(options.view_page);
  if (options.view == "errors" && !options.view_page.empty()) window.errors().choose_output(options.view_page);
  const std::vector<PassOutput>& passes = window.history().passes();
  const auto pass = std::ranges::find(passes, options.view_page, &PassOutput::name);
  if (pass != passes.end()) window.history().choose(static_cast<int>(pass - passes.begin()));
}

}  // namespace tilescope::gui
