#pragma once

#include <deque>
#include <vector>

#include "tests/emulator/operation.h"

namespace llvm {
class Module;
}

namespace tilescope::emulator {

/// The function that `retarget` adds: void(const uint64_t* parameters), with a word for each parameter.
constexpr const char* kEntryName = "emulator_entry";
/// The function that the module then calls at every site: see Block::execute.
constexpr const char* kExecuteName = "emulator_execute";

struct KernelInterface {
  std::vector<ValueType> parameters;
  int required_threads = 0;          ///< 0 if the kernel does not say.
  std::deque<Operation> operations;  ///< The code holds their addresses.
};

/// Replaces everything in an NVPTX module that needs the device by a call of an Operation, which it adds to
/// `interface`. The host can compile what is left. Throws Error for anything unknown.
void retarget(llvm::Module& module, KernelInterface& interface);

}  // namespace tilescope::emulator
