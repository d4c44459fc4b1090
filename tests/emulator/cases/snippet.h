#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/emulator/emulator.h"

namespace tilescope::emulator {

using Words = std::vector<uint32_t>;

/// Runs the body of a kernel in one block, and returns what it left in %out.
///
/// %in and %out are tensors of as many words as shared memory has bytes; `in` gives the first of %in's, and the others
/// hold their index. %scratch has 128 bytes. %t is the thread's number, and %mine.in, %mine.out and %mine point to word
/// %t of the two tensors and of shared memory.
Words run_snippet(const std::string& body, const Words& in = {}, int threads = 64, int shared_bytes = 1024);

/// The message of the Error that the body raises, or "".
std::string fault_of(const std::string& body, int threads = 64, int shared_bytes = 1024);

inline bool is_garbage(uint32_t word) { return word > 0x70000000; }

// Pieces of bodies.

inline const std::string kBarrier = "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)\n";
inline const std::string kWarpBarrier = "call void @llvm.nvvm.bar.warp.sync(i32 -1)\n";

/// Inline PTX with no result. Each operand starts with its type, which gives its constraint.
std::string ptx(const std::string& text, const std::vector<std::string>& operands = {});
inline const std::string kProxyFence = ptx("fence.proxy.async.shared::cta;");
/// The operand that points to a byte of shared memory.
std::string shared_at(int byte);
/// Runs `body` in the threads for which `icmp comparison %t, bound` holds.
std::string only_if(const std::string& comparison, int bound, const std::string& body);
/// The block copies words between two places such as "addrspace(1) %in". `count` is a multiple of the threads.
std::string copy_words(const std::string& from, const std::string& to, int count);

}  // namespace tilescope::emulator
