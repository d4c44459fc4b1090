#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/ir/kernel.h"
#include "core/binary.h"
#include "core/launch.h"
#include "core/listing.h"
#include "core/target.h"

namespace tilescope::codegen {

enum class Stage { Layout, Llvm, Ptx };

struct DeviceCode;

struct BackendOptions {
  Target target;
  CompileOptions compile;
  int ptx_version = 90;  ///< The newest PTX ISA that the ptxas in use reads: 90 for 9.0.
  /// Gives the path of libdevice.10.bc, or throws MachineError. Called only for a kernel that needs it.
  std::function<std::string()> find_libdevice;
  Stage last_stage = Stage::Ptx;  ///< Later ones are left empty.
  bool record_passes = false;
  /// Called as soon as each stage before PTX is in the code. It may take the listing, or throw to stop there.
  std::function<void(Stage, DeviceCode&)> finished = [](Stage, DeviceCode&) {};
};

/// A module, with its debug locations, after one of LLVM's passes. The first of a series is named "input".
struct LlvmPass {
  std::string name;
  std::string module;
};

struct DeviceCode {
  Listing layout;    ///< The tile IR after all passes, with its layouts and shared memory.
  std::string llvm;  ///< The optimised module that the PTX is made from, with !dbg locations.
  std::string ptx;   ///< With .loc directives.
  std::string entry;
  int threads = 0;
  int shared_bytes = 0;  ///< All of it is dynamic.
  /// Global memory that each block needs. Unless it is 0, the kernel takes its address as one more parameter.
  int64_t scratch_bytes = 0;
  bool uses_libdevice = false;
  std::vector<Diagnostic> warnings;
  std::vector<PassOutput> passes;
  std::vector<LlvmPass> llvm_passes;
  double layout_ms = 0;
  double llvm_ms = 0;
  double ptx_ms = 0;
};

/// Tile IR to PTX. Throws InputError for what the target cannot do, such as holding that much shared memory.
DeviceCode compile_to_ptx(const ir::Kernel& kernel, const BackendOptions& options);

/// The parameters of `code`, from those of the tile IR or of an earlier build of it.
Abi abi_of(const DeviceCode& code, Abi abi);

}  // namespace tilescope::codegen
