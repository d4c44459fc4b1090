#pragma once

#include <set>
#include <string>

namespace tilescope::jobs {

/// Adds a Python file, and the user's own modules that it imports, directly or not: those beside it, or in or beside
/// its package. Nothing is run, so an import by computed name or through a changed `sys.path` is missed.
void add_with_imports(const std::string& file, std::set<std::string>& files);

}  // namespace tilescope::jobs
