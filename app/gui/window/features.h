#pragma once

#include <string>

// Each `install_` function gives the window one feature's models, views and commands, and has a file of its own.

namespace tilescope::gui {

class DevicePicker;
class MainWindow;
class RunnerList;

/// The commands of the window itself.
void install_menus(MainWindow& window);
/// The folder tree, the problems, completion and definitions.
void install_editing(MainWindow& window);
/// The launch panel.
void install_launching(MainWindow& window);
/// What the listings offer besides their text: filters, notes, the graph and the experiment.
void install_listings(MainWindow& window);
/// The tiles and the layouts.
void install_inspection(MainWindow& window);
/// The Tune view.
void install_tuning(MainWindow& window);
/// The start page, recent files, and files that are dropped on the window.
void install_opening(MainWindow& window);
/// What keeps unsaved edits safe from a kill and from other programs.
void install_safekeeping(MainWindow& window);
/// The view as an HTML page.
void install_exporting(MainWindow& window);
/// The questions that adding a runner takes.
void install_runners(MainWindow& window, RunnerList& runners, DevicePicker& picker);
/// The kernel as an operator, a launcher or a reproducer.
void install_kernel_export(MainWindow& window);

/// Shows that folder in the Files view.
void browse_folder(MainWindow& window, const std::string& folder);
/// With what the Tune view's fields hold.
void start_tuning(MainWindow& window);
/// In the Tiles view.
void inspect_word_at_caret(MainWindow& window);

}  // namespace tilescope::gui
