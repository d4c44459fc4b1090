#pragma once

// Reading folders. The disk may be slow, so these are for other threads than the window's, `project_root` aside.

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

namespace tilescope::gui {

struct FolderEntry {
  std::string path;
  bool is_folder = false;
  int64_t stamp = 0;  ///< Of a file that may hold kernels. It changes when the file does.

  bool operator==(const FolderEntry&) const = default;
};

struct FolderListing {
  std::vector<FolderEntry> entries;  ///< Folders first, then by name.
  size_t left_out = 0;
  std::string error;

  bool operator==(const FolderListing&) const = default;
};

/// Python and CUDA C++.
bool may_hold_kernels(const std::string& path);

/// The first `most` of its folders and of the files that Tilescope opens, without hidden ones and caches.
FolderListing list_folder(const std::string& folder, size_t most);

/// The files at any depth, nearest first, but not through links to folders or in virtual environments. `left_out` is
/// not 0 if there are more than `most`.
FolderListing list_files_under(const std::string& root, size_t most, const std::atomic<bool>& dropped);

/// The nearest folder above `file` that is a repository or a Python project, else the one that holds it.
std::string project_root(const std::string& file);

bool lies_under(const std::string& path, const std::string& folder);
/// `path` from `folder` on, which it must lie under.
std::string relative_to(const std::string& path, const std::string& folder);

}  // namespace tilescope::gui
