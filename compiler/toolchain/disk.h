#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Looks at folders that may be missing, unreadable or half gone. Nothing here throws for that.

namespace tilescope::toolchain {

/// The names in a folder that start with `prefix`, sorted, with numbers in their order.
std::vector<std::string> names_in(const std::string& folder, std::string_view prefix = {});

/// The start of a regular file, or "".
std::string head_of(const std::string& path, size_t most_bytes = 65536);

/// With links resolved; unchanged if it does not exist.
std::string real_path(const std::string& path);

struct FileStamp {
  int64_t size = 0;
  int64_t modified_ns = 0;

  bool operator==(const FileStamp&) const = default;
};
std::optional<FileStamp> stamp_of(const std::string& path);

/// The entries of a variable such as PATH, made absolute. Empty ones are dropped.
std::vector<std::string> folders_in_variable(const char* name);

/// Makes a folder and its parents. Returns whether it is there afterwards.
bool make_folders(const std::string& path);

/// Removes a folder and all in it, following no link.
void remove_tree(const std::string& path);

/// An exclusive lock on a file, which is made if missing. It ends with this object or this process.
class FileLock {
 public:
  enum class Wait { No, Yes };

  FileLock(const std::string& path, Wait wait);
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

  bool is_held() const { return is_held_; }

 private:
  int descriptor_;
  bool is_held_;
};

}  // namespace tilescope::toolchain
