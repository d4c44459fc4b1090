// A .npy file, or a safetensors file with the tensor "x".

#include <sys/mman.h>
#include <unistd.h>

#include <vector>

#include "core/tensor_file.h"
#include "tests/fuzz/harness.h"

namespace tilescope::fuzz {
namespace {

/// The path of a file in memory, which holds `bytes` until the next call.
std::string file_with(std::string_view bytes) {
  static const int file = memfd_create("tensor", MFD_CLOEXEC);
  check(ftruncate(file, 0) == 0 && pwrite(file, bytes.data(), bytes.size(), 0) == bytes.size(), "no file in memory");
  return "/proc/self/fd/" + std::to_string(file);
}

void read_elements(const Array& array, size_t file_bytes) {
  const Tensor& tensor = array.tensor();
  const int64_t count = tensor.element_count();
  check(count >= 0 && count * byte_size(tensor.spec.dtype) <= file_bytes, "a tensor is larger than its file");
  std::vector<uint64_t> bits(count);
  std::vector<double> values(count);
  array.memory.read_bits(tensor, 0, bits);
  element_values(tensor.spec.dtype, bits, values);
  if (count > 0) check(bits.back() == array.memory.bits(tensor, count - 1), "two ways to read an element disagree");
}

}  // namespace

void try_input(std::string_view input) {
  const std::string path = file_with(input);
  accepts([&] { read_elements(read_array(path, input.starts_with("\x93N") ? "" : "x"), input.size()); });
}

}  // namespace tilescope::fuzz
