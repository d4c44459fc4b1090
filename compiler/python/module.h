#pragma once

// A module is a flat list of steps: its statements, with `if`, `try` and `with` opened up into guarded steps. To find
// a name, the steps that may bind it are tried from the last one back, and each is run at most once, on demand.
//
// Running out of order is sound only for values that cannot change. So once a lookup meets one that can, all the
// earlier steps are run in order, and whatever a step that could not be run might have changed is marked as spoiled.

#include <deque>
#include <exception>

#include "compiler/python/effects.h"
#include "compiler/python/execution.h"
#include "compiler/python/parser.h"
#include "compiler/python/recovery.h"

namespace tilescope::python {

/// All that an Evaluator has loaded.
class Program {
 public:
  explicit Program(SourceProvider& provider);
  ~Program();

  /// A file, or a package's folder.
  Module& load(const std::string& path);

  struct Spoiled {
    Value value;  ///< Keeps its address from being reused.
    Diagnostic cause;
  };

  SourceProvider& sources;
  Module* main = nullptr;
  int sm = 0;  ///< The target, if it is known.
  std::map<std::string, std::unique_ptr<Module>> modules;
  std::unique_ptr<Module> empty_module;
  std::map<std::string, Value> overrides;  ///< For every module that binds the name.
  std::map<const void*, Spoiled> spoiled;
  std::deque<Scope> scopes;
  int running_steps = 0;
  /// Inside a `try`, where using a name of Triton's is a way to ask whether this release has it.
  bool is_trying = false;
  bool is_reading_path = false;  ///< What is put on `sys.path` may itself need an import.
};

class Module {
 public:
  Module(Program& program, SyntaxTree tree, std::vector<Damage> damage = {});
  /// Statements of `enclosing` that no import runs, such as the body of `function` (which may be null).
  Module(Module& enclosing, const Nodes& body, const ast::FunctionDef* function);

  Program& program() const { return program_; }
  const std::string& path() const { return path_; }
  const ast::Module& syntax() const {
    return enclosing_ != nullptr ? enclosing_->syntax() : tree_.root->as<ast::Module>();
  }
  const std::vector<Damage>& damage() const { return damage_; }
  std::string name() const;
  bool is_package() const;
  std::vector<std::string> names() const;
  std::vector<NamedFunction> functions();

  Scope& new_scope(Scope::Kind kind, Scope* parent);

  /// After the import, as the statement that owns `scope` sees it, and as a function called now would see it.
  std::optional<Value> find_final(const std::string& name);
  std::optional<Value> find_during(const Scope& scope, const std::string& name);
  std::optional<Value> find_now(const std::string& name);

  /// A global, a submodule, or what the module's `__getattr__` gives.
  std::optional<Value> find_attribute(const std::string& name);

  /// Assigns to a name declared `global`.
  void bind_now(const std::string& name, std::optional<Value> value);

  /// Fails if a step before the running one may have assigned to an attribute of `other`.
  void require_unchanged(Module& other);

  /// Makes unknown each name of another module that importing this one may assign to.
  /// `depth` counts the imports that lead from the main module to this one.
  void note_foreign_writes(int depth);

  /// Fails with `unknown-value` if importing this module may fail, as far as it and its nearest imports show.
  void require_importable(int depth = 1);

  /// What this module and the main one have so far put on `sys.path`, before or after the script's folder, where known.
  std::vector<std::string> added_folders(bool in_front);

  void override_name(const std::string& name, Value value);
  void forget_results();

 private:
  /// A step runs only if the step at `index` chose the branch `wanted`.
  struct Guard {
    size_t index = 0;
    size_t wanted = 0;
  };

  struct Step {
    enum class State : uint8_t { Waiting, Running, Done };

    const Node* node = nullptr;         ///< For an If, only its test. A Try comes after the steps of its body.
    const ast::Alias* alias = nullptr;  ///< An import has a step for each name.
    std::optional<Guard> guard;
    std::optional<size_t> attempt;  ///< The innermost Try, or With that suppresses errors, in whose body it lies.
    size_t first_tried = 0;         ///< For such a step, the first of its body.
    Effects effects;                ///< With those of the module's functions that it may call.

    State state = State::Waiting;
    Scope* scope = nullptr;
    size_t chosen = 0;             ///< 0 for the body of an If or the `else` of a Try; then the other branches.
    size_t stopped_at = SIZE_MAX;  ///< For a Try, the step that failed, or may have.
    std::exception_ptr failure;
  };

  /// Whether a step runs. If that is unknown, `doubt` says why.
  struct Reach {
    bool possible = true;
    std::exception_ptr doubt;
  };

  /// One of the user's modules, or a name in it.
  struct Imported {
    Module* module = nullptr;
    std::string name;
  };

  // In foreign_writes.cpp
  std::optional<Imported> own_import(size_t index);
  Names globals_assigned_by(const std::string& function) const;
  void note_writes_through(const std::string& name, const Imported& imported, const Step& step, bool is_main);
  void require_unchanged_elsewhere(const std::string& name) const;

  // Planning, in module_steps.cpp
  void add_steps(const Nodes& body, std::optional<Guard> guard);
  size_t add_step(const Node& node, const Node* evaluated, std::optional<Guard> guard);
  size_t add_attempt(const Node& node, const Nodes& body, std::optional<Guard> guard);
  void add_called_effects();
  void plan(const Nodes& body);

  // Running, in module_steps.cpp
  Reach reach(size_t index);
  const Step& run(size_t index);
  void perform(size_t index);
  bool suppresses_errors(const ast::With& context) const;
  std::optional<size_t> branch_after(const PythonError& error, const Step& attempt);
  void try_body(size_t index);
  void catch_up(size_t end);
  void spoil(size_t index);
  Value checked(const Value& value, size_t end);

  // Lookup, in module.cpp
  std::optional<Value> find_override(const std::string& name) const;
  std::optional<Value> find_before(size_t end, const std::string& name);
  std::optional<Value> find_binding(size_t end, const std::string& name);
  std::optional<std::optional<Value>> binding_of(size_t index, const std::string& name);
  std::optional<Value> find_implicit(size_t end, const std::string& name);
  const ast::Parameter* find_parameter(const std::string& name) const;
  void require_static_namespace(size_t binder, size_t end) const;

  Program& program_;
  std::string path_;
  SyntaxTree tree_;
  std::vector<Damage> damage_;
  Module* enclosing_ = nullptr;
  const ast::FunctionDef* function_ = nullptr;
  std::vector<Step> steps_;
  std::map<std::string, std::vector<size_t>> binders_;  ///< The steps that may bind a name. "*" lists star imports.
  std::vector<size_t> namespace_writers_;
  std::vector<size_t> path_writers_;  ///< The steps that call `sys.path.insert` or `sys.path.append`.
  std::map<std::string, Value> overrides_;
  std::vector<size_t> running_;
  Names searching_;  ///< Names being sought through star imports, which may form a cycle.
  size_t caught_up_ = 0;
  std::map<std::string, SourcePosition> changed_elsewhere_;
  int noted_at_depth_ = INT32_MAX;
};

// Imports, in imports.cpp

void execute_import(const ast::Import& statement, const ast::Alias& alias, Scope& scope);

/// The user's module that a `from` statement names, or null for a library.
Module* source_of(const ast::Import& statement, Module& importer);

/// The user's module of that absolute name, or null.
Module* module_named(const std::string& dotted, Module& importer);

Module* find_submodule(Module& package, const std::string& name);

/// What `from module import *` gives for `name`.
std::optional<Value> find_exported(Module& module, const std::string& name);

/// Whether `real` imports Triton or cuTile itself under a name to which `other` gives a placeholder. No kernel could
/// run after `other`, so whatever chooses between the two need not be understood.
bool replaces_language(const Nodes& real, const Nodes& other);

/// Fails with `unknown-value` if `body` imports something that may or may not be installed.
void require_certain_imports(const Nodes& body, Module& importer);
void require_certain_import(const ast::Import& statement, const ast::Alias& alias, Module& importer);

}  // namespace tilescope::python
