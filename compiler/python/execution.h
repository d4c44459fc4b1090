#pragma once

// Runs pure Python on compile-time values. Module-level statements reach this one at a time, through module.h.

#include <map>
#include <set>

#include "compiler/python/evaluator.h"

namespace tilescope::python {

class PythonError;

/// Local names. Scopes belong to the Program, since closures keep them.
struct Scope {
  enum class Kind : uint8_t {
    Statement,  ///< What one module-level statement binds. Has no parent.
    Function,
    Class,
    Comprehension,
    Outside,  ///< An expression from outside the module, with its caller's names.
  };

  Kind kind = Kind::Statement;
  Module* module = nullptr;
  Scope* parent = nullptr;
  size_t statement = 0;                               ///< A Statement's place in its module.
  std::map<std::string, std::optional<Value>> names;  ///< Nullopt once deleted.
  std::map<std::string, bool> is_global;              ///< Names declared `global` (true) or `nonlocal`.
  NameLookup lookup;
};

/// Looks in `scope`, the scopes around it, the module and the builtins.
std::optional<Value> find_in_scope(Scope& scope, const std::string& name);

/// Binds or, with nullopt, deletes.
void bind_in_scope(Scope& scope, const std::string& name, std::optional<Value> value);

[[noreturn]] void fail_undefined(const Scope& scope, const std::string& name, std::vector<std::string> candidates = {});

Value evaluate(const Node& expression, Scope& scope);

/// Nullopt in place of an InputError.
std::optional<Value> try_evaluate(const Node& expression, Scope& scope);

void assign(const Node& target, const Value& value, Scope& scope);

/// How a statement ended.
struct Outcome {
  enum class Flow : uint8_t { Next, Break, Continue, Return };
  Flow flow = Flow::Next;
  Value value;
};

Outcome execute(const Node& statement, Scope& scope);
Outcome execute(const Nodes& body, Scope& scope);

/// Whether `type`, an exception's class or a tuple of them, catches `error`. Null catches all.
bool catches(const Node* type, const PythonError& error, Scope& scope);

/// The index of the handler that catches `error`, if one does.
std::optional<size_t> find_handler(const ast::Try& node, const PythonError& error, Scope& scope);

/// The value of a `def`, decorated, or of a lambda.
Value define_function(const ast::FunctionDef& definition, Scope& scope);

/// Evaluates a call. The arguments of `triton.autotune` and the like are left for whoever needs them.
Value evaluate_call(const ast::Call& node, Scope& scope);

/// This process's variable of that name. Fails with `unknown-value` if a module that has been read may change it.
std::optional<Value> read_environment(const Value& key, const Program& program);

Value define_class(const ast::ClassDef& definition, Scope& scope);
bool is_class(const Value& value);

}  // namespace tilescope::python
