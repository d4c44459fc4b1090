#include "compiler/toolchain/tools.h"

#include <fmt/core.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

#include "compiler/toolchain/scan.h"
#include "core/diagnostic.h"
#include "core/file.h"
#include "core/paths.h"
#include "core/process.h"

namespace tilescope::toolchain {
namespace {

constexpr const char* kOnlyFoldersVariable = "TILESCOPE_CUDA_PATH";
constexpr double kVersionSeconds = 30;

void add_list(std::vector<std::string>& folders, const char* variable, std::string_view suffix) {
  const std::string list = paths::environment(variable).value_or("");
  for (size_t start = 0; start < list.size();) {
    const size_t end = std::min(list.find(':', start), list.size());
    if (end > start) folders.push_back(absolute_path(list.substr(start, end - start) + std::string(suffix)));
    start = end + 1;
  }
}

std::vector<std::string> system_toolkits() {
  std::vector<std::string> folders;
  glob_t found{};
  if (glob("/usr/local/cuda-*", 0, nullptr, &found) == 0)
    folders.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  std::ranges::sort(folders, [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) > 0; });
  folders.insert(folders.begin(), "/usr/local/cuda");
  folders.insert(folders.end(), {"/opt/cuda", "/usr/lib/cuda"});
  return folders;
}

/// Where programs are looked for, in order.
std::vector<std::string> program_folders() {
  std::vector<std::string> folders;
  if (paths::environment(kOnlyFoldersVariable)) {
    add_list(folders, kOnlyFoldersVariable, "/bin");
    return folders;
  }
  add_list(folders, "CUDA_HOME", "/bin");
  add_list(folders, "CUDA_PATH", "/bin");
  add_list(folders, "PATH", "");
  for (const std::string& toolkit : system_toolkits()) folders.push_back(toolkit + "/bin");
  for (const std::string& toolkit : paths::own_cuda_folders()) folders.push_back(toolkit + "/bin");
  return folders;
}

/// Asks each build of a program only once.
std::optional<Tool> identify(const std::string& path) {
  static std::mutex mutex;
  static std::map<std::string, std::optional<Tool>> known;
  struct stat status{};
  if (!paths::is_program(path) || stat(path.c_str(), &status) != 0) return std::nullopt;
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = known.try_emplace(fmt::format("{} {} {}", path, status.st_mtime, status.st_size));
  if (!is_new) return entry->second;
  try {
    const ProcessResult result = run_process({{path, "--version"}}, {}, deadline_in(kVersionSeconds));
    if (const auto release = parse_release(result.out)) entry->second = Tool{path, *release};
  } catch (const MachineError&) {
    return std::nullopt;  // Built for another machine, say. The next candidate may do.
  }
  return entry->second;
}

MachineError missing(std::string_view what, std::string_view wheel, const std::string& broken = {}) {
  const auto only = paths::environment(kOnlyFoldersVariable);
  const std::string cause = !broken.empty() ? fmt::format("{} does not run, and there is no other {}", broken, what)
                            : only ? fmt::format("{} was not found in {} ({})", what, kOnlyFoldersVariable, *only)
                                   : fmt::format("{} was not found in CUDA_HOME, PATH or /usr/local/cuda", what);
  const std::string cure =
      paths::checkout() ? "run `./dev build`, which installs it"
                        : fmt::format("`pip install {}` and set CUDA_HOME to nvidia/cu13 in site-packages", wheel);
  return {"missing-tool", fmt::format("{}; install the CUDA toolkit, or {}", cause, cure)};
}

/// The first `name` that suits, else the newest.
template <class Predicate>
Tool find_tool(std::string_view name, std::string_view wheel, Predicate suits) {
  std::optional<Tool> newest;
  std::string broken;
  for (const std::string& folder : program_folders()) {
    const std::string path = folder + "/" + std::string(name);
    const std::optional<Tool> tool = identify(path);
    if (!tool && is_file(path)) broken = path;
    if (tool && suits(*tool)) return *tool;
    if (tool && (!newest || tool->release > newest->release)) newest = tool;
  }
  if (!newest) throw missing(name, wheel, broken);
  return *newest;
}

}  // namespace

std::string Tool::version() const { return fmt::format("{}.{}.{}", release[0], release[1], release[2]); }

Tool find_ptxas(std::optional<Target> target) {
  const auto suits = [&](const Tool& tool) { return !target || newest_ptx_version(tool) >= target->min_ptx_version; };
  Tool ptxas = find_tool("ptxas", "nvidia-cuda-nvcc", suits);
  if (!suits(ptxas)) {
    throw MachineError("toolchain-mismatch",
                       fmt::format("ptxas {} ({}) is too old for {}; install CUDA 13.0 or newer and point CUDA_HOME at "
                                   "it, or choose an older --arch",
                                   ptxas.version(), ptxas.path, target->name()));
  }
  return ptxas;
}

Tool find_nvdisasm(std::string_view ptxas_version) {
  const int minor = number_after(ptxas_version, ".").value_or(0);
  const std::array<int, 3> oldest{take_number(ptxas_version).value_or(0), minor, 0};
  return find_tool("nvdisasm", "nvidia-cuda-nvdisasm", [&](const Tool& tool) { return tool.release >= oldest; });
}

std::string find_libdevice() {
  for (const std::string& folder : program_folders()) {
    std::string path = folder_of(folder) + "/nvvm/libdevice/libdevice.10.bc";
    if (is_file(path)) return path;
  }
  throw missing("libdevice", "nvidia-nvvm");
}

int newest_ptx_version(const Tool& ptxas) {
  const int major = ptxas.release[0];
  const int minor = ptxas.release[1];
  // CUDA X.Y brings PTX .Y, except that 12.6 brought none, which put the rest of that series one behind.
  return 10 * (major - 4) + (major == 12 && minor >= 6 ? minor - 1 : minor);
}

std::optional<std::array<int, 3>> parse_release(std::string_view banner) {
  std::string_view text = after(after(banner, "release "), ", V");
  std::array<int, 3> release{};
  for (int& part : release) {
    const std::optional<int> number = take_number(text);
    if (!number) return std::nullopt;
    part = *number;
    text = after(text, ".");
  }
  return release;
}

}  // namespace tilescope::toolchain
