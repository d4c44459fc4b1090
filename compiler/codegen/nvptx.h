#pragma once

#include <memory>
#include <span>
#include <string>

#include "compiler/codegen/backend.h"

namespace llvm {
class Function;
class Module;
class TargetMachine;
}  // namespace llvm

namespace tilescope::codegen {

/// LLVM's optimiser and PTX writer, set up for one target.
class Nvptx {
 public:
  /// With a `record`, the module is added to it after each pass that changes it.
  explicit Nvptx(const BackendOptions& options, std::vector<LlvmPass>* record = nullptr);
  ~Nvptx();

  /// Gives an empty module the target's triple and data layout.
  void prepare(llvm::Module& module) const;
  /// Links libdevice if the module calls it, and runs a short list of passes. Returns whether it linked it.
  bool optimize(llvm::Module& module) const;
  /// Links and inlines what the module calls of libdevice. Returns a function that libdevice lacks, or null.
  const llvm::Function* add_libdevice(llvm::Module& module) const;
  std::string write_ptx(llvm::Module& module) const;
  /// Records what the PTX writer's own passes do before it selects instructions. They work on a copy.
  void record_code_generator(const llvm::Module& module) const;

 private:
  void run_passes(llvm::Module& module, std::span<const char* const> passes) const;

  const BackendOptions& options_;
  std::vector<LlvmPass>* record_;
  std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace tilescope::codegen
