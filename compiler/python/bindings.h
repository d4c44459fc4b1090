#pragma once

// Which statements give a name its value, judged from the text alone.

#include <string>
#include <vector>

#include "compiler/python/ast.h"

namespace tilescope::python {

struct Binding {
  const Node* node = nullptr;   ///< A Name, Parameter, FunctionDef, ClassDef, Alias, ExceptHandler or Pattern.
  const Node* value = nullptr;  ///< What a plain assignment gives the Name, or the Import that holds the Alias.
  Point from;                   ///< Where it takes effect.
  bool in_handler = false;      ///< Under `except`, so it is only a fallback.

  /// Of the name itself.
  SourcePosition position() const;
};

bool is_before(Point first, Point second);

/// The bindings of `name` in a module, class, function or comprehension, in order. `import *` counts for every name,
/// and `+=` for none. Those in the other branch of an `if` round `use` are left out.
std::vector<Binding> bindings_in(const Node& scope, const std::string& name, Point use = {});

/// Whether the function's own statements declare `name` as `kind`: Global or Nonlocal.
bool declares(const Node& function, Kind kind, const std::string& name);

}  // namespace tilescope::python
