#include "compiler/codegen/backend.h"

#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <chrono>

#include "compiler/codegen/emitter.h"
#include "compiler/codegen/nvptx.h"
#include "compiler/codegen/source_links.h"
#include "compiler/passes/register_pressure.h"
#include "core/abi.h"

namespace tilescope::codegen {
namespace {

constexpr const char* kScratchName = "global_scratch";

/// Python allows names that PTX does not, or that ptxas or the module uses itself.
std::string entry_name(std::string name) {
  for (char& letter : name) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0) letter = '_';
  }
  constexpr std::array kTaken{"_", "A7", "WARP_SZ", "function_name", "inlined_at", "shared", "vprintf", "__assertfail"};
  const bool reserved = std::ranges::count(kTaken, name) > 0 || name.starts_with("__nv_");
  return reserved ? "kernel_" + name : name;
}

/// Left to guess how many blocks should fit on an SM, ptxas saves registers by putting each load of a loop just before
/// its use, and can give a kernel that spills anyway no more than 32.
bool wants_registers(const passes::LoweredKernel& lowered) {
  bool has_loop = false;
  ir::walk(lowered.kernel.body, [&](const ir::Op& op) { has_loop |= op.opcode == ir::Opcode::For; });
  return has_loop || passes::estimate_registers(lowered) > passes::kRegistersOfThread;
}

llvm::Function& declare_kernel(Emitter& emitter, const std::string& name) {
  const ir::Kernel& kernel = emitter.lowered.kernel;
  std::vector<llvm::Type*> parameters;
  for (ir::Value parameter : kernel.body.arguments) {
    llvm::Type* type = emitter.llvm_type(kernel.type(parameter));
    parameters.push_back(type->isIntegerTy(1) ? emitter.build.getInt8Ty() : type);
  }
  if (emitter.lowered.scratch_bytes > 0) parameters.push_back(emitter.build.getPtrTy(kGlobalSpace));
  llvm::Function* function =
      llvm::Function::Create(llvm::FunctionType::get(emitter.build.getVoidTy(), parameters, false),
                             llvm::GlobalValue::ExternalLinkage, name, emitter.module);
  function->setCallingConv(llvm::CallingConv::PTX_Kernel);
  function->addFnAttr("nvvm.reqntid", std::to_string(emitter.lowered.warps * layout::kWarpSize));
  if (const std::optional<int> limit = emitter.options.compile.maxnreg)
    function->addFnAttr("nvvm.maxnreg", std::to_string(*limit));
  if (wants_registers(emitter.lowered)) function->addFnAttr("nvvm.minctasm", "1");
  return *function;
}

void define_kernel(Emitter& emitter, llvm::Function& function, SourceLinks& links) {
  const ir::Kernel& kernel = emitter.lowered.kernel;
  emitter.locate = [&](ir::Loc loc) { emitter.build.SetCurrentDebugLocation(links.location(loc)); };
  emitter.build.SetInsertPoint(llvm::BasicBlock::Create(function.getContext(), "entry", &function));
  emitter.locate(kernel.loc);
  for (llvm::Argument& argument : function.args()) {
    if (argument.getArgNo() == kernel.body.arguments.size()) {
      argument.setName(kScratchName);
      emitter.scratch = &argument;
      break;
    }
    const ir::Value parameter = kernel.body.arguments[argument.getArgNo()];
    argument.setName(kernel.name_of(parameter));
    const bool is_bool = emitter.llvm_type(kernel.type(parameter))->isIntegerTy(1);
    emitter.registers[parameter] = {is_bool ? emitter.build.CreateIsNotNull(&argument) : &argument};
  }
  emit_block(emitter, kernel.body);
  emitter.build.CreateRetVoid();
  links.finish();

  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (llvm::verifyModule(emitter.module, &stream)) throw InternalError("invalid LLVM IR: " + problems.substr(0, 500));
}

class Stopwatch {
 public:
  double lap_ms() {
    const auto previous = std::exchange(start_, std::chrono::steady_clock::now());
    return std::chrono::duration<double, std::milli>(start_ - previous).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace

DeviceCode compile_to_ptx(const ir::Kernel& kernel, const BackendOptions& options) {
  Stopwatch stopwatch;
  std::vector<PassOutput> record;
  const passes::LoweredKernel lowered = passes::lower(kernel, options.target, options.compile, options.ptx_version,
                                                      options.record_passes ? &record : nullptr);
  DeviceCode code{.layout = passes::print(lowered),
                  .entry = entry_name(lowered.kernel.name),
                  .threads = lowered.warps * layout::kWarpSize,
                  .shared_bytes = static_cast<int>(lowered.shared_bytes),
                  .scratch_bytes = lowered.scratch_bytes,
                  .warnings = lowered.warnings,
                  .passes = std::move(record)};
  code.layout_ms = stopwatch.lap_ms();
  options.finished(Stage::Layout, code);
  stopwatch.lap_ms();
  if (options.last_stage == Stage::Layout) return code;

  const Nvptx nvptx(options, options.record_passes ? &code.llvm_passes : nullptr);
  llvm::LLVMContext context;
  llvm::Module module(code.entry, context);
  nvptx.prepare(module);
  Emitter emitter(lowered, options, module);
  llvm::Function& function = declare_kernel(emitter, code.entry);
  SourceLinks links(lowered.kernel, function);
  define_kernel(emitter, function, links);
  code.uses_libdevice = nvptx.optimize(module);
  links.fill_gaps();
  llvm::raw_string_ostream(code.llvm) << module;
  code.llvm_ms = stopwatch.lap_ms();
  options.finished(Stage::Llvm, code);
  stopwatch.lap_ms();
  if (options.last_stage == Stage::Llvm) return code;

  nvptx.record_code_generator(module);
  links.number_locations();
  code.ptx = links.restore_locations(nvptx.write_ptx(module));
  code.ptx_ms = stopwatch.lap_ms();
  return code;
}

Abi abi_of(const DeviceCode& code, Abi abi) {
  abi = without_scratch(std::move(abi));
  if (code.scratch_bytes > 0) {
    abi.push_back({.name = kScratchName,
                   .dtype = DType::U8,
                   .pointer = true,
                   .scratch = Scratch{code.scratch_bytes, passes::kTensorMapBytes}});
  }
  return abi;
}

}  // namespace tilescope::codegen
