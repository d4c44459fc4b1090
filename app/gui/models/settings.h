#pragma once

#include <string>
#include <vector>

// The choices that outlast the window, in <config>/window.ini. One that cannot be stored is only forgotten.

namespace tilescope::gui {

std::vector<std::string> remembered(const std::string& key);
void remember(const std::string& key, const std::vector<std::string>& values);

}  // namespace tilescope::gui
