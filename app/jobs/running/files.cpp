#include "app/jobs/running/files.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/file.h"

namespace tilescope::jobs {
namespace {

using PathVisitor = std::function<void(std::string& path)>;

void visit_paths(LaunchValue& value, const PathVisitor& visit) {
  if (auto* tensor = std::get_if<TensorSpec>(&value.data)) visit(tensor->file);
  if (auto* tuple = std::get_if<LaunchValue::Tuple>(&value.data)) {
    for (LaunchValue& item : *tuple) visit_paths(item, visit);
  }
}

/// "../data/x.npy" for /a/data/x.npy from /a/launches.
std::string relative_path(const std::string& path, std::string folder) {
  std::string ascent;
  for (; folder.size() > 1 && !path.starts_with(folder + "/"); folder = folder_of(folder)) ascent += "../";
  return ascent + path.substr(std::min(path.size(), folder.size() > 1 ? folder.size() + 1 : 1));
}

/// First as if the report stood in the launch file's place, then by ever shorter endings of the path.
std::optional<std::string> seek(const std::string& path, const std::string& old_folder, const std::string& new_folder) {
  if (!path.starts_with('/')) return std::nullopt;
  std::vector<std::string> endings{relative_path(path, old_folder)};
  for (size_t slash = 0; slash != std::string::npos; slash = path.find('/', slash + 1)) {
    endings.push_back(path.substr(slash + 1));
  }
  for (const std::string& ending : endings) {
    if (std::string found = absolute_path(ending, new_folder); is_file(found)) return found;
  }
  return std::nullopt;
}

std::vector<std::pair<std::string, LaunchValue>> portable_values(const Launch& launch) {
  std::vector<std::pair<std::string, LaunchValue>> values;
  for (const auto* entries : {&launch.args, &launch.lets, &launch.globals}) {
    for (const NamedValue& entry : *entries) {
      visit_paths(values.emplace_back(entry.name, entry.value).second,
                  [](std::string& path) { path = file_name_of(path); });
    }
  }
  return values;
}

}  // namespace

void for_each_file(Launch& launch, const PathVisitor& visit) {
  visit(launch.reference.python_file);
  for (ReferenceSpec::File& file : launch.reference.files) visit(file.path);
  for (auto* entries : {&launch.args, &launch.lets}) {
    for (NamedValue& entry : *entries) visit_paths(entry.value, visit);
  }
}

void relocate_files(Report& report, const std::string& report_file) {
  Launch& launch = *report.launch;
  const std::string old_folder = folder_of(absolute_path(launch.file.empty() ? launch.source : launch.file));
  const auto relocate = [&](std::string& path) {
    if (path.empty() || is_file(path)) return;
    const std::optional<std::string> found = seek(path, old_folder, folder_of(report_file));
    if (!found) return;
    report.diagnostics.push_back(
        {Severity::Note, "moved-file", fmt::format("{} does not exist, so {} is used", path, *found), {report_file}});
    path = *found;
  };
  for_each_file(launch, relocate);
}

void refuse_saving_over(Launch launch, const std::string& path) {
  for_each_file(launch, [&](const std::string& input) {
    if (!is_same_file(input, path)) return;
    throw InputError("usage", "--save would overwrite this file, which the launch reads; choose another folder",
                     {input});
  });
}

bool same_values(const Launch& first, const Launch& second) {
  return first.grid == second.grid && std::ranges::is_permutation(portable_values(first), portable_values(second));
}

}  // namespace tilescope::jobs
