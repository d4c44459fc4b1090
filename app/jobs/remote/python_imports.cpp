#include "app/jobs/remote/python_imports.h"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "compiler/python/parser.h"
#include "compiler/python/runtime.h"
#include "core/file.h"
#include "core/text.h"

namespace tilescope::jobs {
namespace {

constexpr const char* kPackageFile = "/__init__.py";

struct ImportedName {
  int level = 0;  ///< The number of leading dots.
  std::string dotted;
};

void add_imported_names(std::string_view text, std::vector<ImportedName>& names) {
  try {
    const python::SyntaxTree tree = python::parse_module(text, {});
    python::walk(*tree.root, [&](const python::Node& node) {
      const auto* statement = node.get_if<python::ast::Import>();
      if (statement == nullptr) return true;
      const std::string prefix = statement->module.empty() ? "" : statement->module + ".";
      for (const python::ast::Alias* alias : statement->names)
        names.push_back({statement->level, prefix + alias->name});
      return false;
    });
  } catch (const InputError&) {
    // A kernel is still built from a file that is broken somewhere else.
    const std::vector<std::string_view> lines = split_lines(text);
    for (size_t i = 0; lines.size() > 1 && i < lines.size(); ++i) {
      if (lines[i].find("import ") != std::string_view::npos) add_imported_names(trim(lines[i]), names);
    }
  }
}

/// Where Python, or the embedded front end, may look for the name.
std::vector<std::string> folders_to_search(const std::string& file, const ImportedName& name) {
  std::string folder = folder_of(file);
  for (int i = 1; i < name.level; ++i) folder = folder_of(folder);
  std::vector<std::string> folders{folder};
  if (name.level > 0) return folders;
  const std::string package = name.dotted.substr(0, name.dotted.find('.'));
  for (bool is_inside = true; folder_of(folder) != folder; folder = folder_of(folder)) {
    is_inside = is_inside && is_file(folder + kPackageFile);
    if ((is_inside && !python::is_known_library(package)) || file_name_of(folder) == package) {
      folders.push_back(folder_of(folder));
    }
  }
  return folders;
}

}  // namespace

void add_with_imports(const std::string& file, std::set<std::string>& files) {
  for (std::vector<std::string> pending{file}; !pending.empty();) {
    const std::string path = absolute_path(pending.back());
    pending.pop_back();
    if (!is_file(path) || !files.insert(path).second) continue;
    pending.push_back(folder_of(path) + kPackageFile);
    if (path.ends_with(kPackageFile)) pending.push_back(folder_of(folder_of(path)) + kPackageFile);
    std::vector<ImportedName> names;
    add_imported_names(read_file(path), names);
    for (const ImportedName& name : names) {
      for (std::string base : folders_to_search(path, name)) {
        std::string parts = name.dotted;
        std::ranges::replace(parts, '.', '/');
        for (const std::filesystem::path& part : std::filesystem::path(parts)) {
          base += "/" + part.string();
          pending.insert(pending.end(), {base + ".py", base + kPackageFile});
        }
      }
    }
  }
}

}  // namespace tilescope::jobs
