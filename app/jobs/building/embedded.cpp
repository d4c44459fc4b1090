#include "app/jobs/building/embedded.h"

#include <algorithm>

#include "app/jobs/building/machine_code.h"
#include "compiler/codegen/backend.h"
#include "compiler/ir/printer.h"
#include "compiler/ir/verifier.h"
#include "compiler/toolchain/assembler.h"
#include "compiler/toolchain/compatibility.h"
#include "compiler/toolchain/listings.h"

namespace tilescope::jobs {
namespace {

void name_toolchain(Report& report) {
  report.toolchain = "embedded";
  report.versions = {{"tilescope", std::string(tilescope_version())}, {"llvm", TILESCOPE_LLVM_VERSION}};
}

toolchain::AssemblerChoice choose_ptxas(const Target& target, const std::optional<toolchain::Tool>& named) {
  const std::optional<int> driver = local_gpu().driver_version;
  if (!named) return toolchain::choose_assembler(target, driver);
  if (const auto why = toolchain::why_ptxas_refuses(*named, target.chip_name(), 0, driver)) {
    throw MachineError("toolchain-mismatch", *why);
  }
  return {*named};
}

codegen::DeviceCode generate_code(const BuildContext& context, const ir::Kernel& kernel, const Target& target,
                                  const std::optional<toolchain::Tool>& named) {
  using codegen::Stage;
  codegen::BackendOptions backend{.target = target,
                                  .compile = context.report.launch->options,
                                  .find_libdevice = toolchain::find_libdevice,
                                  .last_stage = context.wants("ptx")    ? Stage::Ptx
                                                : context.wants("llvm") ? Stage::Llvm
                                                                        : Stage::Layout,
                                  .record_passes = context.request.passes};
  try {
    // Never newer than the default, which is the newest that the compiler knows.
    backend.ptx_version =
        std::min(backend.ptx_version, toolchain::newest_ptx_version(choose_ptxas(target, named).ptxas));
  } catch (const MachineError&) {  // NOLINT(bugprone-empty-catch): PTX needs no ptxas, and assembling will ask again.
  }
  return codegen::compile_to_ptx(kernel, backend);
}

}  // namespace

ir::Kernel read_with_embedded(const BuildContext& context) {
  Report& report = context.report;
  name_toolchain(report);
  const auto start = BuildContext::Clock::now();
  frontend::Program program = context.read_source<frontend::Program>(frontend::load_program);
  report.guesses = program.launch.guesses;
  report.launch = std::move(program.launch);
  report.abi = std::move(program.abi);
  ir::verify(program.kernel);
  Listing tile = ir::print(program.kernel);
  context.record_time("tile", start);
  context.add_stage(std::move(tile));
  return std::move(program.kernel);
}

void build_with_embedded(const BuildContext& context, const ir::Kernel& kernel, const Target& target,
                         const std::optional<toolchain::Tool>& ptxas) {
  Report& report = context.report;
  if (!context.wants("layout")) return;
  // A saved report that stopped short of a binary is built anew from its tile IR.
  name_toolchain(report);
  std::erase_if(report.stages, [](const Listing& stage) { return stage.name != "tile"; });
  std::erase_if(report.timings, [](const StageTime& time) { return time.stage != "tile"; });
  report.arch = target.chip_name();

  context.observer.draft(report);
  context.observer.progress({"generating code"});
  codegen::DeviceCode code = generate_code(context, kernel, target, ptxas);
  context.record_time("layout", code.layout_ms);
  if (context.wants("llvm")) context.record_time("llvm", code.llvm_ms);
  if (context.wants("ptx")) context.record_time("ptx", code.ptx_ms);
  context.add_diagnostics(code.warnings);
  report.passes = std::move(code.passes);
  add_llvm_passes(code.llvm_passes, report.passes);
  context.add_stage(std::move(code.layout));
  if (context.wants("llvm")) context.add_stage(toolchain::llvm_listing(code.llvm));
  if (context.wants("ptx")) context.add_stage(toolchain::ptx_listing(code.ptx));
  if (!context.wants("cubin")) return;

  const toolchain::AssemblerChoice choice = choose_ptxas(target, ptxas);
  if (choice.note) report.diagnostics.push_back(*choice.note);
  add_binary(context, choice.ptxas, toolchain::ptxas_flags_of(report.launch->options),
             {{}, code.entry, target.chip_name(), code.threads, code.shared_bytes});
  check_driver(context);
  if (context.wants("sass")) add_sass(context);
}

void add_llvm_passes(const std::vector<codegen::LlvmPass>& record, std::vector<PassOutput>& passes) {
  const auto same_text = [](const Listing& a, const Listing& b) {
    return std::ranges::equal(a.lines, b.lines, {}, &ListingLine::text, &ListingLine::text);
  };
  for (const codegen::LlvmPass& pass : record) {
    // A pass may have changed only the debug information, which a listing leaves out.
    Listing listing = toolchain::llvm_listing(pass.module);
    if (passes.empty() || !same_text(passes.back().listing, listing)) passes.push_back({pass.name, std::move(listing)});
  }
}

}  // namespace tilescope::jobs
