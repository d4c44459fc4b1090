#include "compiler/codegen/nvptx.h"

#include <fmt/core.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
#include <llvm/Linker/Linker.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Pass.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <algorithm>
#include <array>

#include "compiler/codegen/resident_operands.h"
#include "compiler/codegen/reuse_memo.h"
#include "core/text.h"

namespace tilescope::codegen {
namespace {

constexpr int kNewestPtxVersion = 90;  // That this LLVM can write.

// Code is emitted unrolled, with its invariants hoisted, and ptxas optimises it again: O3 would add time, not speed.
constexpr std::array kPasses{"function(early-cse)", "function(adce)", "function(simplifycfg)", "strip-dead-prototypes"};
constexpr std::array kLibdevicePasses{"nvvm-reflect",   "always-inline",       "globaldce",
                                      "function(sroa)", "function(early-cse)", "function(simplifycfg)"};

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
void run_pipeline(llvm::Module& module, const char* passes, llvm::TargetMachine& machine) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error =
      LLVMRunPasses(llvm::wrap(&module), passes, reinterpret_cast<LLVMTargetMachineRef>(&machine), options);
  LLVMDisposePassBuilderOptions(options);
  if (error != nullptr) throw InternalError(llvm::toString(llvm::unwrap(error)));
}

void record_module(std::vector<LlvmPass>* record, std::string_view pass, const llvm::Module& module) {
  if (record == nullptr) return;
  std::string text;
  llvm::raw_string_ostream(text) << module;
  if (record->empty() || record->back().module != text) record->push_back({std::string(pass), std::move(text)});
}

class RecordingPass : public llvm::FunctionPass {
 public:
  RecordingPass(std::vector<LlvmPass>* record, std::string pass)
      : FunctionPass(identity), record_(record), pass_(std::move(pass)) {}

  void getAnalysisUsage(llvm::AnalysisUsage& usage) const override { usage.setPreservesAll(); }
  bool runOnFunction(llvm::Function& function) override {
    record_module(record_, pass_, *function.getParent());
    return false;
  }

 private:
  static inline char identity = 0;
  std::vector<LlvmPass>* record_;
  std::string pass_;
};

/// Follows each pass on LLVM IR by one that records its result.
class RecordingPassManager : public llvm::legacy::PassManager {
 public:
  explicit RecordingPassManager(std::vector<LlvmPass>* record) : record_(record) {}

  void add(llvm::Pass* pass) override {
    std::string name = pass->getPassName().str();
    const bool is_analysis = pass->getAsImmutablePass() != nullptr;
    selecting_ = selecting_ || name.ends_with("Instruction Selection");
    PassManager::add(pass);
    if (!selecting_ && !is_analysis) PassManager::add(new RecordingPass(record_, std::move(name)));
  }

 private:
  std::vector<LlvmPass>* record_;
  bool selecting_ = false;
};

class MemoizingPassManager : public llvm::legacy::PassManager {
 public:
  void add(llvm::Pass* pass) override {
    const bool reduces_strength = pass->getPassName() == "Straight line strength reduction";
    if (reduces_strength) PassManager::add(memo_switch(true));
    PassManager::add(pass);
    if (reduces_strength) PassManager::add(memo_switch(false));
  }
};

bool is_missing(const llvm::Function& function) {
  return function.isDeclaration() && !function.use_empty() && function.getName().starts_with("__nv_");
}

/// libdevice promises no overflow even where a function, such as mul24, is defined to give the low bits.
void let_integers_wrap(llvm::Function& function) {
  for (llvm::BasicBlock& block : function) {
    for (llvm::Instruction& instruction : block) {
      if (llvm::isa<llvm::OverflowingBinaryOperator>(instruction)) instruction.dropPoisonGeneratingFlags();
    }
  }
}

/// Returns a function that the module calls and libdevice lacks, or null.
const llvm::Function* link_libdevice(llvm::Module& module, const std::string& path) {
  const auto unreadable = [&](const std::string& why) {
    return MachineError("missing-tool", fmt::format("cannot read {}: {}; reinstall the CUDA toolkit", path, why));
  };
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer) throw unreadable(buffer.getError().message());
  auto library = llvm::getOwningLazyBitcodeModule(std::move(*buffer), module.getContext());
  if (!library) throw unreadable(llvm::toString(library.takeError()));
  std::vector<const llvm::Function*> own;
  for (const llvm::Function& function : module) {
    if (!function.isDeclaration()) own.push_back(&function);
    const llvm::Function* definition = (*library)->getFunction(function.getName());
    if (is_missing(function) &&
        (definition == nullptr || definition->getFunctionType() != function.getFunctionType())) {
      return &function;
    }
  }
  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());
  if (llvm::Linker::linkModules(module, std::move(*library), llvm::Linker::LinkOnlyNeeded))
    throw unreadable("it does not link");
  for (llvm::Function& function : module) {
    if (function.isDeclaration() || std::ranges::count(own, &function) > 0) continue;
    function.setLinkage(llvm::GlobalValue::InternalLinkage);
    function.removeFnAttr(llvm::Attribute::NoInline);
    function.addFnAttr(llvm::Attribute::AlwaysInline);
    if (function.getReturnType()->isIntegerTy()) let_integers_wrap(function);
  }
  return nullptr;
}

}  // namespace

Nvptx::Nvptx(const BackendOptions& options, std::vector<LlvmPass>* record) : options_(options), record_(record) {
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

void Nvptx::run_passes(llvm::Module& module, std::span<const char* const> passes) const {
  if (record_ == nullptr) return run_pipeline(module, join({passes.begin(), passes.end()}, ",").c_str(), *machine_);
  for (const char* pass : passes) {
    run_pipeline(module, pass, *machine_);
    const std::string_view name = pass;
    const size_t start = name.find('(') + 1;
    record_module(record_, name.substr(start, name.find(')') - start), module);
  }
}

bool Nvptx::optimize(llvm::Module& module) const {
  record_module(record_, "input", module);
  run_passes(module, kPasses);
  if (std::ranges::none_of(module, is_missing)) return false;
  if (const llvm::Function* unknown = add_libdevice(module)) {
    throw InternalError("libdevice has no " + unknown->getName().str() + " of the type that was called");
  }
  run_passes(module, kPasses);
  return true;
}

const llvm::Function* Nvptx::add_libdevice(llvm::Module& module) const {
  record_module(record_, "input", module);
  if (std::ranges::none_of(module, is_missing)) return nullptr;
  if (const llvm::Function* unknown = link_libdevice(module, options_.find_libdevice())) return unknown;
  record_module(record_, "link-libdevice", module);
  run_passes(module, kLibdevicePasses);
  return nullptr;
}

void Nvptx::record_code_generator(const llvm::Module& module) const {
  if (record_ == nullptr) return;
  const std::unique_ptr<llvm::Module> copy = llvm::CloneModule(module);
  llvm::raw_null_ostream nowhere;
  RecordingPassManager passes(record_);
  if (!machine_->addPassesToEmitFile(passes, nowhere, nullptr, llvm::CodeGenFileType::AssemblyFile)) passes.run(*copy);
}

std::string Nvptx::write_ptx(llvm::Module& module) const {
  for (llvm::Function& function : module) keep_resident_operands(function);
  llvm::SmallString<0> text;
  llvm::raw_svector_ostream stream(text);
  MemoizingPassManager passes;
  const bool refused = machine_->addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::AssemblyFile);
  check(!refused, "LLVM cannot write PTX");
  passes.run(module);
  return std::string(text);
}

}  // namespace tilescope::codegen
