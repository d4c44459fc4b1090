#include "compiler/toolchain/disk.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstring>

#include "core/file.h"
#include "core/paths.h"

namespace tilescope::toolchain {

std::vector<std::string> names_in(const std::string& folder, std::string_view prefix) {
  std::vector<std::string> names;
  DIR* listing = opendir(folder.c_str());
  if (listing == nullptr) return names;
  while (const dirent* entry = readdir(listing)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != ".." && name.starts_with(prefix)) names.emplace_back(name);
  }
  closedir(listing);
  std::ranges::sort(names, [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return names;
}

std::string head_of(const std::string& path, size_t most_bytes) {
  const int descriptor = is_file(path) ? open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1;
  if (descriptor < 0) return {};
  std::string bytes(most_bytes, '\0');
  bytes.resize(std::max<ssize_t>(read(descriptor, bytes.data(), bytes.size()), 0));
  close(descriptor);
  return bytes;
}

std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
}

std::optional<FileStamp> stamp_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileStamp{status.st_size, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

std::vector<std::string> folders_in_variable(const char* name) {
  std::vector<std::string> folders;
  const std::string list = paths::environment(name).value_or("");
  for (size_t start = 0; start < list.size();) {
    const size_t end = std::min(list.find(':', start), list.size());
    if (end > start) {
      std::string folder = absolute_path(list.substr(start, end - start));
      if (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
      folders.push_back(std::move(folder));
    }
    start = end + 1;
  }
  return folders;
}

bool make_folders(const std::string& path) {
  if (is_folder(path)) return true;
  if (const std::string parent = folder_of(path); parent.size() < path.size()) make_folders(parent);
  return mkdir(path.c_str(), 0777) == 0 || (errno == EEXIST && is_folder(path));
}

void remove_tree(const std::string& path) {
  constexpr int kOpenFolders = 16;
  const auto remove_entry = [](const char* entry, const struct stat*, int, FTW*) {
    std::remove(entry);
    return 0;
  };
  nftw(path.c_str(), remove_entry, kOpenFolders, FTW_DEPTH | FTW_PHYS);
}

FileLock::FileLock(const std::string& path, Wait wait)
    : descriptor_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)),
      is_held_(descriptor_ >= 0 && flock(descriptor_, LOCK_EX | (wait == Wait::Yes ? 0 : LOCK_NB)) == 0) {}

FileLock::~FileLock() {
  if (descriptor_ >= 0) close(descriptor_);
}

}  // namespace tilescope::toolchain
