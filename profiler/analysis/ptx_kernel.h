#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/diff/instruction_class.h"
#include "core/listing.h"

// The body of one PTX kernel, with its names turned into numbers. It points into the listing that it was read from.

namespace tilescope::profiler {

/// A register, special register or symbol, plus a constant; or the constant alone.
struct PtxTerm {
  int name = -1;  ///< In PtxKernel::names.
  uint64_t constant = 0;
  bool negated = false;  ///< "!%p1".
};

struct PtxOperand {
  std::vector<PtxTerm> terms;  ///< Several for "{a, b}" and "a|p"; never none.
  bool is_address = false;
};

struct PtxInstruction {
  diff::Opcode opcode;
  int line = 0;  ///< Of the listing, from 1.
  PtxTerm guard{.constant = 1};
  std::vector<PtxOperand> operands;
  int target = -1;  ///< Of a branch: an instruction, or the kernel's end.

  /// The names that it writes.
  std::span<const PtxTerm> results() const;
};

struct PtxKernel {
  std::vector<PtxInstruction> instructions;
  std::vector<std::string_view> names;
  std::vector<int> parameters;  ///< Their names, in order.
  std::vector<int> shared_variables;
};

/// With no instructions if the listing has no such entry.
PtxKernel read_ptx_kernel(const Listing& ptx, std::string_view entry);

}  // namespace tilescope::profiler
