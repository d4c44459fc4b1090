#pragma once

#include <string>

namespace tilescope::gui {

/// Shows a window, and answers each JSON line of stdin with one on stdout once the SASS is on the screen.
///
///     {"open": LAUNCH, "sets": {NAME: EXPR}}   gives {"worker": PID}
///     {"text": SOURCE}                         gives {"ms": from the edit until the SASS is painted, "sass": TEXT}
void follow_edits(const std::string& program);

}  // namespace tilescope::gui
