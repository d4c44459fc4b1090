#include "app/jobs/inspecting/source.h"

#include <fmt/format.h>

#include <algorithm>

#include "app/jobs/running/files.h"
#include "app/jobs/saved_report.h"
#include "core/file.h"
#include "core/launch_text.h"

namespace tilescope::jobs {
namespace {

frontend::Program read_program(const frontend::Request& source) {
  const Language language = frontend::language_of(source);
  if (language != Language::Triton && language != Language::CuTile) {
    throw InputError("no-tile-ir", "there is no tile IR for this file: only Triton and cuTile kernels have tiles");
  }
  try {
    return frontend::load_program(source);
  } catch (InputError& error) {
    Diagnostic& cause = error.diagnostic();
    const std::string place = cause.position.line > 0 ? fmt::format(" at line {}", cause.position.line) : "";
    cause.message.insert(0, fmt::format("there is no tile IR, as the embedded front end stops{}: ", place));
    throw;
  }
}

/// A saved tile IR has no variables, so the report's own copy of the source is read again.
frontend::Program read_saved_program(const std::string& file) {
  Report saved = report_from_json(read_file(file), file);
  if (!saved.variants.empty()) saved = Report(saved.variants.front());
  if (!saved.launch) throw InputError("no-tile-ir", "there is no tile IR: this report holds no launch", {file});
  frontend::Request source{.file = saved.launch_file.empty() ? saved.source_file : saved.launch_file,
                           .kernel = saved.kernel,
                           .sm = target_or_default(saved.arch).sm};
  for (const SourceText& text : saved.sources) source.unsaved[text.file] = text.text;
  frontend::Program program = read_program(source);
  // The report does not list its `--set` values, but they show as differences.
  const auto set_differences = [&](const std::vector<NamedValue>& wanted, const std::vector<NamedValue>& read) {
    for (const NamedValue& entry : wanted) {
      const auto same = std::ranges::find(read, entry.name, &NamedValue::name);
      if (same != read.end() && same->value == entry.value) continue;
      source.settings.push_back(entry.name + "=" + as_setting(spell(entry.value)));
    }
  };
  set_differences(saved.launch->lets, program.launch.lets);
  set_differences(saved.launch->args, program.launch.args);
  set_differences(saved.launch->globals, program.launch.globals);
  if (!source.settings.empty()) program = read_program(source);
  if (!same_values(*saved.launch, program.launch)) {
    throw InputError("report", "this report's launch cannot be made again from its sources; open the source instead",
                     {file});
  }
  relocate_files(saved, file);
  program.launch = std::move(*saved.launch);
  return program;
}

}  // namespace

frontend::Program read_inspected_program(const JobRequest& request) {
  if (names_saved_report(request)) return read_saved_program(request.file);
  return read_program(
      {request.file, request.kernel, request.sets, request.unsaved, target_or_default(request.arch).sm});
}

Target target_or_default(const std::string& arch) { return parse_target(arch.empty() ? "sm_90" : arch); }

std::vector<std::string> calls_text(const ir::Kernel& kernel, ir::Loc loc, const std::string& file) {
  std::vector<std::string> parts;
  for (const SourcePosition& caller : kernel.callers(loc)) {
    parts.push_back(caller.file == file ? fmt::format("called at line {}", caller.line)
                                        : fmt::format("called at {}:{}", file_name_of(caller.file), caller.line));
  }
  return parts;
}

}  // namespace tilescope::jobs
