#include "app/export/export.h"

#include <algorithm>

#include "app/export/code_text.h"
#include "app/export/forms.h"
#include "compiler/frontend/frontend.h"
#include "core/file.h"
#include "core/launch_file_text.h"
#include "core/paths.h"
#include "core/text.h"

namespace tilescope::exporting {
namespace {

std::vector<std::string> inputs_of(const Report& report, const Request& request) {
  std::vector<std::string> inputs{request.input, report.source_file, report.launch->reference.python_file};
  for (const SourceText& source : report.sources) inputs.push_back(source.file);
  return inputs;
}

void write_all(const std::vector<File>& files, const std::vector<std::string>& inputs, bool force) {
  std::vector<std::string> in_the_way;
  for (const File& file : files) {
    if (!is_name_taken(file.name)) continue;
    if (std::ranges::any_of(inputs, [&](const auto& input) { return is_same_file(input, file.name); })) {
      throw InputError("usage", "the export would replace this input file; choose another name with -o", {file.name});
    }
    if (is_folder(file.name)) {
      throw InputError("file", "this is a folder; name a file with -o", {file.name});
    }
    if (!is_file(file.name) || read_file(file.name) != file.bytes) in_the_way.push_back(paths::for_display(file.name));
  }
  if (!in_the_way.empty() && !force) {
    throw InputError("exists", "the export would replace " + join(in_the_way, ", ") +
                                   "; allow that with --force, or choose another name with -o");
  }
  for (const File& file : files) write_file(file.name, file.bytes);
}

/// The embedded front end reports no launch for a kernel that it refuses.
Launch launch_of_failed_build(const Report& report, const Request& request) {
  frontend::Request wanted{report.launch_file.empty() ? report.source_file : report.launch_file, report.kernel,
                           request.settings};
  for (const SourceText& source : report.sources) wanted.unsaved[source.file] = source.text;
  frontend::Findings findings;
  return frontend::resolve_launch(wanted, findings).launch;
}

void describe(const Plan& plan, ExportResult& result) {
  constexpr std::array<const char*, 4> kKinds{"tensor", "int", "float", "bool"};
  for (const Parameter& parameter : plan.parameters) {
    if (parameter.implied) continue;
    const auto tensor = std::ranges::find(plan.tensors, parameter.name, &TensorParameter::name);
    result.parameters.push_back({parameter.name, parameter.identifier, kKinds[static_cast<size_t>(parameter.kind)],
                                 tensor != plan.tensors.end() && tensor->is_written});
  }
  for (auto& [label, text] : contract_of(plan)) result.contract.push_back({std::move(label), std::move(text)});
}

}  // namespace

void check_request(const Request& request) {
  if (!is_listed(" torch c repro ", request.form)) {
    throw InputError("usage", "--as takes torch, c or repro, not '" + request.form + "'");
  }
  if (!request.name.empty() && identifier_for(request.name) != request.name) {
    throw InputError("usage", "'" + request.name +
                                  "' cannot name a function in both Python and C; use a --name such as " +
                                  identifier_for(request.name));
  }
  if (request.form != "c" && !request.path.empty() && !request.path.ends_with(".py")) {
    throw InputError("usage", "--as " + request.form + " writes one Python file; end its name with .py",
                     {request.path});
  }
}

ExportResult export_kernel(Report& report, const Request& request) {
  check_request(request);
  if (!report.launch && request.form == "repro") report.launch = launch_of_failed_build(report, request);
  if (!report.launch) throw InputError("report", "this report holds no launch; save it again from the source");
  ExportResult result{request.form, request.name.empty() ? identifier_for(export_name(report.kernel)) : request.name};
  result.path = absolute_path(request.path.empty() ? export_file_name(result.name, request.form) : request.path);
  std::vector<Diagnostic> notes;
  std::vector<File> files;
  if (request.form == "repro") {
    files = {{result.path, reproducer(report, request.seed, notes)}};
    result.usage = "python " + file_name_of(result.path);
  } else {
    const Plan plan = plan_launcher(report, {result.name, request.settings, request.fixed_sizes}, notes);
    describe(plan, result);
    if (request.form == "torch") {
      files = {{result.path, torch_operator(plan)}};
      result.usage = torch_signature(plan);
    } else {
      files = c_launcher(plan);
      for (File& file : files) file.name = absolute_path(file.name, result.path);
      result.usage = c_signature(plan);
    }
  }
  write_all(files, inputs_of(report, request), request.force);
  report.diagnostics.insert(report.diagnostics.end(), notes.begin(), notes.end());
  return result;
}

}  // namespace tilescope::exporting
