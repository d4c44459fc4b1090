#pragma once

// Modules that are no file of their own.

#include <string_view>
#include <vector>

#include "compiler/python/value.h"

namespace tilescope::python {

/// The module whose source is a string literal of `outer`. Its nodes have their places in the outer file.
Module& load_string_module(Module& outer, const ast::Constant& source);

/// The bodies of functions, classes and `if __name__ == "__main__"` that define kernels, outermost first. Each is read
/// as a module that also sees the names around it. A function's parameters are unknown unless they are overridden.
std::vector<Module*> load_kernel_scopes(Module& outer);

/// Our own version of a library's module whose functions kernels call, or null. Its nodes have no place (line 0), so
/// what they do is put down to their caller.
Module* find_stand_in(Module& importer, std::string_view dotted);

bool is_stand_in(const Module& module);

}  // namespace tilescope::python
