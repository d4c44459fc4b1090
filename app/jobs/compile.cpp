#include "app/jobs/compile.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "app/jobs/saved_report.h"
#include "compiler/codegen/backend.h"
#include "compiler/frontend/frontend.h"
#include "compiler/ir/printer.h"
#include "compiler/ir/verifier.h"
#include "compiler/toolchain/assembler.h"
#include "compiler/toolchain/listings.h"
#include "core/text.h"
#include "profiler/devices.h"

namespace tilescope::jobs {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::string_view kDefaultArch = "sm_90";

/// The place of a stage in the compiler's order. No name at all stands for the last.
size_t rank_of(std::string_view stage) {
  const std::vector<std::string> names(kEmbeddedStages.begin(), kEmbeddedStages.end());
  const auto found = stage.empty() ? names.end() - 1 : std::ranges::find(names, stage);
  if (found == names.end()) {
    throw InputError("usage", "there is no stage '" + std::string(stage) + "'; use one of " + join(names, ", "));
  }
  return found - names.begin();
}

void check_toolchain(const std::string& id) {
  if (id.empty() || id == "embedded") return;
  throw MachineError("missing-toolchain", "the toolchain '" + id +
                                              "' is not available: this version of Tilescope has only 'embedded'. To "
                                              "use another ptxas, point CUDA_HOME at its toolkit");
}

void record_time(Report& report, std::string stage, double milliseconds) {
  report.timings.push_back({std::move(stage), std::round(milliseconds * 1000) / 1000});
}

void record_time(Report& report, std::string stage, Clock::time_point start) {
  record_time(report, std::move(stage), std::chrono::duration<double, std::milli>(Clock::now() - start).count());
}

void add_stage(Report& report, Listing listing, const JobObserver& observer) {
  observer.stage(report.stages.emplace_back(std::move(listing)));
}

void add_diagnostics(Report& report, const std::vector<Diagnostic>& diagnostics) {
  report.diagnostics.insert(report.diagnostics.end(), diagnostics.begin(), diagnostics.end());
}

void record_findings(frontend::Findings findings, Report& report) {
  for (frontend::SourceFile& source : findings.sources) {
    report.sources.push_back({std::move(source.path), std::move(source.text)});
  }
  report.source_file = std::move(findings.source);
  report.launch_file = std::move(findings.launch_file);
  report.kernel_names = std::move(findings.kernels);
  report.kernel = std::move(findings.kernel);
  report.guesses = std::move(findings.guesses);
  add_diagnostics(report, findings.diagnostics);
}

frontend::Program load_source(const JobRequest& request, Report& report) {
  frontend::Findings findings;
  try {
    frontend::Program program =
        frontend::load_program({request.file, request.kernel, request.sets, request.unsaved}, findings);
    record_findings(std::move(findings), report);
    return program;
  } catch (const Failure&) {
    record_findings(std::move(findings), report);
    throw;
  }
}

std::optional<int> local_gpu_sm() {
  static const std::vector<profiler::DeviceInfo> devices = profiler::list_devices().devices;
  return devices.empty() ? std::nullopt : std::optional(devices.front().sm);
}

codegen::DeviceCode generate_code(const ir::Kernel& kernel, const Target& target, const CompileOptions& options,
                                  codegen::Stage last_stage) {
  codegen::BackendOptions backend{
      .target = target, .compile = options, .find_libdevice = toolchain::find_libdevice, .last_stage = last_stage};
  try {
    // Never newer than the default, which is the newest that the compiler knows.
    backend.ptx_version = std::min(backend.ptx_version, toolchain::newest_ptx_version(toolchain::find_ptxas(target)));
  } catch (const MachineError&) {  // NOLINT(bugprone-empty-catch): PTX needs no ptxas, and assembling will ask again.
  }
  return codegen::compile_to_ptx(kernel, backend);
}

void add_binary(const codegen::DeviceCode& code, const Target& target, Report& report, const JobObserver& observer) {
  observer.progress({"assembling"});
  const Clock::time_point start = Clock::now();
  const toolchain::Tool ptxas = toolchain::find_ptxas(target);
  report.toolchain += "+ptxas@" + ptxas.version();
  report.versions.push_back({"ptxas", ptxas.version()});
  toolchain::Assembly assembly = toolchain::assemble(ptxas, *report.stage("ptx"), target, report.launch->options);
  add_diagnostics(report, assembly.warnings);
  report.resources = assembly.resources;
  report.resources->shared_bytes += code.shared_bytes;
  report.binary = {std::move(assembly.cubin), code.entry, target.chip_name(), code.threads, code.shared_bytes};
  record_time(report, "cubin", start);
}

void add_sass(Report& report, const JobObserver& observer) {
  observer.progress({"disassembling"});
  const Clock::time_point start = Clock::now();
  const auto ptxas = std::ranges::find(report.versions, "ptxas", &ToolVersion::name);
  const toolchain::Tool nvdisasm = toolchain::find_nvdisasm(ptxas == report.versions.end() ? "" : ptxas->version);
  report.versions.push_back({"nvdisasm", nvdisasm.version()});
  const Listing* ptx = report.stage("ptx");
  Listing sass = toolchain::disassemble(nvdisasm, report.binary->cubin, ptx != nullptr ? *ptx : Listing());
  record_time(report, "sass", start);
  add_stage(report, std::move(sass), observer);
}

void start_embedded_build(Report& report) {
  report.toolchain = "embedded";
  report.versions = {{"tilescope", std::string(tilescope_version())}, {"llvm", TILESCOPE_LLVM_VERSION}};
}

std::optional<ir::Kernel> load_kernel(const JobRequest& request, Report& report, const JobObserver& observer);
void build_kernel(const ir::Kernel& kernel, const Target& target, std::string_view last_stage, Report& report,
                  const JobObserver& observer);
Target choose_target(const JobRequest& request, std::optional<int> gpu_sm, Report& report);

/// A saved report is shown as it is, unless a stage that it lacks is asked for by name.
void complete_saved_build(const JobRequest& request, Report& report, const JobObserver& observer) {
  const std::optional<ir::Kernel> kernel = load_kernel(request, report, observer);
  const std::string& wanted = request.last_stage;
  if (wanted.empty() || report.stage(wanted) != nullptr || (wanted == "cubin" && report.binary)) return;
  if (report.binary && wanted == "sass") return add_sass(report, observer);
  if (report.binary || !kernel) {
    throw InputError("report", "this report has no '" + wanted + "' stage; compile its source again", {request.file});
  }
  const Target target = report.arch.empty() ? choose_target(request, {}, report) : parse_target(report.arch);
  build_kernel(*kernel, target, wanted, report, observer);
}

std::optional<ir::Kernel> load_kernel(const JobRequest& request, Report& report, const JobObserver& observer) {
  check_toolchain(request.toolchain);
  observer.progress({"reading the source"});
  if (names_saved_report(request)) {
    std::optional<ir::Kernel> kernel = restore_build(request, report);
    for (const Listing& stage : report.stages) observer.stage(stage);
    return kernel;
  }
  start_embedded_build(report);
  const Clock::time_point start = Clock::now();
  frontend::Program program = load_source(request, report);
  report.guesses = program.launch.guesses;
  report.launch = std::move(program.launch);
  report.abi = std::move(program.abi);
  ir::verify(program.kernel);
  Listing tile = ir::print(program.kernel);
  record_time(report, "tile", start);
  add_stage(report, std::move(tile), observer);
  return std::move(program.kernel);
}

void build_kernel(const ir::Kernel& kernel, const Target& target, std::string_view last_stage, Report& report,
                  const JobObserver& observer) {
  const auto wants = [last = rank_of(last_stage)](std::string_view stage) { return rank_of(stage) <= last; };
  if (report.binary || !wants("layout")) return;
  // A saved report that stopped short of a binary is built anew from its tile IR.
  start_embedded_build(report);
  std::erase_if(report.stages, [](const Listing& stage) { return stage.name != "tile"; });
  std::erase_if(report.timings, [](const StageTime& time) { return time.stage != "tile"; });
  report.arch = target.chip_name();

  observer.draft(report);
  observer.progress({"generating code"});
  using codegen::Stage;
  const Stage last_generated = wants("ptx") ? Stage::Ptx : wants("llvm") ? Stage::Llvm : Stage::Layout;
  codegen::DeviceCode code = generate_code(kernel, target, report.launch->options, last_generated);
  record_time(report, "layout", code.layout_ms);
  if (wants("llvm")) record_time(report, "llvm", code.llvm_ms);
  if (wants("ptx")) record_time(report, "ptx", code.ptx_ms);
  add_diagnostics(report, code.warnings);
  add_stage(report, std::move(code.layout), observer);
  if (wants("llvm")) add_stage(report, toolchain::llvm_listing(code.llvm), observer);
  if (wants("ptx")) add_stage(report, toolchain::ptx_listing(code.ptx), observer);
  if (wants("cubin")) add_binary(code, target, report, observer);
  if (wants("sass")) add_sass(report, observer);
}

Target choose_target(const JobRequest& request, std::optional<int> gpu_sm, Report& report) {
  if (report.binary) return parse_target(report.binary->arch);
  Target target = parse_target(request.arch.empty() ? kDefaultArch : request.arch);
  report.arch_from_gpu = false;
  if (request.arch.empty() && gpu_sm) {
    const auto local = std::ranges::find(known_targets(), *gpu_sm, &Target::sm);
    report.arch_from_gpu = local != known_targets().end();
    if (report.arch_from_gpu) {
      target = *local;
    } else {
      report.diagnostics.push_back({Severity::Note, "unsupported-gpu",
                                    "this machine's GPU is sm_" + std::to_string(*gpu_sm) +
                                        ", which Tilescope cannot build for, so the code is for " + target.name()});
    }
  }
  report.arch = target.chip_name();
  return target;
}

}  // namespace

std::optional<ir::Kernel> build(const JobRequest& request, const BuildGoal& goal, Report& report,
                                const JobObserver& observer) {
  std::optional<ir::Kernel> kernel = load_kernel(request, report, observer);
  if (!report.binary) {
    const Target target = choose_target(request, goal.gpu_sm, report);
    if (kernel) build_kernel(*kernel, target, goal.last_stage, report, observer);
  }
  return kernel;
}

void compile(const JobRequest& request, Report& report, const JobObserver& observer) {
  rank_of(request.last_stage);
  if (names_saved_report(request)) return complete_saved_build(request, report, observer);
  const Target target = choose_target(request, request.arch.empty() ? local_gpu_sm() : std::nullopt, report);
  build_kernel(*load_kernel(request, report, observer), target, request.last_stage, report, observer);
}

}  // namespace tilescope::jobs
