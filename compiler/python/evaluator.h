#pragma once

// Finds what module-level names would hold after an import, without running anything: only the statements that a
// name depends on are evaluated, and only pure code can be. Errors are located InputErrors; operations.h lists the
// codes.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/python/sources.h"
#include "compiler/python/value.h"

namespace tilescope::python {

class Program;

/// The value of a name, or nullopt to fall back on the next scope.
using NameLookup = std::function<std::optional<Value>(const std::string& name)>;

struct NamedFunction {
  std::string name;  ///< The module-level name, which for `k = triton.jit(f)` is not the function's own.
  Value value;       ///< Holds a Function.

  const Function& function() const { return value.as<Function>(); }
};

/// Owns the modules it loads, so it must outlive their nodes and values.
class Evaluator {
 public:
  explicit Evaluator(SourceProvider& sources);
  ~Evaluator();
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;

  /// Reads and parses a file, once. Fails with `file-not-found` or `syntax`.
  Module& load(const std::string& path);

  /// The functions that the module's own statements define, in source order. Where it cannot be decided which `def`
  /// of a name holds, the last is listed.
  std::vector<NamedFunction> functions(Module& module);

  /// Replaces whatever the source computes for a module-level name, in this module and in those it imports the name
  /// from. Names computed from it follow. Values already handed out do not change.
  void override_global(Module& module, const std::string& name, Value value);

  /// The final value of a module-level name, or nullopt if the module does not bind it.
  std::optional<Value> find_global(Module& module, const std::string& name);

  /// Every name that the module's statements may bind.
  std::vector<std::string> global_names(Module& module);

  /// Evaluates an expression as if it stood at the end of the module, with `names` looked up first.
  Value evaluate(const Node& expression, Module& module, const NameLookup& names = {});

  /// Evaluates an expression that sees only `names` and the builtins. `expression` must outlive the result.
  Value evaluate(const Node& expression, const NameLookup& names);

 private:
  std::unique_ptr<Program> program_;
};

const ast::Module& syntax_of(const Module& module);
const std::string& path_of(const Module& module);
Module& module_of(const Function& function);

/// What a name that is not local means in the body of `function`: its closure, its module's final value, a builtin.
std::optional<Value> find_name(const Function& function, const std::string& name);

/// As `find_name`, but fails with `undefined-name` and suggests the nearest of the globals and `locals`.
Value resolve_name(const Function& function, const ast::Name& name, const std::vector<std::string>& locals = {});

/// Evaluates a default or an annotation of `function`, or an argument of its decorator, as of its definition.
Value evaluate_at_definition(const Function& function, const Node& expression);
Value evaluate_at_definition(const Decorator& decorator, const Node& expression);

/// Whether the parameter is annotated `tl.constexpr` or `ct.Constant`, under any alias or as a string.
bool is_constexpr(const Function& function, const ast::Parameter& parameter);

/// `bind_arguments`, with the defaults evaluated: one value for each parameter.
Values bind_with_defaults(const Function& function, const Arguments& arguments);

/// Makes unknown each name of another module that importing `main` may assign to. Call it once the target is set.
void note_foreign_writes(Module& main);

}  // namespace tilescope::python
