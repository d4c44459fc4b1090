#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/gui/models/runner.h"

namespace tilescope::gui {

/// The command line of tilescope-gui.
struct Options {
  std::string file;
  Choices choices;
  std::string device;
  std::string python;
  double timeout_seconds = JobRequest().timeout_seconds;
  std::vector<std::string> diff_toolchains;
  std::string view;       ///< A name of kViews, "toolchains", or "".
  std::string view_page;  ///< A stage of the diff, a pass, an output, a name on the selected line, or a tab.
  RunOptions run_options;
  bool run = false;
  bool profile = false;
  ProfileOptions profile_options{.mode = "cold"};
  std::string baseline;
  bool trust = false;
  std::string select_stage;  ///< "" for the kernel's source.
  int select_line = 0;       ///< From 1; 0 for none.
  int width = 0;
  int height = 0;
  std::string screenshot;
  bool help = false;
  bool version = false;
};

/// `arguments` begins with the program's name. Throws InputError.
Options parse_options(const std::vector<std::string>& arguments);

std::string_view usage();

}  // namespace tilescope::gui
