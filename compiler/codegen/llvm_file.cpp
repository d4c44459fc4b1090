#include "compiler/codegen/llvm_file.h"

#include <llvm/AsmParser/Parser.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>

#include <chrono>

#include "compiler/codegen/nvptx.h"
#include "core/first_error.h"
#include "core/text.h"

namespace tilescope::codegen {
namespace {

using Clock = std::chrono::steady_clock;

/// What the driver provides.
constexpr std::array<std::string_view, 5> kSystemCalls{"vprintf", "malloc", "free", "__assertfail", "__nvvm_reflect"};

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

std::string printed(const auto& object) {
  std::string text;
  llvm::raw_string_ostream(text) << object;
  return text;
}

std::optional<DType> dtype_of(const llvm::Type& type) {
  if (type.isHalfTy()) return DType::F16;
  if (type.isBFloatTy()) return DType::BF16;
  if (type.isFloatTy()) return DType::F32;
  if (type.isDoubleTy()) return DType::F64;
  if (!type.isIntegerTy()) return std::nullopt;
  return type.isIntegerTy(1) ? DType::Bool : parse_dtype("i" + std::to_string(type.getIntegerBitWidth()));
}

/// The parser aborts on a broken module that has debug information, unless the flag that gives its version is unknown.
std::string without_debug_version(std::string text) {
  constexpr std::string_view kFlag = "!\"Debug Info Version\"";
  for (size_t at; (at = text.find(kFlag)) != std::string::npos;) text[at + 2] = 'd';
  return text;
}

class Compiler {
 public:
  Compiler(const std::string& text, const std::string& file) : file_(file) {
    context_.setDiagnosticHandlerCallBack(on_diagnostic, this);
    llvm::SMDiagnostic error;
    module_ = llvm::parseAssemblyString(without_debug_version(text), error, context_, nullptr, &places_);
    if (module_ == nullptr) {
      throw InputError("syntax", error.getMessage().str(), {file, error.getLineNo(), error.getColumnNo() + 1});
    }
    const llvm::Triple& triple = module_->getTargetTriple();
    if (!triple.empty() && triple.getArch() != llvm::Triple::nvptx64) {
      throw InputError("unsupported",
                       "this module is for " + triple.str() + ", not nvptx64; with clang, use --cuda-device-only",
                       {file});
    }
    llvm::StripDebugInfo(*module_);
    verify();
    link_to_file();
  }

  CompiledLlvm compile(const BackendOptions& options, Clock::time_point start) {
    CompiledLlvm result{.kernels = kernels(), .llvm_version = LLVM_VERSION_STRING};
    DeviceCode& code = result.code;
    const Nvptx nvptx(options, options.record_passes ? &code.llvm_passes : nullptr);
    nvptx.prepare(*module_);
    if (const llvm::Function* unknown = nvptx.add_libdevice(*module_)) {
      refuse_call(*unknown, "libdevice has no function '" + unknown->getName().str() + "' of this type");
    }
    code.llvm = printed(*module_);
    code.llvm_ms = milliseconds_since(start);

    start = Clock::now();
    // LLVM would end the process, though an instruction that it cannot select is the file's fault here.
    const llvm::ScopedFatalErrorHandler handler(on_fatal_error, this);
    target_ = options.target.chip_name();
    nvptx.record_code_generator(*module_);
    code.ptx = nvptx.write_ptx(*module_);
    code.ptx_ms = milliseconds_since(start);
    const Diagnostic* error = first_error(diagnostics_);
    if (error != nullptr) throw InputError(*error);
    code.warnings = std::move(diagnostics_);
    return result;
  }

 private:
  static void on_diagnostic(const llvm::DiagnosticInfo* info, void* compiler) {
    auto& self = *static_cast<Compiler*>(compiler);
    const bool is_error = info->getSeverity() == llvm::DS_Error;
    const bool is_about_debug_information = info->getKind() == llvm::DK_DebugMetadataVersion;
    if ((!is_error && info->getSeverity() != llvm::DS_Warning) || is_about_debug_information) return;
    Diagnostic diagnostic{is_error ? Severity::Error : Severity::Warning, "llvm", "", {self.file_}};
    if (const auto* unsupported = llvm::dyn_cast<llvm::DiagnosticInfoUnsupported>(info)) {
      diagnostic.message = unsupported->getMessage().str();
      diagnostic.position.line = static_cast<int>(unsupported->getLocation().getLine());
    } else {
      llvm::raw_string_ostream stream(diagnostic.message);
      llvm::DiagnosticPrinterRawOStream printer(stream);
      info->print(printer);
    }
    self.diagnostics_.push_back(std::move(diagnostic));
  }

  [[noreturn]] static void on_fatal_error(void* compiler, const char* reason, bool /*is_crash*/) {
    const auto& self = *static_cast<Compiler*>(compiler);
    const std::string_view cause = std::string_view(reason).substr(0, std::string_view(reason).find('\n'));
    SourcePosition position{self.file_};
    for (const llvm::Function& function : *self.module_) {
      if (function.isIntrinsic() && cause.ends_with(function.getName())) position = self.first_call(function);
    }
    throw InputError("unsupported", "LLVM cannot build this for " + self.target_ + ": " + std::string(cause), position);
  }

  int line_of(const llvm::Function& function) const {
    const auto range = places_.getFunctionLocation(&function);
    return range ? static_cast<int>(range->Start.Line + 1) : 0;
  }

  /// 0 for an instruction that the parser made, in place of an outdated intrinsic.
  int line_of(const llvm::Instruction& instruction) const {
    const auto range = places_.getInstructionLocation(&instruction);
    return range ? static_cast<int>(range->Start.Line + 1) : 0;
  }

  SourcePosition first_call(const llvm::Function& function) const {
    SourcePosition position{file_};
    for (const llvm::User* user : function.users()) {
      const auto* call = llvm::dyn_cast<llvm::Instruction>(user);
      const int line = call != nullptr && call->getDebugLoc() ? static_cast<int>(call->getDebugLoc().getLine()) : 0;
      if (line != 0 && (position.line == 0 || line < position.line)) position.line = line;
    }
    return position;
  }

  [[noreturn]] void refuse_call(const llvm::Function& function, const std::string& why) const {
    throw InputError("llvm", why, first_call(function));
  }

  /// The verifier quotes the instructions at fault; the last is the one to mend.
  void verify() const {
    std::string log;
    llvm::raw_string_ostream stream(log);
    if (!llvm::verifyModule(*module_, &stream)) return;
    std::vector<std::string_view> lines = split_lines(log);
    lines.resize(std::min<size_t>(lines.size(), 3));
    SourcePosition position{file_};
    for (const std::string_view line : lines) {
      for (const llvm::Function& function : *module_) {
        if (!llvm::verifyFunction(function)) continue;
        for (const llvm::Instruction& instruction : llvm::instructions(function)) {
          if (printed(instruction) == line) position.line = line_of(instruction);
        }
      }
    }
    throw InputError("llvm", join({lines.begin(), lines.end()}, "\n"), position);
  }

  void link_to_file() {
    llvm::DIBuilder builder(*module_);
    llvm::DIFile* file = builder.createFile(file_, "");
    builder.createCompileUnit(llvm::dwarf::DW_LANG_C, file, "tilescope", true, "", 0, "",
                              llvm::DICompileUnit::DebugDirectivesOnly);
    llvm::DISubroutineType* type = builder.createSubroutineType(builder.getOrCreateTypeArray({}));
    for (llvm::Function& function : *module_) {
      // The request's target decides.
      function.removeFnAttr("target-cpu");
      function.removeFnAttr("target-features");
      if (function.isDeclaration()) continue;
      int line = line_of(function);
      function.setSubprogram(builder.createFunction(file, function.getName(), "", file, line, type, line,
                                                    llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition));
      for (llvm::Instruction& instruction : llvm::instructions(function)) {
        line = std::max(line, line_of(instruction));
        instruction.setDebugLoc(llvm::DILocation::get(context_, line, 0, function.getSubprogram()));
      }
    }
    builder.finalize();
    module_->addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
    for (const llvm::Function& function : *module_) {
      const std::string name = function.getName().str();
      const bool is_provided =
          function.isIntrinsic() || name.starts_with("__nv_") || std::ranges::count(kSystemCalls, name) > 0;
      if (function.isDeclaration() && !function.use_empty() && !is_provided) {
        refuse_call(function, "'" + name + "' is called but not defined; link its module in with llvm-link");
      }
    }
  }

  std::vector<LlvmKernel> kernels() const {
    std::vector<LlvmKernel> found;
    for (const llvm::Function& function : *module_) {
      if (function.isDeclaration() || function.getCallingConv() != llvm::CallingConv::PTX_Kernel) continue;
      LlvmKernel& kernel =
          found.emplace_back(LlvmKernel{.symbol = function.getName().str(), .line = line_of(function)});
      for (const llvm::Argument& argument : function.args()) {
        const bool is_pointer = argument.getType()->isPointerTy() && !argument.hasByValAttr();
        kernel.parameters.push_back({argument.getName().str(), is_pointer, dtype_of(*argument.getType())});
      }
    }
    if (found.empty()) {
      throw InputError("kernel", "the module has no kernel; define one with the calling convention ptx_kernel",
                       {file_});
    }
    return found;
  }

  const std::string& file_;
  std::string target_;
  std::vector<Diagnostic> diagnostics_;
  llvm::LLVMContext context_;
  llvm::AsmParserContext places_;
  std::unique_ptr<llvm::Module> module_;
};

}  // namespace

CompiledLlvm compile_llvm_text(const std::string& text, const std::string& file, const BackendOptions& options) {
  const Clock::time_point start = Clock::now();
  return Compiler(text, file).compile(options, start);
}

}  // namespace tilescope::codegen
