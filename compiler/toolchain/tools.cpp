#include "compiler/toolchain/tools.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "compiler/toolchain/compatibility.h"
#include "compiler/toolchain/discovery.h"
#include "compiler/toolchain/release.h"
#include "compiler/toolchain/scan.h"
#include "core/file.h"
#include "core/missing_part.h"

namespace tilescope::toolchain {
namespace {

/// The tools outside the toolkits that may be chosen unasked, the newest first. None has been run yet.
std::vector<Tool> other_tools(std::string_view name) {
  std::vector<Tool> tools;
  if (only_toolkits()) return tools;
  if (name == "ptxas") {
    for (const Found& found : all_parts(PartKind::Ptxas)) {
      if (found.part.problem.empty() && !found.is_bystander)
        tools.push_back(tool_of(found.part.path, found.part.version));
    }
  } else {
    for (const Place& place : other_places()) {
      if (place.is_bystander) continue;
      if (const auto tool = read_release(place.programs + "/" + std::string(name))) tools.push_back(*tool);
    }
  }
  std::ranges::sort(tools, [](const Tool& a, const Tool& b) {
    return a.release != b.release ? a.release > b.release : a.path < b.path;
  });
  return tools;
}

std::optional<std::string> libdevice_in(const std::vector<Place>& places) {
  for (const Place& place : places) {
    for (const char* folder : {"/nvvm/libdevice", "/lib"}) {
      std::string path = folder_of(place.programs) + folder + "/libdevice.10.bc";
      if (!place.is_bystander && is_file(path)) return path;
    }
  }
  return std::nullopt;
}

}  // namespace

ToolSearch search_tool(std::string_view name, const std::function<bool(const Tool&)>& suits) {
  ToolSearch search;
  const auto consider = [&](const std::string& path) {
    const std::optional<Tool> tool = ask_release(path);
    if (!tool) {
      if (is_file(path)) search.broken = path;
    } else if (suits(*tool)) {
      search.suitable = tool;
    } else if (!search.newest || tool->release > search.newest->release) {
      search.newest = tool;
    }
    return search.suitable.has_value();
  };
  for (const Place& place : toolkit_places()) {
    if (consider(place.programs + "/" + std::string(name))) return search;
  }
  for (const Tool& tool : other_tools(name)) {
    if (consider(tool.path)) return search;
  }
  return search;
}

MachineError missing_tool(std::string_view name, const std::string& broken, std::string_view release) {
  const std::optional<std::string> only = only_toolkits();
  const std::string cause =
      !broken.empty() ? fmt::format("{} does not run, and there is no other {}", broken, name)
      : only          ? fmt::format("{} was not found in TILESCOPE_CUDA_PATH ({})", name, *only)
                      : fmt::format("{} was not found in CUDA_HOME, PATH, /usr/local/cuda or a Python package", name);
  if (only) return {"missing-tool", cause + "; install the CUDA toolkit there, or unset TILESCOPE_CUDA_PATH"};
  return {"missing-tool", fmt::format("{}; install the CUDA toolkit, or {}, which brings nvdisasm and libdevice too",
                                      cause, install_cure(fmt::format("ptxas@{}", release)))};
}

std::string Tool::version() const { return fmt::format("{}.{}.{}", release[0], release[1], release[2]); }

Tool find_ptxas(std::optional<Target> target) {
  if (target) return choose_assembler(*target, std::nullopt).ptxas;
  const ToolSearch search = search_tool("ptxas", [](const Tool&) { return true; });
  if (!search.suitable) throw missing_tool("ptxas", search.broken);
  return *search.suitable;
}

Tool find_nvdisasm(std::string_view ptxas_version) {
  std::array<int, 3> oldest = tool_of({}, ptxas_version).release;
  oldest[2] = 0;
  const ToolSearch search = search_tool("nvdisasm", [&](const Tool& tool) { return tool.release >= oldest; });
  if (!search.suitable && !search.newest) throw missing_tool("nvdisasm", search.broken);
  return search.suitable ? *search.suitable : *search.newest;
}

std::string find_libdevice() {
  std::optional<std::string> path = libdevice_in(toolkit_places());
  if (!path && !only_toolkits()) path = libdevice_in(other_places());
  if (!path) throw missing_tool("libdevice");
  return *path;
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
