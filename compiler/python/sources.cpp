#include "compiler/python/sources.h"

#include <filesystem>

#include "core/file.h"
#include "core/source_file.h"

namespace tilescope::python {

std::string normal_path(const std::string& path) { return absolute_path(path); }

bool is_link(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_symlink(path, ignored);
}

std::string real_path(const std::string& path) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::weakly_canonical(normal_path(path), error);
  return error ? normal_path(path) : real.string();
}

SourceProvider::SourceProvider(const std::map<std::string, std::string>& unsaved) {
  for (const auto& [path, text] : unsaved) unsaved_[normal_path(path)] = text;
}

const std::string* SourceProvider::read(const std::string& path) {
  const std::string key = normal_path(path);
  if (const auto known = read_.find(key); known != read_.end()) return &known->second;
  if (!is_file(key)) return nullptr;
  const auto unsaved = unsaved_.find(key);
  return &read_.emplace(key, unsaved != unsaved_.end() ? unsaved->second : read_source_file(key)).first->second;
}

bool SourceProvider::is_file(const std::string& path) const {
  return unsaved_.contains(normal_path(path)) || tilescope::is_file(path);
}

bool SourceProvider::is_folder(const std::string& path) const {
  const std::string prefix = normal_path(path) + "/";
  const auto inside = unsaved_.lower_bound(prefix);
  if (inside != unsaved_.end() && inside->first.starts_with(prefix)) return true;
  return tilescope::is_folder(path);
}

}  // namespace tilescope::python
