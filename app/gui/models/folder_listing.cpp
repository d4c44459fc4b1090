#include "app/gui/models/folder_listing.h"

#include <strings.h>
#include <sys/stat.h>

#include <algorithm>
#include <deque>
#include <filesystem>

#include "app/gui/models/kernel_source.h"
#include "core/file.h"
#include "core/paths.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

namespace fs = std::filesystem;

int64_t stamp_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return 0;
  return (status.st_mtim.tv_sec % 1'000'000'000 * 1'000'000'000) + status.st_mtim.tv_nsec + status.st_size;
}

bool comes_before(const FolderEntry& a, const FolderEntry& b) {
  if (a.is_folder != b.is_folder) return a.is_folder;
  const int order = strcasecmp(a.path.c_str(), b.path.c_str());
  return order != 0 ? order < 0 : a.path < b.path;
}

}  // namespace

bool may_hold_kernels(const std::string& path) { return path.ends_with(".py") || path.ends_with(".cu"); }

FolderListing list_folder(const std::string& folder, size_t most) {
  FolderListing listing;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.') || name == "__pycache__" || name == "node_modules") continue;
    std::error_code ignored;
    if (entry->is_directory(ignored)) {
      listing.entries.push_back({entry->path(), true});
    } else if (is_listed(" .py .cu .toml .ll .ptx .cubin .json ", extension_of(name)) &&
               entry->is_regular_file(ignored)) {
      listing.entries.push_back({entry->path()});
    }
  }
  if (error) listing.error = error.message();
  std::ranges::sort(listing.entries, comes_before);
  listing.left_out = listing.entries.size() - std::min(most, listing.entries.size());
  listing.entries.resize(listing.entries.size() - listing.left_out);
  for (FolderEntry& entry : listing.entries) {
    if (!entry.is_folder && may_hold_kernels(entry.path)) entry.stamp = stamp_of(entry.path);
  }
  return listing;
}

FolderListing list_files_under(const std::string& root, size_t most, const std::atomic<bool>& dropped) {
  FolderListing all;
  std::deque<std::string> folders{root};
  for (size_t seen = 0; !folders.empty() && seen < most && !dropped; folders.pop_front()) {
    FolderListing listing = list_folder(folders.front(), most - seen);
    seen += listing.entries.size();
    all.left_out += listing.left_out;
    for (FolderEntry& entry : listing.entries) {
      std::error_code ignored;
      if (!entry.is_folder) {
        all.entries.push_back(std::move(entry));
      } else if (!fs::is_symlink(entry.path, ignored) && !is_file(entry.path + "/pyvenv.cfg")) {
        folders.push_back(std::move(entry.path));
      }
    }
  }
  all.left_out += folders.size();
  return all;
}

std::string project_root(const std::string& file) {
  std::string examples = folder_of(paths::default_example());
  if (lies_under(file, examples)) return examples;
  const std::string home = paths::environment("HOME").value_or("");
  for (std::string folder = folder_of(file); folder != home && folder != folder_of(folder);
       folder = folder_of(folder)) {
    for (const char* marker : {"/.git", "/pyproject.toml", "/setup.py"}) {
      if (std::error_code ignored; fs::exists(folder + marker, ignored)) return folder;
    }
  }
  return folder_of(file);
}

bool lies_under(const std::string& path, const std::string& folder) {
  return !folder.empty() && path.size() > folder.size() && path.starts_with(folder) &&
         (folder.ends_with('/') || path[folder.size()] == '/');
}

std::string relative_to(const std::string& path, const std::string& folder) {
  return path.substr(folder.size() + (folder.ends_with('/') ? 0 : 1));
}

}  // namespace tilescope::gui
