#include "app/gui/models/gallery.h"

#include <toml++/toml.h>

#include "app/gui/models/settings.h"
#include "core/file.h"
#include "core/paths.h"

namespace tilescope::gui {
namespace {

constexpr size_t kMostRecentFiles = 12;

}  // namespace

std::vector<Example> gallery() {
  std::vector<Example> examples;
  try {
    const std::string folder = paths::resources() + "/examples/gallery";
    const toml::table index = toml::parse(read_file(folder + "/index.toml"));
    for (size_t i = 0; const auto entry = index["example"][i]; ++i) {
      const auto text = [&](const char* key) { return entry[key].value_or(std::string()); };
      examples.push_back({text("title"), text("summary"), text("group"), absolute_path(text("file"), folder)});
    }
  } catch (const Failure&) {
    return {};
  } catch (const toml::parse_error&) {
    return {};
  }
  return examples;
}

std::vector<std::string> recent_files() {
  std::vector<std::string> files = remembered("recent-files");
  std::erase_if(files, [](const std::string& path) { return !is_file(path); });
  return files;
}

void note_recent_file(const std::string& path) {
  std::vector<std::string> files = remembered("recent-files");
  if (!files.empty() && files.front() == path) return;
  std::erase(files, path);
  files.insert(files.begin(), path);
  files.resize(std::min(files.size(), kMostRecentFiles));
  remember("recent-files", files);
}

}  // namespace tilescope::gui
