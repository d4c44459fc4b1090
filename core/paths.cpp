#include "core/paths.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "core/diagnostic.h"
#include "core/file.h"

namespace tilescope::paths {
namespace {

namespace fs = std::filesystem;

std::string user_folder(const char* own_name, const char* xdg_variable, const char* under_home) {
  if (const auto home = environment("TILESCOPE_HOME")) return absolute_path(*home + "/" + own_name);
  if (const auto xdg = environment(xdg_variable); xdg && xdg->starts_with('/')) return *xdg + "/tilescope";
  return environment("HOME").value_or("/tmp") + "/" + under_home + "/tilescope";
}

std::vector<std::string> own_folders(const std::string& name) {
  std::vector<std::string> folders;
  if (const auto root = checkout()) folders.push_back(*root + "/.deps/" + name);
  folders.push_back(data_folder() + "/" + name);
  return folders;
}

std::string installed_resources() { return folder_of(folder_of(executable())) + "/share/tilescope"; }

}  // namespace

std::string executable() {
  // Read once, because the link gains " (deleted)" when a rebuild replaces the program.
  static const std::string path = [] {
    std::error_code error;
    const fs::path target = fs::read_symlink("/proc/self/exe", error);
    if (error) throw MachineError("installation", "cannot read /proc/self/exe to find Tilescope's files; mount /proc");
    return target.string();
  }();
  return path;
}

std::string sibling_program(std::string_view name) { return folder_of(executable()) + "/" + std::string(name); }

std::optional<std::string> checkout() {
  // A package that was unpacked inside a checkout is still a package.
  if (is_folder(installed_resources())) return std::nullopt;
  for (fs::path folder = fs::path(executable()).parent_path(); folder.has_relative_path();
       folder = folder.parent_path()) {
    if (is_file(folder / "core/paths.h") && is_folder(folder / "resources")) return folder.string();
  }
  return std::nullopt;
}

std::string resources() {
  if (const auto root = checkout()) return *root + "/resources";
  std::string folder = installed_resources();
  if (!is_folder(folder)) {
    throw MachineError("installation", "Tilescope's resources are not in " + folder +
                                           "; keep the package's bin and share folders side by side");
  }
  return folder;
}

std::string default_example() { return resources() + "/examples/softmax.toml"; }

std::vector<std::string> own_cuda_folders() { return own_folders("cuda"); }

std::vector<std::string> own_python_environments() { return own_folders("venv"); }

std::string config_folder() { return user_folder("config", "XDG_CONFIG_HOME", ".config"); }

std::string data_folder() { return user_folder("data", "XDG_DATA_HOME", ".local/share"); }

std::string cache_folder() { return user_folder("cache", "XDG_CACHE_HOME", ".cache"); }

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

bool is_program(const std::string& path) { return is_file(path) && access(path.c_str(), X_OK) == 0; }

std::optional<std::string> find_program(std::string_view name) {
  const std::string search = environment("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
  for (size_t start = 0; start < search.size();) {
    const size_t end = std::min(search.find(':', start), search.size());
    const std::string candidate = search.substr(start, end - start) + "/" + std::string(name);
    // An empty entry would mean the working folder, where opening a file must not start a program.
    if (end > start && is_program(candidate)) return absolute_path(candidate);
    start = end + 1;
  }
  return std::nullopt;
}

std::string for_display(const std::string& path) {
  std::error_code error;
  const std::string prefix = fs::current_path(error).string() + "/";
  return !error && path.starts_with(prefix) ? path.substr(prefix.size()) : path;
}

}  // namespace tilescope::paths
