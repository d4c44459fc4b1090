#pragma once

// What --view, --diff and --select ask of a new window.

namespace tilescope::gui {

class MainWindow;
struct Options;

void show_view(MainWindow& window, const Options& options);
/// Once there is something to choose from.
void show_page(MainWindow& window, const Options& options);
/// Once the file is compiled.
void select_line(MainWindow& window, const Options& options);

}  // namespace tilescope::gui
