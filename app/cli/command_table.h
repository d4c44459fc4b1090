#pragma once

#include <string>
#include <string_view>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace tilescope::cli {

/// The build gives this command, and makes the man page and the shells' completion from its answer.
inline constexpr std::string_view kCommandTableCommand = "command-table";

/// A command as JSON: its help, its options and the commands under it, without those that the help hides.
std::string command_table(const CLI::App& command);

}  // namespace tilescope::cli
