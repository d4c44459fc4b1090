#pragma once

#include "compiler/layout/layout.h"
#include "compiler/passes/dataflow.h"

namespace tilescope::passes {

/// One copy of an op: the layout of its results, and of each operand.
struct Instance {
  layout::Layout result;
  std::vector<layout::Layout> operands;
};

/// The layouts in which everything is computed and used.
///
/// Loads, dots and reductions anchor layouts, which spread forward through the elementwise ops on their results.
/// Each use then demands a layout of its operand, and demands spread backward: an op with no anchor behind it is
/// repeated for each, a small load or a loop-carried value adopts the first, and an anchored value is converted.
struct LayoutPlan {
  /// For every op but for, while, if and yield. An op that is repeated has several; an unused one may have none.
  std::unordered_map<const ir::Op*, std::vector<Instance>> instances;
  /// For block arguments and the results of for, while and if.
  ValueTable<layout::Layout> carried;
  /// The layouts in which each value is used.
  ValueTable<std::vector<layout::Layout>> demands;
};

LayoutPlan plan_layouts(ir::Kernel& kernel, int warps);

}  // namespace tilescope::passes
