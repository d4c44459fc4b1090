#pragma once

#include <string>
#include <vector>

#include "compiler/toolchain/environments.h"
#include "compiler/toolchain/install.h"

namespace tilescope::toolchain {

struct IndexQuery {
  std::string package;
  int python_minor = 0;  ///< Whose wheels count; 0 for those of pip's own Python.
};

/// Runs pip, which reads the user's own settings for the index, proxies and certificates. Only wheels are taken, so
/// nothing is ever built. Each function throws MachineError if pip fails.
class Pip {
 public:
  /// The pip of the first of these that has one, else one that uv fetches.
  explicit Pip(const std::vector<Interpreter>& interpreters);

  /// For each query, the versions that have a wheel for this machine, oldest first.
  std::vector<std::vector<std::string>> versions(const std::vector<IndexQuery>& queries, bool with_prereleases) const;

  struct Order {
    std::string title;  ///< For progress and errors.
    std::vector<std::string> requirements;
    bool with_dependencies = false;
    Interpreter python;  ///< The one that the packages are for, if it matters.
    std::string target;
    std::string scratch;  ///< An existing folder for all that pip writes on the way.
  };
  void install(const Order& order, const ProgressCallback& progress) const;

 private:
  /// The command that runs pip in that Python, or for an empty one in any.
  std::vector<std::string> words_for(const Interpreter& python) const;

  std::string python_;  ///< The first that has a pip.
  std::string home_;    ///< The folder or the wheel that this pip is imported from.
  std::string uv_;
};

}  // namespace tilescope::toolchain
