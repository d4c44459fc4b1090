#include "app/jobs/building/machine_code.h"

#include <algorithm>

#include "app/jobs/building/wgmma_links.h"
#include "compiler/toolchain/assembler.h"
#include "compiler/toolchain/compatibility.h"
#include "compiler/toolchain/disassembler.h"
#include "compiler/toolchain/nvdisasm_pool.h"
#include "compiler/toolchain/user_lines.h"
#include "core/superseded.h"

namespace tilescope::jobs {

ToolVersion assembler_of(const Report& build) {
  for (const char* name : {"ptxas", "tileiras", "nvrtc"}) {
    const auto found = std::ranges::find(build.versions, name, &ToolVersion::name);
    if (found != build.versions.end()) return *found;
  }
  return {};
}

void add_binary(const BuildContext& context, const toolchain::Tool& ptxas, std::vector<std::string> flags,
                Binary binary) {
  Report& report = context.report;
  stop_if_superseded();
  context.observer.progress({"assembling"});
  const auto start = BuildContext::Clock::now();
  report.toolchain += (report.toolchain.empty() ? "ptxas@" : "+ptxas@") + ptxas.version();
  std::erase_if(report.versions, [](const ToolVersion& tool) { return tool.name == "ptxas"; });
  report.versions.push_back({"ptxas", ptxas.version()});
  toolchain::Assembly assembly =
      toolchain::assemble(ptxas, *report.stage("ptx"),
                          {binary.arch, binary.entry, std::move(flags), target_gpu().driver_version}, context.cache);
  context.add_diagnostics(assembly.warnings);
  report.cached = report.cached || assembly.cached;
  report.resources = assembly.resources;
  report.resources->shared_bytes += binary.dynamic_shared_bytes;
  binary.cubin = std::move(assembly.cubin);
  report.binary = std::move(binary);
  context.record_time("cubin", start);
}

void check_driver(const BuildContext& context) {
  const TargetGpu gpu = target_gpu();
  Report& report = context.report;
  const std::string version = assembler_of(report).version;
  if (!gpu.driver_version || version.empty() || toolchain::why_gpu_refuses(*gpu.sm, report.binary->arch)) return;
  if (std::ranges::count(report.diagnostics, "toolchain-mismatch", &Diagnostic::code) > 0) return;
  if (const auto why = toolchain::why_driver_refuses(*gpu.driver_version, version, report.binary->arch)) {
    report.diagnostics.push_back({Severity::Warning, "toolchain-mismatch", *why});
  }
}

void expect_sass(const BuildContext& context, int sm, const std::string& ptxas_version) {
  if (!context.wants("sass") && context.request.kind != JobKind::Profile) return;
  toolchain::expect_disassembly(sm, [&] { return toolchain::find_nvdisasm(ptxas_version); });
}

void add_sass(const BuildContext& context) {
  Report& report = context.report;
  stop_if_superseded();
  context.observer.progress({"disassembling"});
  const auto start = BuildContext::Clock::now();
  const toolchain::Tool nvdisasm = toolchain::find_nvdisasm(assembler_of(report).version);
  report.versions.push_back({"nvdisasm", nvdisasm.version()});
  Listing no_ptx;
  const auto found = std::ranges::find(report.stages, "ptx", &Listing::name);
  Listing& ptx = found != report.stages.end() ? *found : no_ptx;
  toolchain::Disassembly disassembly =
      toolchain::disassemble(nvdisasm, report.binary->cubin, report.binary->entry, ptx, context.cache);
  report.cached = report.cached || disassembly.cached;
  const toolchain::UserLines user_lines(report.sources);
  user_lines.apply(ptx);
  user_lines.apply(disassembly.sass);
  link_wgmma(disassembly.sass, ptx);
  context.record_time("sass", start);
  context.add_stage(std::move(disassembly.sass));
}

}  // namespace tilescope::jobs
