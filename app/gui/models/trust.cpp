#include "app/gui/models/trust.h"

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "core/file.h"
#include "core/paths.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

std::string list_file() { return paths::config_folder() + "/trusted-folders"; }

std::string read_list() {
  try {
    return read_file(list_file());
  } catch (const InputError&) {
    return {};
  }
}

/// Trust belongs to the place where the code really is, whatever link leads there.
std::string resolved(const std::string& path) {
  const std::unique_ptr<char, decltype(&std::free)> real(realpath(path.c_str(), nullptr), &std::free);
  return real ? real.get() : absolute_path(path);
}

bool is_bundled(const std::string& folder) {
  try {
    return (folder + "/").starts_with(resolved(paths::resources()) + "/examples/");
  } catch (const MachineError&) {
    return false;
  }
}

}  // namespace

std::optional<std::string> folder_needing_trust(const Launch& launch) {
  const ReferenceSpec& reference = launch.reference;
  if (reference.kind == ReferenceSpec::Kind::Interpreter || reference.kind == ReferenceSpec::Kind::Files) return {};
  const bool python = reference.kind == ReferenceSpec::Kind::Python;
  return folder_needing_trust(python ? reference.python_file : launch.source);
}

std::optional<std::string> folder_needing_trust(const std::string& file) {
  std::string folder = folder_of(resolved(file));
  const std::string list = read_list();
  if (is_bundled(folder) || std::ranges::count(split_lines(list), folder) > 0) return {};
  return folder;
}

bool is_bundled_example(const std::string& file) { return is_bundled(folder_of(resolved(file))); }

void trust_folder(const std::string& folder) {
  if (folder.find_first_of("\r\n") != std::string::npos) {
    throw InputError("file", "cannot remember a folder with a line break in its name; rename it");
  }
  std::string list = read_list();
  if (!list.empty() && !list.ends_with('\n')) list += '\n';
  write_file(list_file(), list + folder + "\n");
}

}  // namespace tilescope::gui
