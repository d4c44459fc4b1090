#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/binary.h"

namespace tilescope {

struct Report;

struct InstructionCount {
  std::string name;
  int count = 0;

  bool operator==(const InstructionCount&) const = default;
};

/// The instructions that move one width to or from one memory.
struct AccessCount {
  std::string kind;  ///< "global load", "global store", "global to shared", "shared load", "local store", ...
  int bits = 0;      ///< For each thread. 0 for a bulk copy, which has no such width.
  int count = 0;

  bool operator==(const AccessCount&) const = default;
};

/// What one build's code is made of. Instructions are counted as they stand in the listing, not as they run.
struct CodeSummary {
  std::optional<Resources> resources;
  std::string stage;  ///< What was counted: "sass", "ptx", or "" if the build has neither.
  int instructions = 0;
  std::vector<InstructionCount> mix;     ///< By class: "tensor", "float", "integer", "global memory", ... No zeros.
  std::vector<AccessCount> accesses;     ///< By kind, the widest first.
  std::vector<InstructionCount> tensor;  ///< By opcode: "HMMA.16816.F32".

  bool operator==(const CodeSummary&) const = default;
};

/// Counts the instructions of `stage`, which is "sass" or "ptx", if the build has it.
CodeSummary summarize_code(const Report& build, const std::string& stage);

}  // namespace tilescope
