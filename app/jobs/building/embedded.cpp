#include "app/jobs/building/embedded.h"

#include <algorithm>
#include <future>

#include "app/jobs/building/machine_code.h"
#include "app/jobs/building/recent_code.h"
#include "compiler/codegen/backend.h"
#include "compiler/ir/printer.h"
#include "compiler/ir/verifier.h"
#include "compiler/toolchain/assembler.h"
#include "compiler/toolchain/compatibility.h"
#include "compiler/toolchain/listings.h"
#include "core/superseded.h"

namespace tilescope::jobs {
namespace {

using codegen::Stage;

void name_toolchain(Report& report) {
  report.toolchain = "embedded";
  report.versions = {{"tilescope", std::string(tilescope_version())}, {"llvm", TILESCOPE_LLVM_VERSION}};
}

toolchain::AssemblerChoice choose_ptxas(const Target& target, const std::optional<toolchain::Tool>& named) {
  const std::optional<int> driver = target_gpu().driver_version;
  if (!named) return toolchain::choose_assembler(target, driver);
  if (const auto why = toolchain::why_ptxas_refuses(*named, target.chip_name(), 0, driver)) {
    throw MachineError("toolchain-mismatch", *why);
  }
  return {*named};
}

codegen::BackendOptions backend_for(const BuildContext& context, const Target& target,
                                    const std::optional<toolchain::Tool>& named) {
  codegen::BackendOptions backend{.target = target,
                                  .compile = context.report.launch->options,
                                  .find_libdevice = toolchain::find_libdevice,
                                  .last_stage = context.wants("ptx")    ? Stage::Ptx
                                                : context.wants("llvm") ? Stage::Llvm
                                                                        : Stage::Layout,
                                  .record_passes = context.request.passes};
  try {
    const toolchain::Tool ptxas = choose_ptxas(target, named).ptxas;
    // Never newer than the default, which is the newest that the compiler knows.
    backend.ptx_version = std::min(backend.ptx_version, toolchain::newest_ptx_version(ptxas));
    expect_sass(context, target.sm, ptxas.version());
  } catch (const MachineError&) {  // NOLINT(bugprone-empty-catch): PTX needs no ptxas, and assembling will ask again.
  }
  return backend;
}

/// Adds each stage as far as PTX to the report, as soon as it exists.
codegen::DeviceCode generate_code(const BuildContext& context, const ir::Kernel& kernel,
                                  codegen::BackendOptions backend) {
  const auto start = BuildContext::Clock::now();
  std::optional<RecentCode> recent;
  if (context.cache.is_enabled() && backend.last_stage == Stage::Ptx && !backend.record_passes) {
    recent.emplace(kernel, backend);
  }
  std::optional<RecentCode::Listings> kept = recent ? recent->find() : std::nullopt;
  if (kept) backend.last_stage = Stage::Layout;

  // The listing of the LLVM IR is made while LLVM writes the PTX, which does not touch the report.
  std::future<void> listing_llvm;
  backend.finished = [&](Stage stage, codegen::DeviceCode& code) {
    stop_if_superseded();
    if (stage == Stage::Layout) {
      context.record_time("layout", code.layout_ms);
      context.add_diagnostics(code.warnings);
      context.report.abi = codegen::abi_of(code, context.report.abi);
      context.add_stage(std::move(code.layout));
    } else {
      context.record_time("llvm", code.llvm_ms);
      listing_llvm = std::async(std::launch::async,
                                [&context, text = code.llvm] { context.add_stage(toolchain::llvm_listing(text)); });
    }
  };
  codegen::DeviceCode code = codegen::compile_to_ptx(kernel, backend);
  if (listing_llvm.valid()) listing_llvm.get();
  context.report.passes = std::move(code.passes);
  add_llvm_passes(code.llvm_passes, context.report.passes);
  if (kept) {
    const std::chrono::duration<double, std::milli> spent = BuildContext::Clock::now() - start;
    context.report.cached = true;
    context.record_time("llvm", 0);
    context.record_time("ptx", spent.count() - code.layout_ms);
    context.add_stage(std::move(kept->llvm));
    context.add_stage(std::move(kept->ptx));
  } else if (context.wants("ptx")) {
    context.record_time("ptx", code.ptx_ms);
    context.add_stage(toolchain::ptx_listing(code.ptx));
    if (recent) recent->keep(code);
  }
  return code;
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

  if (report.launch->options.num_ctas > 1) {
    context.add_diagnostics({kernel.diagnostic_at(
        kernel.loc, "unsupported",
        "the embedded compiler builds no clusters, so each program is one block whatever num_ctas is; try an "
        "installed --toolchain",
        Severity::Warning)});
  }

  context.observer.draft(report);
  context.observer.progress({"generating code"});
  const codegen::DeviceCode code = generate_code(context, kernel, backend_for(context, target, ptxas));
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
