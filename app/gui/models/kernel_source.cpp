#include "app/gui/models/kernel_source.h"

#include <toml++/toml.h>

#include <algorithm>

#include "core/file.h"
#include "core/text.h"
#include "core/toml_depth.h"

namespace tilescope::gui {
namespace {

std::string text_of(const std::string& path, const Texts& unsaved) {
  if (const auto found = unsaved.find(path); found != unsaved.end()) return found->second;
  try {
    return is_file(path) ? read_file(path) : "";
  } catch (const InputError&) {
    return {};  // The compile will say so.
  }
}

std::string source_named_by(const std::string& launch_file, const std::string& text) {
  if (line_too_deep_for_toml(text)) return {};
  try {
    const std::string named = toml::parse(text)["source"].value_or(std::string());
    if (named.empty()) return launch_file.substr(0, launch_file.rfind('.')) + ".py";
    return absolute_path(named, folder_of(launch_file));
  } catch (const toml::parse_error&) {
    return {};
  }
}

Language python_language(const std::string& text) {
  bool cutile = false;
  for (const std::string_view whole : split_lines(text)) {
    const std::string_view line = trim(whole);
    if (line.starts_with("@triton.") || line.starts_with("@jit")) return Language::Triton;
    cutile |= line.starts_with("import cuda.tile") || line.starts_with("from cuda.tile") ||
              line.starts_with("from cuda import tile");
  }
  return cutile ? Language::CuTile : Language::Triton;
}

}  // namespace

std::string extension_of(const std::string& path) {
  const std::string name = file_name_of(path);
  std::string extension = name.substr(std::min(name.rfind('.'), name.size()));
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  return extension;
}

KernelSource kernel_source_of(const std::string& file, const Texts& unsaved) {
  const std::string source = extension_of(file) == ".toml" ? source_named_by(file, text_of(file, unsaved)) : file;
  const std::string extension = extension_of(source);
  if (extension == ".cu") return {source, Language::Cuda};
  if (extension == ".ll") return {source, Language::Llvm};
  if (extension == ".ptx") return {source, Language::Ptx};
  if (extension == ".cubin") return {source, Language::Cubin};
  return {source, extension == ".py" ? python_language(text_of(source, unsaved)) : Language::Triton};
}

}  // namespace tilescope::gui
