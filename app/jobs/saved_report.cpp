#include "app/jobs/saved_report.h"

#include "app/jobs/compile.h"
#include "compiler/ir/parser.h"
#include "compiler/ir/verifier.h"
#include "core/file.h"
#include "core/target.h"

namespace tilescope::jobs {
namespace {

/// The parser places each op at its line of the text; the listing knows where that line came from.
ir::Loc source_location(ir::Kernel& kernel, ir::Loc in_text, const Listing& tile) {
  const int number = kernel.location(in_text).position.line;
  if (number < 1 || number > tile.lines.size()) return ir::Loc::Unknown;
  const ListingLine& line = tile.lines[number - 1];
  ir::Loc caller = ir::Loc::Unknown;
  for (size_t i = line.callers.size(); i-- > 0;) caller = kernel.add_location({line.callers[i], kernel.name, caller});
  return kernel.add_location({line.source, kernel.name, caller});
}

ir::Kernel read_tile_stage(const Listing& tile, const Abi& abi, const std::string& file) {
  std::string text;
  for (const ListingLine& line : tile.lines) text += line.text + '\n';
  try {
    ir::Kernel kernel = ir::parse(text, file);
    kernel.loc = source_location(kernel, kernel.loc, tile);
    ir::walk(kernel.body, [&](ir::Op& op) { op.loc = source_location(kernel, op.loc, tile); });
    ir::verify(kernel);
    check(kernel.body.arguments.size() == abi.size(), "its parameters are not those of the abi");
    return kernel;
  } catch (const Failure&) {
    throw InputError("report",
                     "this report's tile IR is damaged, or comes from another version of Tilescope; compile its source "
                     "again",
                     {file});
  }
}

void refuse_changes(const JobRequest& request, const Report& saved) {
  const auto refuse = [&](const std::string& option) {
    throw InputError("usage",
                     "a saved report is used as it is, so " + option + " cannot change it; compile " +
                         saved.source_file + " instead",
                     {request.file});
  };
  if (!request.sets.empty()) refuse("--set");
  if (!request.kernel.empty() && request.kernel != saved.kernel) refuse("--kernel");
  if (!saved.toolchain.starts_with(request.toolchain)) refuse("--toolchain");
  if (request.arch.empty() || saved.arch.empty()) return;
  const Target target = parse_target(request.arch);
  if (target.chip_name() != saved.arch && target.name() != saved.arch) refuse("--arch");
}

}  // namespace

bool names_saved_report(const JobRequest& request) { return request.file.ends_with(".json"); }

std::optional<ir::Kernel> tile_ir_of(const Report& report, const std::string& file) {
  if (report.model) return read_tile_stage(report.model->tile, report.model->abi, file);
  const Listing* tile = report.stage("tile");
  if (tile == nullptr) return std::nullopt;
  return read_tile_stage(*tile, source_abi(report), file);
}

Report read_saved_report(const JobRequest& request, const std::string& file) {
  const auto unsaved = request.unsaved.find(file);
  return report_from_json(unsaved != request.unsaved.end() ? unsaved->second : read_file(file), file);
}

std::optional<ir::Kernel> restore_build(const JobRequest& request, Report& report) {
  Report saved = read_saved_report(request, request.file);
  refuse_changes(request, saved);
  // What an earlier run found is not this job's to repeat, but why there is no build is.
  const bool is_for_interpreter = saved.model && saved.status == ExitStatus::Success;
  const bool has_build = saved.launch && (saved.binary || !saved.stages.empty() || is_for_interpreter);
  const bool compile_failed = saved.kind == JobKind::Compile && saved.status == ExitStatus::BadInput;
  const auto is_about_build = [](const Diagnostic& found) { return found.code == "no-launch"; };
  for (Diagnostic& found : saved.diagnostics) {
    if (is_about_build(found)) found.severity = Severity::Note;
  }
  if (saved.kind != JobKind::Compile && has_build) std::erase_if(saved.diagnostics, std::not_fn(is_about_build));
  if (has_build && !compile_failed) {
    std::erase_if(saved.diagnostics, [](const Diagnostic& found) { return found.severity == Severity::Error; });
  }
  saved.kind = report.kind;
  saved.status = ExitStatus::Success;
  saved.run.reset();
  saved.inspection.reset();
  report = std::move(saved);
  if (!has_build || compile_failed) {
    throw InputError("report", "this report holds no finished build; save one with `tilescope compile FILE --json`",
                     {request.file});
  }
  return tile_ir_of(report, request.file);
}

}  // namespace tilescope::jobs
