#pragma once

#include <string>
#include <vector>

// What the start page offers: the bundled examples, and the files that were opened last.

namespace tilescope::gui {

struct Example {
  std::string title;
  std::string summary;
  std::string group;  ///< A language, or "Broken on purpose".
  std::string file;   ///< Its launch file, as an absolute path.
};

/// In the order of the gallery's index; none if the examples are not installed.
std::vector<Example> gallery();

/// The latest first. Those that are gone are left out.
std::vector<std::string> recent_files();
void note_recent_file(const std::string& path);

}  // namespace tilescope::gui
