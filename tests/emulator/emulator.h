#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "core/binary.h"
#include "core/tensor.h"

/// Runs the LLVM IR that the code generator emits for NVPTX on the host, so that it can be tested without a GPU.
/// The device operations follow the PTX ISA and share no code with the generator. What a GPU might forgive by luck is
/// an error here, or gives garbage: see docs/emulator.md.
namespace tilescope::emulator {

/// The code broke a rule of the GPU, or uses something that the emulator does not know.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Kernel {
  std::string llvm;  ///< The text of a module with one ptx_kernel function.
  int threads = 32;
  int shared_bytes = 0;
  /// A block whose threads together go round loops more often than this counts as endless.
  int64_t iteration_limit = 200'000'000;
};

/// Runs the blocks of `grid` one after another, changing `tensors` in place. Throws Error at the first fault.
void run(const Kernel& kernel, const Abi& abi, const std::array<int64_t, 3>& grid, TensorSet& tensors);

}  // namespace tilescope::emulator
