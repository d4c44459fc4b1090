#include "tests/emulator/jit.h"

#include <llvm/AsmParser/Parser.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>

#include <bit>

#include "tests/emulator/block.h"

namespace tilescope::emulator {
namespace {

namespace orc = llvm::orc;

void require(llvm::Error error) {
  if (error) throw Error("the JIT failed: " + llvm::toString(std::move(error)));
}

template <class T>
T require(llvm::Expected<T> result) {
  require(result.takeError());
  return std::move(*result);
}

// The conversions that host code calls for 16-bit floats, which travel in the low bits of a float register.

template <DType To, class From>
float narrow(From value) {
  return std::bit_cast<float>(static_cast<uint32_t>(encode_float(To, value)));
}

template <class To>
To widen_half(float packed) {
  return static_cast<To>(decode_float(DType::F16, std::bit_cast<uint32_t>(packed) & 0xffff));
}

void define_runtime(orc::LLJIT& jit) {
  orc::SymbolMap symbols;
  const auto define = [&](const char* name, auto* function) {
    symbols[jit.mangleAndIntern(name)] = {orc::ExecutorAddr::fromPtr(function), llvm::JITSymbolFlags::Exported};
  };
  define(kExecuteName, &Block::execute);
  define("__truncsfhf2", &narrow<DType::F16, float>);
  define("__truncdfhf2", &narrow<DType::F16, double>);
  define("__truncsfbf2", &narrow<DType::BF16, float>);
  define("__truncdfbf2", &narrow<DType::BF16, double>);
  define("__extendhfsf2", &widen_half<float>);
  define("__extendhfdf2", &widen_half<double>);
  require(jit.getMainJITDylib().define(orc::absoluteSymbols(std::move(symbols))));
}

std::unique_ptr<orc::LLJIT> make_jit() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  // The baseline CPU gives every host the same results: newer ones have conversions that flush subnormals.
  orc::JITTargetMachineBuilder machine{llvm::Triple(llvm::sys::getProcessTriple())};
  // A test spends longer compiling than running.
  machine.setCodeGenOptLevel(llvm::CodeGenOptLevel::None);
  std::unique_ptr<orc::LLJIT> jit = require(orc::LLJITBuilder().setJITTargetMachineBuilder(machine).create());
  define_runtime(*jit);
  return jit;
}

void verify(const llvm::Module& module, const char* what) {
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (llvm::verifyModule(module, &stream)) throw Error(std::string(what) + " is invalid: " + problems);
}

std::unique_ptr<llvm::Module> parse(const std::string& text, llvm::LLVMContext& context) {
  llvm::SMDiagnostic problem;
  std::unique_ptr<llvm::Module> module = llvm::parseAssemblyString(text, problem, context);
  if (!module) {
    throw Error("line " + std::to_string(problem.getLineNo()) + " of the LLVM IR: " + problem.getMessage().str());
  }
  verify(*module, "the LLVM IR");
  return module;
}

}  // namespace

HostKernel::HostKernel(const std::string& llvm_text) : jit_(make_jit()) {
  auto context = std::make_unique<llvm::LLVMContext>();
  std::unique_ptr<llvm::Module> module = parse(llvm_text, *context);
  module->setTargetTriple(jit_->getTargetTriple());
  module->setDataLayout(jit_->getDataLayout());
  retarget(*module, interface_);
  verify(*module, "the retargeted module");
  require(jit_->addIRModule({std::move(module), std::move(context)}));
  entry_ = require(jit_->lookup(kEntryName)).toPtr<void(const uint64_t*)>();
}

HostKernel::~HostKernel() = default;

}  // namespace tilescope::emulator
