#include "app/jobs/llvm_file.h"

#include <algorithm>

#include "app/jobs/building/embedded.h"
#include "compiler/codegen/llvm_file.h"
#include "compiler/toolchain/compatibility.h"
#include "compiler/toolchain/files/binding.h"
#include "compiler/toolchain/files/files.h"
#include "compiler/toolchain/files/ptx_module.h"
#include "compiler/toolchain/listings.h"
#include "compiler/toolchain/scan.h"

namespace tilescope::jobs {
namespace {

using toolchain::Build;
using toolchain::BuildRequest;

/// Where no target was asked for, the one that clang wrote into the module.
Target target_for(const BuildRequest& request, std::string_view text) {
  const int own = toolchain::number_after(text, R"("target-cpu"="sm_)").value_or(0);
  const auto known = std::ranges::find(known_targets(), own, &Target::sm);
  return request.target_is_default && known != known_targets().end() ? *known : request.target;
}

codegen::BackendOptions backend_for(const BuildRequest& request, const Target& target, Build& build) {
  codegen::BackendOptions options{.target = target,
                                  .compile = request.launch.options,
                                  .find_libdevice = toolchain::find_libdevice,
                                  .record_passes = request.passes};
  try {
    if (!build.ptxas) {
      const toolchain::AssemblerChoice choice = toolchain::choose_assembler(target, request.driver_version);
      if (choice.note) build.diagnostics.push_back(*choice.note);
      build.ptxas = choice.ptxas;
    }
    options.ptx_version = toolchain::newest_ptx_version(*build.ptxas);
  } catch (const MachineError&) {  // NOLINT(bugprone-empty-catch): PTX needs no ptxas, and assembling will ask again.
  }
  return options;
}

/// PTX has lost the names of the parameters, and most of their types.
void describe(const codegen::LlvmKernel& kernel, const std::string& file, toolchain::KernelEntry& entry) {
  using Kind = toolchain::EntryParameter::Kind;
  entry.position = {file, kernel.line};
  for (size_t i = 0; i < entry.parameters.size() && kernel.parameters.size() == entry.parameters.size(); ++i) {
    const codegen::LlvmParameter& declared = kernel.parameters[i];
    toolchain::EntryParameter& parameter = entry.parameters[i];
    parameter.name = declared.name;
    if (declared.is_pointer) parameter.kind = Kind::Pointer;
    if (!declared.dtype) continue;
    parameter.kind = is_float(*declared.dtype) ? Kind::Float : Kind::Integer;
    if (!is_signed_integer(*declared.dtype)) parameter.dtype = declared.dtype;
  }
}

}  // namespace

void build_from_llvm(const BuildRequest& request, Build& build) {
  toolchain::start_build(request, build);
  const std::string& file = request.launch.source;
  const std::string text = toolchain::read_source(request, file);
  build.sources.push_back({file, text});
  const Target target = target_for(request, text);
  build.binary.arch = target.chip_name();

  request.observer.progress({"generating code"});
  const codegen::CompiledLlvm compiled = codegen::compile_llvm_text(text, file, backend_for(request, target, build));
  const codegen::DeviceCode& code = compiled.code;
  build.versions.push_back({"llvm", compiled.llvm_version});
  build.timings = {{"llvm", code.llvm_ms}, {"ptx", code.ptx_ms}};
  build.diagnostics.insert(build.diagnostics.end(), code.warnings.begin(), code.warnings.end());
  add_llvm_passes(code.llvm_passes, build.passes);
  build.stages = {toolchain::llvm_listing(code.llvm), toolchain::ptx_listing(code.ptx)};

  toolchain::KernelEntry entry = toolchain::choose_entry(toolchain::read_ptx(build.stages.back()).entries, build);
  const auto kernel = std::ranges::find(compiled.kernels, entry.symbol, &codegen::LlvmKernel::symbol);
  if (kernel != compiled.kernels.end()) describe(*kernel, file, entry);
  toolchain::bind_launch(entry, target, build);
}

}  // namespace tilescope::jobs
