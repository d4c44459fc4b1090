#pragma once

namespace tilescope::gui {

class MainWindow;

/// The Experiment view and its commands.
void add_experiment(MainWindow& window);

}  // namespace tilescope::gui
