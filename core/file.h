#pragma once

#include <string>
#include <string_view>

#include "core/diagnostic.h"

namespace tilescope {

/// The bytes of a file. Throws InputError with code `file`, placed at `named_at`, if it cannot be read.
std::string read_file(const std::string& path, const SourcePosition& named_at = {});

/// Replaces or creates a file so that readers see all of it or none. Missing folders are made, a symbolic link is
/// followed, and a device or pipe is written in place. Throws InputError with code `file`.
void write_file(const std::string& path, std::string_view bytes);

/// Whether `path` is a regular file, or a link to one.
bool is_file(const std::string& path);

/// Whether both exist and are one file, through whatever links.
bool is_same_file(const std::string& first, const std::string& second);

/// Whether `path` is a folder, or a link to one.
bool is_folder(const std::string& path);

/// `path` made absolute against the folder `base` (by default the working directory), with "." and ".." folded.
/// Links are kept, so that messages show the name that the user knows.
std::string absolute_path(const std::string& path, const std::string& base = {});

/// The folder that holds `path`, and the last part of `path`.
std::string folder_of(const std::string& path);
std::string file_name_of(const std::string& path);

/// A new private folder, removed with its contents on destruction. Throws MachineError if none can be made.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  ~TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;

  const std::string& path() const { return path_; }
  /// The path of `name` inside the folder.
  std::string file(std::string_view name) const;
  /// Writes `name` inside the folder and returns its path.
  std::string write(std::string_view name, std::string_view bytes) const;

 private:
  void start_janitor();

  std::string path_;
  /// A process that removes the folder if this one is killed, which it learns from the end of a pipe.
  int janitor_ = -1;
  int lifeline_ = -1;
};

}  // namespace tilescope
