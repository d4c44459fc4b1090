#pragma once

// What Triton and cuTile offer a kernel, from the files of resources/completion. They are read at the first use.

#include <map>
#include <string>
#include <vector>

namespace tilescope::gui {

struct ApiEntry {
  std::string path;  ///< Its dotted name in its own module: "triton.language.load".
  bool is_function = false;
  std::vector<std::string> parameters;  ///< As Python writes them: "mask=None", "*".
  std::string description;
};

/// Follows the names that stand for others. Null for one that is not listed.
const ApiEntry* find_api(const std::string& dotted);

/// Of a module or a class, by name. The functions of a class have the object as their first parameter.
std::map<std::string, const ApiEntry*> api_members(const std::string& dotted);

}  // namespace tilescope::gui
