#include "compiler/codegen/nvptx.h"

#include <fmt/core.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Target/TargetMachine.h>

#include <algorithm>

namespace tilescope::codegen {
namespace {

constexpr int kNewestPtxVersion = 90;  // That this LLVM can write.

// Code is emitted unrolled, with its invariants hoisted, and ptxas optimises it again: O3 would add time, not speed.
constexpr const char* kPasses = "function(early-cse,adce,simplifycfg),strip-dead-prototypes";
constexpr const char* kLibdevicePasses = "nvvm-reflect,always-inline,globaldce,function(sroa,early-cse,simplifycfg)";

const llvm::Target& initialize(const llvm::Triple& triple) {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  // 32-bit addresses for shared memory, which has no other switch.
  llvm::cl::getRegisteredOptions()["nvptx-short-ptr"]->addOccurrence(0, "nvptx-short-ptr", "true");
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, error);
  check(target != nullptr, error);
  return *target;
}

/// Through the C interface, whose header takes a tenth of the time to compile.
void run_passes(llvm::Module& module, const char* passes, llvm::TargetMachine& machine) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error =
      LLVMRunPasses(llvm::wrap(&module), passes, reinterpret_cast<LLVMTargetMachineRef>(&machine), options);
  LLVMDisposePassBuilderOptions(options);
  if (error != nullptr) throw InternalError(llvm::toString(llvm::unwrap(error)));
}

bool is_missing(const llvm::Function& function) { return function.isDeclaration() && !function.isIntrinsic(); }

void link_libdevice(llvm::Module& module, const std::string& path) {
  const auto unreadable = [&](const std::string& why) {
    return MachineError("missing-tool", fmt::format("cannot read {}: {}; reinstall the CUDA toolkit", path, why));
  };
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer) throw unreadable(buffer.getError().message());
  auto library = llvm::getOwningLazyBitcodeModule(std::move(*buffer), module.getContext());
  if (!library) throw unreadable(llvm::toString(library.takeError()));
  for (const llvm::Function& function : module) {
    const llvm::Function* definition = (*library)->getFunction(function.getName());
    if (is_missing(function) &&
        (definition == nullptr || definition->getFunctionType() != function.getFunctionType())) {
      throw InternalError("libdevice has no " + function.getName().str() + " of the type that was called");
    }
  }
  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());
  if (llvm::Linker::linkModules(module, std::move(*library), llvm::Linker::LinkOnlyNeeded))
    throw unreadable("it does not link");
  for (llvm::Function& function : module) {
    if (function.isDeclaration() || function.getCallingConv() == llvm::CallingConv::PTX_Kernel) continue;
    function.setLinkage(llvm::GlobalValue::InternalLinkage);
    function.removeFnAttr(llvm::Attribute::NoInline);
    function.addFnAttr(llvm::Attribute::AlwaysInline);
  }
}

}  // namespace

Nvptx::Nvptx(const BackendOptions& options) : options_(options) {
  if (options.ptx_version < options.target.min_ptx_version) {
    throw MachineError(
        "toolchain-mismatch",
        fmt::format("{} needs PTX {:.1f}, but this ptxas reads up to {:.1f}; use a newer CUDA toolkit",
                    options.target.name(), options.target.min_ptx_version / 10.0, options.ptx_version / 10.0));
  }
  static const llvm::Triple triple("nvptx64-nvidia-cuda");
  static const llvm::Target& target = initialize(triple);
  llvm::TargetOptions settings;
  settings.AllowFPOpFusion = options.compile.enable_fp_fusion ? llvm::FPOpFusion::Fast : llvm::FPOpFusion::Strict;
  machine_.reset(target.createTargetMachine(triple, options.target.chip_name(),
                                            fmt::format("+ptx{}", std::min(options.ptx_version, kNewestPtxVersion)),
                                            settings, std::nullopt, std::nullopt, llvm::CodeGenOptLevel::Default));
}

Nvptx::~Nvptx() = default;

void Nvptx::prepare(llvm::Module& module) const {
  module.setTargetTriple(machine_->getTargetTriple());
  module.setDataLayout(machine_->createDataLayout());
}

void Nvptx::optimize(llvm::Module& module) const {
  run_passes(module, kPasses, *machine_);
  if (std::ranges::none_of(module, is_missing)) return;
  link_libdevice(module, options_.find_libdevice());
  run_passes(module, kLibdevicePasses, *machine_);
  run_passes(module, kPasses, *machine_);
}

std::string Nvptx::write_ptx(llvm::Module& module) const {
  llvm::SmallString<0> text;
  llvm::raw_svector_ostream stream(text);
  llvm::legacy::PassManager passes;
  const bool refused = machine_->addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::AssemblyFile);
  check(!refused, "LLVM cannot write PTX");
  passes.run(module);
  return std::string(text);
}

}  // namespace tilescope::codegen
