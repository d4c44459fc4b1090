#pragma once

namespace tilescope::gui {

class MainWindow;
struct Options;

/// Waits for the window's work, prints its results and saves the picture. Gives the program's exit status.
int take_screenshot(MainWindow& window, const Options& options);

}  // namespace tilescope::gui
