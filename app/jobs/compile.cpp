#include "app/jobs/compile.h"

#include <algorithm>

#include "app/jobs/building/embedded.h"
#include "app/jobs/building/installed.h"
#include "app/jobs/building/machine_code.h"
#include "app/jobs/saved_report.h"
#include "core/text.h"

namespace tilescope::jobs {
namespace {

constexpr std::string_view kDefaultArch = "sm_90";

/// The target that the request names, else `gpu_sm` if there is one, else sm_90. Notes it in the report.
Target choose_target(const JobRequest& request, std::optional<int> gpu_sm, Report& report) {
  Target target = parse_target(request.arch.empty() ? kDefaultArch : request.arch);
  report.arch_from_gpu = false;
  if (request.arch.empty() && gpu_sm) {
    const auto local = std::ranges::find(known_targets(), *gpu_sm, &Target::sm);
    report.arch_from_gpu = local != known_targets().end();
    if (report.arch_from_gpu) {
      target = *local;
    } else {
      report.diagnostics.push_back({Severity::Note, "unsupported-gpu",
                                    "the GPU is sm_" + std::to_string(*gpu_sm) +
                                        ", which Tilescope cannot build for, so the code is for " + target.name()});
    }
  }
  report.arch = target.chip_name();
  return target;
}

BuildContext context_for(const JobRequest& request, const std::string& last_stage, Report& report,
                         const JobObserver& observer) {
  return {request, report, observer, last_stage, request.no_cache ? cache::Cache() : cache::Cache::of_user()};
}

bool is_embedded_compiler(const toolchain::Toolchain& chosen, Language language) {
  const bool has_tiles = language == Language::Triton || language == Language::CuTile;
  return has_tiles && chosen.front_end.kind == toolchain::PartKind::Embedded;
}

std::vector<std::string> stages_of(const toolchain::Toolchain& chosen, Language language) {
  if (is_embedded_compiler(chosen, language)) return {kEmbeddedStages.begin(), kEmbeddedStages.end()};
  switch (language) {
    case Language::Triton: return {"ttir", "ttgir", "llvm", "ptx", "cubin", "sass"};
    case Language::CuTile: return {"tileir", "ptx", "cubin", "sass"};
    case Language::Llvm: return {"llvm", "ptx", "cubin", "sass"};
    default: return {"ptx", "cubin", "sass"};
  }
}

void check_stage(const std::string& stage, const std::vector<std::string>& stages, const std::string& where) {
  if (stage.empty() || std::ranges::count(stages, stage) > 0) return;
  throw InputError("usage", "there is no stage '" + stage + "'" + where + "; use one of " + join(stages, ", "));
}

std::optional<ir::Kernel> restore(const BuildContext& context) {
  std::optional<ir::Kernel> kernel = restore_build(context.request, context.report);
  for (const Listing& stage : context.report.stages) context.observer.stage(stage);
  return kernel;
}

/// A saved report is shown as it is, unless a stage that it lacks is asked for by name.
void complete_saved_build(const BuildContext& context) {
  Report& report = context.report;
  const std::optional<ir::Kernel> kernel = restore(context);
  const std::string& wanted = context.last_stage;
  if (wanted.empty() || report.stage(wanted) != nullptr || (wanted == "cubin" && report.binary)) return;
  if (report.binary && wanted == "sass") return add_sass(context);
  if (report.binary || !kernel || report.model || std::ranges::count(kEmbeddedStages, wanted) == 0) {
    throw InputError("report", "this report has no '" + wanted + "' stage; compile its source again",
                     {context.request.file});
  }
  const Target target = report.arch.empty() ? choose_target(context.request, {}, report) : parse_target(report.arch);
  build_with_embedded(context, *kernel, target, {});
}

std::optional<ir::Kernel> build_source(const BuildContext& context, std::optional<int> gpu_sm) {
  const JobRequest& request = context.request;
  const Target target = choose_target(request, gpu_sm, context.report);
  const Language language = frontend::language_of(context.source_request());
  const toolchain::Toolchain chosen = toolchain::resolve(request.toolchain, language);
  if (request.kind == JobKind::Compile) {
    check_stage(request.last_stage, stages_of(chosen, language), " in this build by " + chosen.front_end.id);
  }
  if (!is_embedded_compiler(chosen, language)) return build_with_installed(context, chosen, target);
  ir::Kernel kernel = read_with_embedded(context);
  build_with_embedded(context, kernel, target, chosen.ptxas);
  return kernel;
}

}  // namespace

std::optional<ir::Kernel> build(const JobRequest& request, const BuildGoal& goal, Report& report,
                                const JobObserver& observer) {
  const BuildContext context = context_for(request, goal.last_stage, report, observer);
  observer.progress({"reading the source"});
  if (!names_saved_report(request)) return build_source(context, goal.gpu_sm);
  std::optional<ir::Kernel> kernel = restore(context);
  if (!report.binary && kernel && !report.model) {
    build_with_embedded(context, *kernel, choose_target(request, goal.gpu_sm, report), {});
  }
  return kernel;
}

void disassemble(const JobRequest& request, Report& report) {
  const JobObserver silent;
  add_sass(context_for(request, "sass", report, silent));
}

void compile(const JobRequest& request, Report& report, const JobObserver& observer) {
  check_stage(request.last_stage, {kAllStages.begin(), kAllStages.end()}, "");
  if (names_saved_report(request)) {
    return complete_saved_build(context_for(request, request.last_stage, report, observer));
  }
  build(request, {request.last_stage, target_gpu().sm}, report, observer);
}

}  // namespace tilescope::jobs
