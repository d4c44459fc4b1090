#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/emulator/emulator.h"

namespace tilescope::emulator {

using Words = std::vector<uint32_t>;

/// Runs the body of a kernel in one block with 1024 bytes of shared memory, and returns what it left in %out.
///
/// %in and %out are tensors of 1024 words; `in` gives the first of %in's, and the others hold their index. %t is the
/// thread's number, and %mine.in, %mine.out and %mine point to word %t of the two tensors and of shared memory.
inline Words run_snippet(const std::string& body, const Words& in = {}, int threads = 64) {
  constexpr int kWords = 1024;
  const std::string text = R"(
    target triple = "nvptx64-nvidia-cuda"
    @shared = external addrspace(3) global [0 x i8], align 16
    define ptx_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
    entry:
      %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
      %mine.in = getelementptr i32, ptr addrspace(1) %in, i32 %t
      %mine.out = getelementptr i32, ptr addrspace(1) %out, i32 %t
      %mine = getelementptr i32, ptr addrspace(3) @shared, i32 %t
    )" + body + "\nret void }";
  const TensorSpec spec{.dtype = DType::U32, .shape = {kWords}, .strides = {1}};
  TensorSet tensors({{"in", spec}, {"out", spec}});
  for (int i = 0; i < kWords; ++i) tensors.set_bits(tensors.at("in"), i, i < in.size() ? in[i] : i);
  const Abi abi{{"in", DType::U32, true, "in"}, {"out", DType::U32, true, "out"}};
  run({text, threads, 1024, 100'000}, abi, {1, 1, 1}, tensors);
  Words out;
  for (int i = 0; i < kWords; ++i) out.push_back(tensors.bits(tensors.at("out"), i));
  return out;
}

}  // namespace tilescope::emulator
