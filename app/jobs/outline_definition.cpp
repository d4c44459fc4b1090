#include "app/jobs/outline_definition.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "compiler/frontend/kernels.h"
#include "compiler/frontend/launch_file.h"
#include "compiler/python/probes.h"
#include "compiler/python/utf8.h"
#include "compiler/toolchain/nvrtc/cuda_source.h"
#include "core/file.h"
#include "core/text.h"

namespace tilescope::jobs {
namespace {

using frontend::Node;
using python::Definition;

/// The name that holds the column, or ends just before it.
std::string name_at(std::string_view line, int column) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c >= 0x80; };
  const std::vector<std::string_view> characters = python::split_code_points(line);
  size_t start =
      column >= 1 && column <= std::ssize(characters) ? characters[column - 1].data() - line.data() : line.size();
  size_t end = start;
  while (start > 0 && is_letter(line[start - 1])) --start;
  while (end < line.size() && is_letter(line[end])) ++end;
  return std::string(line.substr(start, end - start));
}

/// The member of `table` that is written on the line, with the place at or after its key.
const Node* entry_at(const Node& table, const SourcePosition& place) {
  const Node* found = nullptr;
  for (const Node& entry : table.children) {
    if (entry.key_position.line == place.line && (found == nullptr || entry.key_position.column <= place.column)) {
      found = &entry;
    }
  }
  return found;
}

class Finder {
 public:
  Finder(const JobRequest& request, int sm)
      : request_(request), place_(request.outline.name), sm_(sm), sources_(request.unsaved), evaluator_(sources_) {}

  Definition find() {
    const std::string& file = place_.file;
    if (file.ends_with(".toml")) return in_launch_file(frontend::parse_launch_file(file, text_of(file)));
    if (!file.ends_with(".py")) return in_include();
    try {
      if (request_.file.ends_with(".py")) load(request_.file);
    } catch (const InputError&) {
      if (request_.file == file) throw;  // Otherwise it would only have added folders to search.
    }
    return python::definition_at(load(file), {place_.line, place_.column});
  }

 private:
  const std::string& text_of(const std::string& path) {
    if (const std::string* text = sources_.read(path)) return *text;
    throw InputError("file", fmt::format("there is no file {}; check the path", path));
  }

  std::string_view line() {
    const std::vector<std::string_view> lines = split_lines(text_of(place_.file));
    return place_.line <= std::ssize(lines) ? lines[place_.line - 1] : std::string_view();
  }

  python::Module& load(const std::string& path) {
    python::Module& module = evaluator_.load(path);
    python::set_target(module, sm_);
    return module;
  }

  Definition whole_file(const std::string& path) {
    if (!sources_.is_file(path)) return {{}, fmt::format("There is no file {}.", path)};
    return {{path}};
  }

  Definition in_include() {
    const std::vector<toolchain::Include> includes = toolchain::scan_cuda(line(), place_.file).includes;
    if (includes.empty() || !includes.front().is_quoted) {
      return {{}, "Definitions are found in Python, in launch files, and for #include \"...\"."};
    }
    return whole_file(absolute_path(includes.front().name, folder_of(place_.file)));
  }

  Definition in_launch_file(const frontend::LaunchFile& launch) {
    if (trim(line()).starts_with("source") && launch.source_position.line == place_.line) {
      return whole_file(launch.source);
    }
    if (launch.kernel && launch.kernel->position.line == place_.line) return kernel_of(launch, {});
    if (const Node* entry = entry_at(launch.reference, place_); entry != nullptr && entry->key == "python") {
      const size_t colon = entry->text.rfind(':');
      const std::string path = launch.path_at(*entry, entry->text.substr(0, colon));
      if (colon == std::string::npos || !sources_.is_file(path)) return whole_file(path);
      return python::definition_named(load(path), std::string(trim(std::string_view(entry->text).substr(colon + 1))));
    }
    const std::string name = name_at(line(), place_.column);
    const auto is_key_in = [&](const Node& section) {
      const Node* entry = entry_at(section, place_);
      return entry != nullptr && entry->key == name && place_.column <= entry->key_position.column + std::ssize(name);
    };
    if (is_key_in(launch.args)) return kernel_of(launch, name);
    if (is_key_in(launch.globals)) return python::definition_named(load(launch.source), name);
    for (const Node* section : {&launch.args, &launch.lets, &launch.options, &launch.globals}) {
      if (const Node* entry = section->find(name)) return {entry->key_position};
    }
    return {{}, name.empty() ? "The caret is on no name." : fmt::format("The launch file does not define '{}'.", name)};
  }

  Definition kernel_of(const frontend::LaunchFile& launch, const std::string& parameter) {
    std::string name = launch.kernel ? launch.kernel->text.substr(0, launch.kernel->text.find_first_of("@<")) : "";
    if (launch.source.ends_with(".py")) {
      python::Module& module = load(launch.source);
      if (name.empty()) {
        const auto entries = frontend::entry_kernels(frontend::kernel_functions(evaluator_, module), module);
        if (entries.size() != 1) return {{}, "The launch file does not say which kernel it is for."};
        name = entries.front();
      }
      return python::definition_named(module, name, parameter);
    }
    if (!launch.source.ends_with(".cu")) return whole_file(launch.source);
    for (const auto& kernel : toolchain::scan_cuda(text_of(launch.source), launch.source).kernels) {
      if (name.empty() || kernel.name == name || kernel.name.ends_with("::" + name)) return {kernel.position};
    }
    return {{}, fmt::format("No definition of '{}' was found in {}.", name, file_name_of(launch.source))};
  }

  const JobRequest& request_;
  const SourcePosition& place_;
  int sm_;
  python::SourceProvider sources_;
  python::Evaluator evaluator_;
};

}  // namespace

Definition find_definition(const JobRequest& request, int sm) { return Finder(request, sm).find(); }

}  // namespace tilescope::jobs
