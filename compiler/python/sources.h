#pragma once

#include <map>
#include <string>

namespace tilescope::python {

/// Gives source text by path, and remembers what it gave. Paths are made absolute and normal (`normal_path`).
class SourceProvider {
 public:
  /// `unsaved` holds text that takes the place of the file of that path, which need not exist.
  explicit SourceProvider(const std::map<std::string, std::string>& unsaved = {});

  /// Null if there is no such file. The text lives as long as the provider.
  const std::string* read(const std::string& path);

  bool is_file(const std::string& path) const;
  bool is_folder(const std::string& path) const;

  /// The text of every file read so far, by path.
  const std::map<std::string, std::string>& files_read() const { return read_; }

 private:
  std::map<std::string, std::string> unsaved_;
  std::map<std::string, std::string> read_;
};

std::string normal_path(const std::string& path);

bool is_link(const std::string& path);

/// `normal_path` with its links followed, as far as it exists.
std::string real_path(const std::string& path);

}  // namespace tilescope::python
