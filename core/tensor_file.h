#pragma once

#include <string>
#include <vector>

#include "core/tensor.h"

namespace tilescope {

/// One tensor with memory of its own.
struct Array {
  /// Row-major zeros, or column-major ones.
  Array(std::string name, DType dtype, std::vector<int64_t> shape, bool column_major = false);

  const Tensor& tensor() const { return memory.tensors().front(); }

  TensorSet memory;
};

/// Reads a .npy file (versions 1 to 3, either order, either byte order), or the tensor `key` of a .safetensors file.
/// Never loads a pickle. Throws InputError with code `tensor-file`, placed at `named_at`.
Array read_array(const std::string& path, const std::string& key = {}, const SourcePosition& named_at = {});

/// Writes a tensor in its logical shape. bf16 and fp8, which NumPy lacks, are widened to f32. Missing folders are made.
/// Throws InputError with code `file`.
void write_npy(const std::string& path, const TensorSet& tensors, const Tensor& tensor);

}  // namespace tilescope
