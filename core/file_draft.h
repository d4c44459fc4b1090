#pragma once

#include <functional>
#include <string>

namespace tilescope {

/// As `write_file`, for what is written in several steps. `write` makes the file that it is given, which takes the
/// place of `path` only when it is whole. Throws InputError with code `file`.
void write_through_draft(const std::string& path, const std::function<void(const std::string& draft)>& write);

}  // namespace tilescope
