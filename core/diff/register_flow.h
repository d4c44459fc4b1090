#pragma once

#include <vector>

#include "core/diff/code_graph.h"

// For PTX and SASS, where a register is written many times: which writes reach each read.

namespace tilescope::diff {

enum class Control {
  Next,
  Jump,  ///< To one of its targets; with none, to any label.
  Call,
  Return,
  Exit,
};

struct RegisterRead {
  int operand = 0;
  int name = 0;  ///< The register, numbered from 0.
  /// Set if the operand is no more than what this result's register held before, which a false guard leaves there.
  int kept_by = kNone;
};

struct RegisterWrite {
  int result = 0;
  int name = 0;
};

/// One instruction or label. It reads before it writes.
struct Step {
  int node = 0;
  bool is_label = false;
  std::vector<RegisterRead> reads;
  std::vector<RegisterWrite> writes;
  int guard = kNone;  ///< The operand that is its predicate.
  bool guard_negated = false;
  Control control = Control::Next;
  bool conditional = false;  ///< It may go on to the next step instead.
  std::vector<int> targets;  ///< Operands, already linked to the labels or instructions that they name.
};

/// Gives each read its value. What a false guard leaves in a register counts as garbage if nothing can see it.
void link_registers(CodeGraph& graph, const std::vector<Step>& steps);

}  // namespace tilescope::diff
