#pragma once

#include <set>
#include <string>

#include "compiler/python/ast.h"

namespace tilescope::python {

using Names = std::set<std::string>;

/// What running some code could do, judged from its text alone. Errs on the side of too much.
struct Effects {
  Names bound;      ///< Assigned or deleted in the code's own scope.
  Names declared;   ///< Named by a `global` statement.
  Names mentioned;  ///< Every name read.
  Names changed;    ///< The `x` of `x[i] = ...`, `x.a = ...` and `x.append(...)`.
  Names passed;     ///< Given to a function that may change its argument.
  bool mutates = false;
  bool writes_namespace = false;  ///< Uses `globals()` or `exec`.
  bool uses_jit = false;
};

/// The bodies of `def`s count only with `into_functions`, since defining a function does not run it.
void add_effects(const Node& node, bool into_functions, Effects& effects);

}  // namespace tilescope::python
