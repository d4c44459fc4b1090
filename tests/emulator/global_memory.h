#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/tensor.h"

namespace tilescope::emulator {

/// The launch's tensors and scratch memory. The kernel sees made-up addresses, so no access escapes the checks.
class GlobalMemory {
 public:
  explicit GlobalMemory(TensorSet& tensors) : tensors_(tensors) {}

  /// Where the kernel sees the first element.
  static uint64_t address_of(const Tensor& tensor);
  /// The address of new memory that is full of garbage.
  uint64_t add_scratch(size_t bytes);

  /// Throws Error for an access that is out of bounds or misaligned.
  std::byte* at(uint64_t address, size_t size, int alignment);

 private:
  TensorSet& tensors_;
  std::vector<std::vector<std::byte>> scratch_;  ///< Numbered after the tensors' storages.
};

}  // namespace tilescope::emulator
