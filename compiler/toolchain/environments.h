#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/toolchain/catalog.h"

// Python environments and the packages in them, as their files tell it. Nothing is imported, and the only program that
// is run is a version manager's stand-in for `python3` in PATH, to learn which Python it stands for.

namespace tilescope::toolchain {

struct Environment {
  std::string python;  ///< It may be missing.
  std::string prefix;
  std::string origin;  ///< "VIRTUAL_ENV", "conda".
  /// Where it finds packages, in order, with the folders that .pth files add.
  std::vector<std::string> folders;
  /// It only lies in or above the working folder or the opened file. It may be a stranger's, so nothing in it is run
  /// unless asked for.
  bool is_bystander = false;
};

/// For an interpreter, or for the folder that holds its `bin`.
Environment environment_at(const std::string& path, const std::string& origin);

/// The active ones, that of `python3` in PATH, conda's, then those in and above the working folder and the
/// opened file's.
std::vector<Environment> find_environments();

/// The file that the present job is about, or "".
void set_opened_file(const std::string& path);

/// Interpreters outside any virtual environment, one for each version of Python, the user's usual one first.
struct Interpreter {
  std::string path;
  int minor = 0;  ///< 11 for Python 3.11.
};
std::vector<Interpreter> find_interpreters();

/// Triton or cuTile as the environment would import it, with all but the id filled in.
std::optional<Part> find_package(const Environment& environment, PartKind kind);

/// The version of a distribution whose metadata is in `folder`. `name` is spelt with underscores.
std::optional<std::string> distribution_version(const std::string& folder, std::string_view name);

}  // namespace tilescope::toolchain
