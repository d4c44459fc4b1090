#include "app/jobs/building/installed.h"

#include <algorithm>

#include "app/jobs/building/machine_code.h"
#include "app/jobs/llvm_file.h"
#include "compiler/ir/printer.h"
#include "compiler/ir/verifier.h"
#include "compiler/toolchain/assembler.h"
#include "compiler/toolchain/build_cache.h"
#include "compiler/toolchain/compatibility.h"
#include "compiler/toolchain/cutile/cutile.h"
#include "compiler/toolchain/files/files.h"
#include "compiler/toolchain/nvrtc/nvrtc.h"
#include "compiler/toolchain/scan.h"
#include "compiler/toolchain/triton/triton.h"
#include "compiler/toolchain/user_lines.h"
#include "compiler/toolchain/version.h"
#include "core/superseded.h"

namespace tilescope::jobs {
namespace {

using toolchain::Build;
using toolchain::BuildRequest;

/// A file that is only read is not worth a place in the cache.
bool runs_compiler(Language language) {
  return language == Language::Triton || language == Language::CuTile || language == Language::Cuda;
}

void run_front_end(const BuildRequest& request, Build& build) {
  switch (request.launch.language) {
    case Language::Triton: return toolchain::build_with_triton(request, build);
    case Language::CuTile: return toolchain::build_with_cutile(request, build);
    case Language::Cuda: return toolchain::build_with_nvrtc(request, build);
    case Language::Llvm: return build_from_llvm(request, build);
    case Language::Ptx:
    case Language::Cubin: return toolchain::build_from_file(request, build);
  }
}

/// Moves all but the machine code into the report.
void record_build(const BuildContext& context, Build& build) {
  Report& report = context.report;
  for (SourceText& source : build.sources) {
    if (report.source(source.file) == nullptr) report.sources.push_back(std::move(source));
  }
  if (!build.kernel_names.empty()) report.kernel_names = std::move(build.kernel_names);
  if (!build.launch.kernel.empty()) report.kernel = build.launch.kernel;
  if (!build.binary.arch.empty() && build.binary.arch != report.arch) {
    report.arch = build.binary.arch;
    report.arch_from_gpu =
        report.arch_from_gpu && !toolchain::why_gpu_refuses(target_gpu().sm.value_or(0), report.arch);
  }
  report.guesses = build.launch.guesses;
  report.launch = std::move(build.launch);
  report.abi = std::move(build.abi);
  report.versions.insert(report.versions.end(), build.versions.begin(), build.versions.end());
  context.add_diagnostics(build.diagnostics);
  for (StageTime& time : build.timings) context.record_time(std::move(time.stage), time.milliseconds);

  toolchain::UserLines user_lines(report.sources);
  for (const Listing& stage : build.stages) user_lines.learn(stage);
  for (PassOutput& pass : build.passes) user_lines.apply(pass.listing);
  report.passes = std::move(build.passes);
  for (Listing& stage : build.stages) {
    if (!context.wants(stage.name)) continue;
    user_lines.apply(stage);
    context.add_stage(std::move(stage));
  }
}

/// An old Triton's words for a feature that it lacks are often those for a mistake.
void hint_at_newer_triton(const BuildContext& context, const toolchain::Part& part, const Diagnostic& error) {
  const bool is_old = part.kind == toolchain::PartKind::Triton && toolchain::compare_versions(part.version, "3.6") < 0;
  const bool is_refusal = error.code == "triton" || error.code == "undefined-name" || error.code == "unsupported";
  // A message of our own already gives the cure.
  if (!is_old || !context.report.model || !is_refusal || !error.message.starts_with(part.id + ": ")) return;
  context.add_diagnostics({{Severity::Note, "newer-triton",
                            "the embedded compiler, which follows Triton 3.6, reads this kernel, so it may need a "
                            "newer Triton than " +
                                part.version}});
}

Build front_end_build(const BuildContext& context, const BuildRequest& request) {
  const toolchain::BuildCache cache(runs_compiler(request.launch.language) ? context.cache : cache::Cache(), request,
                                    context.report.sources);
  if (std::optional<Build> kept = cache.find()) {
    context.report.cached = true;
    return std::move(*kept);
  }
  stop_if_superseded();
  // Which nvdisasm will do depends on the assembler, and a file of PTX or a cubin has a target of its own.
  const toolchain::Toolchain& chosen = request.toolchain;
  if (request.launch.language == Language::Triton) {
    expect_sass(context, request.target.sm, chosen.ptxas ? chosen.ptxas->version() : "");
  } else if (request.launch.language == Language::Cuda) {
    expect_sass(context, request.target.sm, chosen.ptxas ? chosen.ptxas->version() : chosen.front_end.version);
  }
  Build build{.launch = request.launch};
  try {
    run_front_end(request, build);
  } catch (const Failure& failure) {
    record_build(context, build);
    hint_at_newer_triton(context, request.toolchain.front_end, failure.diagnostic());
    throw;
  }
  cache.store(build);
  return build;
}

void add_machine_code(const BuildContext& context, Build& build) {
  Report& report = context.report;
  if (!build.binary.cubin.empty()) {
    report.binary = std::move(build.binary);
    report.resources = build.resources;
    return;
  }
  check(report.stage("ptx") != nullptr, "a front end made neither PTX nor a cubin");
  if (!build.ptxas) {
    const toolchain::AssemblerChoice choice = toolchain::choose_assembler(
        build.binary.arch, toolchain::ptx_version_of(*report.stage("ptx")), target_gpu().driver_version);
    if (choice.note) report.diagnostics.push_back(*choice.note);
    build.ptxas = choice.ptxas;
  }
  expect_sass(context, toolchain::number_after(build.binary.arch, "sm_").value_or(0), build.ptxas->version());
  add_binary(context, *build.ptxas, std::move(build.ptxas_flags), std::move(build.binary));
}

}  // namespace

std::optional<ir::Kernel> build_with_installed(const BuildContext& context, const toolchain::Toolchain& chosen,
                                               const Target& target) {
  Report& report = context.report;
  report.toolchain = chosen.front_end.id;
  report.versions = {{"tilescope", std::string(tilescope_version())}};
  const bool is_triton = chosen.front_end.kind == toolchain::PartKind::Triton;
  frontend::Resolved resolved = context.read_source(frontend::resolve_launch, is_triton ? chosen.front_end.path : "");
  const Language language = resolved.launch.language;
  if (language == Language::Ptx || language == Language::Cubin) report.toolchain.clear();
  report.guesses = resolved.launch.guesses;
  report.launch = resolved.launch;
  std::optional<ir::Kernel> kernel;
  if (resolved.program) {
    ir::verify(kernel.emplace(std::move(resolved.program->kernel)));
    report.model = {ir::print(*kernel), std::move(resolved.program->abi)};
  }
  if (!context.wants("ttir")) return kernel;

  context.observer.draft(report);
  Build build = front_end_build(context, {.toolchain = chosen,
                                          .target = target,
                                          .target_is_default = context.request.arch.empty() && !report.arch_from_gpu,
                                          .launch = std::move(resolved.launch),
                                          .inside_string = resolved.inside_string,
                                          .unsaved = context.request.unsaved,
                                          .driver_version = target_gpu().driver_version,
                                          .passes = context.request.passes,
                                          .observer = context.observer});
  record_build(context, build);
  if (!context.wants("cubin")) return kernel;
  add_machine_code(context, build);
  check_driver(context);
  if (context.wants("sass")) add_sass(context);
  return kernel;
}

}  // namespace tilescope::jobs
