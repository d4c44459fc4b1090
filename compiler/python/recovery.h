#pragma once

// Reading a file that has syntax errors. Each statement with one is left out, and whatever it might have defined or
// changed fails with that error when it is looked up.

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/python/parser.h"

namespace tilescope::python {

class Module;

/// A function, or a statement at the top level, that does not parse.
struct Damage {
  Diagnostic error;
  std::set<std::string> bound;      ///< The names that it seems to bind. "*" stands for any.
  std::set<std::string> mentioned;  ///< The names whose values it may change in place.
};

struct Recovered {
  SyntaxTree tree;  ///< A damaged function is there with its name and an empty body, so that it can still be listed.
  std::vector<Damage> damage;
};

/// Like `parse_module`, but throws its first syntax error only if more than 16 statements have one.
Recovered parse_with_recovery(std::string_view text, const std::string& file);

/// Throws the syntax error of a statement of `module` that seems to bind `name`; of any statement, if that is "".
void require_intact(const Module& module, const std::string& name);

/// The syntax errors of `module`, as warnings.
std::vector<Diagnostic> syntax_warnings(const Module& module);

}  // namespace tilescope::python
