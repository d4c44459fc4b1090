#pragma once

// Finding a kernel's for loops, and adding to what they carry.

#include "compiler/ir/builder.h"
#include "compiler/passes/dataflow.h"

namespace tilescope::passes {

/// Which of a for's carried values its block argument is; the number of those for any other value.
size_t carried_index(const ir::Op& loop, ir::Value argument);
/// Adds a carried value to a for and gives its block argument. It stays as it is until `set_next`.
ir::Value add_carried(ir::Kernel& kernel, ir::Op& loop, ir::Value initial, std::string name);
void set_next(ir::Op& loop, ir::Value argument, ir::Value next);
/// The result of a for that stands for its block argument.
ir::Value final_value(const ir::Op& loop, ir::Value argument);

/// A for, and the block that holds it.
struct LoopSite {
  ir::Block* block;
  OpIterator loop;

  ir::Builder before(ir::Kernel& kernel) const { return {kernel, *block, loop, loop->loc}; }
  ir::Builder after(ir::Kernel& kernel) const { return {kernel, *block, std::next(loop), loop->loc}; }
};

bool is_innermost_for(const ir::Op& op);
std::vector<LoopSite> innermost_loops(ir::Kernel& kernel);

}  // namespace tilescope::passes
