#pragma once

#include <functional>
#include <vector>

#include "compiler/ir/kernel.h"

namespace tilescope::interpreter {

/// By value: whether any of `roots` is computed from it, through control flow and the ops that `follows` accepts.
std::vector<bool> backward_slice(const ir::Kernel& kernel, std::vector<ir::Value> roots,
                                 const std::function<bool(const ir::Op&)>& follows);

/// Whether an integer that wrapped makes this op's result wrong too. Bitwise ops and remainders do not: they are how a
/// hash, which wraps on purpose, becomes an index.
bool passes_on_wraps(const ir::Kernel& kernel, const ir::Op& op);

/// By value: whether an address is made of it, through such ops.
std::vector<bool> find_offsets(const ir::Kernel& kernel);

/// By value: whether straight-line code computes it from a product that is among the `offsets`.
std::vector<bool> find_uses_of_products(const ir::Kernel& kernel, const std::vector<bool>& offsets);

/// By value: whether the condition of a `while` or an `if` is computed from it.
std::vector<bool> find_conditions(const ir::Kernel& kernel);

/// By value: whether what a store or an exchange writes is computed from it.
std::vector<bool> find_stored(const ir::Kernel& kernel);

}  // namespace tilescope::interpreter
