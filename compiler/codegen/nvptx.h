#pragma once

#include <memory>
#include <string>

#include "compiler/codegen/backend.h"

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace tilescope::codegen {

/// LLVM's optimiser and PTX writer, set up for one target.
class Nvptx {
 public:
  explicit Nvptx(const BackendOptions& options);
  ~Nvptx();

  /// Gives an empty module the target's triple and data layout.
  void prepare(llvm::Module& module) const;
  /// Links libdevice if the module calls it, and runs a short list of passes.
  void optimize(llvm::Module& module) const;
  std::string write_ptx(llvm::Module& module) const;

 private:
  const BackendOptions& options_;
  std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace tilescope::codegen
