#include "compiler/toolchain/build_cache.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/file.h"
#include "core/paths.h"
#include "core/report_json.h"
#include "core/source_file.h"

namespace tilescope::toolchain {
namespace {

/// A script may read any variable, so all count but those that differ between two terminals of one user.
std::vector<std::string_view> environment_that_matters() {
  constexpr auto kIgnored =
      std::to_array<std::string_view>({"_=",     "PWD=",     "OLDPWD=",     "SHLVL=",   "COLUMNS=",
                                       "LINES=", "DISPLAY=", "WINDOWID=",   "GPG_TTY=", "TERM",
                                       "TMUX",   "SSH_",     "XDG_SESSION", "DBUS_",    "WAYLAND_",
                                       "GNOME_", "KONSOLE_", "VSCODE_",     "DESKTOP_", "PYTEST_CURRENT_TEST="});
  std::vector<std::string_view> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (std::ranges::none_of(kIgnored, [&](std::string_view start) { return text.starts_with(start); })) {
      entries.push_back(text);
    }
  }
  std::ranges::sort(entries);
  return entries;
}

/// Most of a build has a place in a report, and so has a shape in JSON already.
struct Entry {
  Report report;
  std::vector<std::string> dependencies;
  std::vector<std::string> stamps;
  std::string ptxas_path;
  std::vector<int> ptxas_release;
  std::vector<std::string> ptxas_flags;
};

void transfer(JsonArchive& json, Entry& entry) {
  json.required("report", entry.report);
  json.field("dependencies", entry.dependencies);
  json.field("stamps", entry.stamps);
  json.field("ptxas_path", entry.ptxas_path);
  json.field("ptxas_release", entry.ptxas_release);
  json.field("ptxas_flags", entry.ptxas_flags);
}

std::vector<std::string> stamps_of(const std::vector<std::string>& files) {
  std::vector<std::string> stamps;
  for (const std::string& file : files) stamps.push_back(cache::stamp_of(file));
  return stamps;
}

}  // namespace

BuildCache::BuildCache(cache::Cache cache, const BuildRequest& request, const std::vector<SourceText>& read_so_far)
    : cache_(std::move(cache)), request_(request) {
  const Part& part = request.toolchain.front_end;
  const std::string ptxas = request.toolchain.ptxas ? request.toolchain.ptxas->path : "";
  std::vector<std::string> facts{part.id,
                                 part.version,
                                 part.python_path,
                                 request.target.name(),
                                 to_json(request.launch),
                                 to_json(request.inside_string),
                                 to_json(request.driver_version),
                                 to_json(request.passes)};
  for (const std::string& path : {std::string("/proc/self/exe"), part.path, part.python, ptxas}) {
    facts.push_back(path + " " + cache::stamp_of(path));
  }
  std::vector<std::string_view> parts = environment_that_matters();
  parts.insert(parts.end(), facts.begin(), facts.end());
  for (const SourceText& source : read_so_far) parts.insert(parts.end(), {source.file, source.text});
  key_ = cache::key_of(parts);
}

bool BuildCache::is_current(const SourceText& source) const {
  const auto unsaved = request_.unsaved.find(source.file);
  if (unsaved != request_.unsaved.end()) return unsaved->second == source.text;
  try {
    return read_source_file(source.file) == source.text;
  } catch (const InputError&) {
    return false;
  }
}

std::optional<Build> BuildCache::find() const {
  const std::optional<std::string> text = cache_.find(key_);
  if (!text) return std::nullopt;
  Entry entry;
  try {
    entry = from_json<Entry>(*text);
    if (!std::ranges::all_of(entry.report.sources, [&](const SourceText& source) { return is_current(source); })) {
      return std::nullopt;
    }
  } catch (const std::exception&) {
    return std::nullopt;
  }
  if (entry.stamps != stamps_of(entry.dependencies)) return std::nullopt;

  Report& report = entry.report;
  Build build{.stages = std::move(report.stages),
              .passes = std::move(report.passes),
              .timings = std::move(report.timings),
              .versions = std::move(report.versions),
              .diagnostics = std::move(report.diagnostics),
              .launch = std::move(*report.launch),
              .kernel_names = std::move(report.kernel_names),
              .sources = std::move(report.sources),
              .abi = std::move(report.abi),
              .binary = std::move(*report.binary),
              .resources = report.resources,
              .ptxas_flags = std::move(entry.ptxas_flags)};
  if (!entry.ptxas_path.empty()) {
    build.ptxas = Tool{entry.ptxas_path};
    std::ranges::copy(entry.ptxas_release, build.ptxas->release.begin());
  }
  return build;
}

void BuildCache::store(const Build& build) const {
  Entry entry{.report = {.diagnostics = build.diagnostics,
                         .kernel_names = build.kernel_names,
                         .versions = build.versions,
                         .sources = build.sources,
                         .launch = build.launch,
                         .abi = build.abi,
                         .binary = build.binary,
                         .stages = build.stages,
                         .resources = build.resources,
                         .timings = build.timings,
                         .passes = build.passes},
              .dependencies = build.dependencies,
              .ptxas_flags = build.ptxas_flags};
  if (build.ptxas) {
    entry.ptxas_path = build.ptxas->path;
    entry.ptxas_release.assign(build.ptxas->release.begin(), build.ptxas->release.end());
    entry.dependencies.push_back(build.ptxas->path);
  }
  entry.stamps = stamps_of(entry.dependencies);
  cache_.store(key_, to_json(entry));
}

}  // namespace tilescope::toolchain
