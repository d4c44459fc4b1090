#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "tests/emulator/retarget.h"

namespace llvm::orc {
class LLJIT;
}

namespace tilescope::emulator {

/// A kernel compiled for the host.
class HostKernel {
 public:
  /// Takes the text of an NVPTX module. Throws Error if it is invalid or uses something unknown.
  explicit HostKernel(const std::string& llvm_text);
  ~HostKernel();

  const KernelInterface& interface() const { return interface_; }

  /// To be called on a fiber of a running Block.
  void run_thread(const uint64_t* parameters) const { entry_(parameters); }

 private:
  KernelInterface interface_;
  std::unique_ptr<llvm::orc::LLJIT> jit_;
  void (*entry_)(const uint64_t*) = nullptr;
};

}  // namespace tilescope::emulator
