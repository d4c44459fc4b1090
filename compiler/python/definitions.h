#pragma once

// Where a name is defined, following imports through the user's own files. Nothing is executed.

#include <string>

#include "compiler/python/ast.h"

namespace tilescope::python {

class Module;

struct Definition {
  SourcePosition place;       ///< Line 0 for a whole module, and no file if there is none.
  std::string why_undefined;  ///< A sentence, if there is none.
};

/// Of the name, attribute, keyword argument or imported module at `point`, or just before it. A variable that is
/// assigned more than once leads to the last assignment before the point. Throws InputError for an import that cannot
/// be read.
Definition definition_at(Module& module, Point point);

/// Of a module-level name, or else of a function of that name at any depth. With a `parameter`, of that parameter of
/// it.
Definition definition_named(Module& module, const std::string& name, const std::string& parameter = {});

}  // namespace tilescope::python
