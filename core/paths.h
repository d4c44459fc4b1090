#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// Where Tilescope's own files are. Every path returned is absolute; a folder need not exist.
namespace tilescope::paths {

/// The running program, with links resolved.
std::string executable();

/// The program `name` that was built or installed with this one: "tilescope" or "tilescope-gui".
std::string sibling_program(std::string_view name);

/// The source tree, for a program that runs from a build folder inside it.
std::optional<std::string> checkout();

/// <checkout>/resources, or a package's <prefix>/share/tilescope. Throws MachineError if neither exists.
std::string resources();

/// The launch file that opens when none is named.
std::string default_example();

/// Folders laid out like a CUDA toolkit that set-up may have filled: <checkout>/.deps/cuda, <data>/cuda.
std::vector<std::string> own_cuda_folders();

/// The Python environments that set-up may have made: <checkout>/.deps/venv, <data>/venv.
std::vector<std::string> own_python_environments();

/// $TILESCOPE_HOME/{config,data,cache} if that is set, else "tilescope" in the XDG folders.
std::string config_folder();
std::string data_folder();
std::string cache_folder();

/// The value of an environment variable, unless it is unset or empty.
std::optional<std::string> environment(const char* name);

bool is_program(const std::string& path);

/// The first program called `name` in PATH.
std::optional<std::string> find_program(std::string_view name);

/// `path` relative to the working folder if it lies under it, which is how messages show it.
std::string for_display(const std::string& path);

}  // namespace tilescope::paths
