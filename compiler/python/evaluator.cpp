#include "compiler/python/evaluator.h"

#include "compiler/python/module.h"
#include "compiler/python/runtime.h"
#include "compiler/python/type_hints.h"
#include "core/file.h"

namespace tilescope::python {

Evaluator::Evaluator(SourceProvider& sources) : program_(std::make_unique<Program>(sources)) {}

Evaluator::~Evaluator() = default;

Module& Evaluator::load(const std::string& path) {
  if (!program_->sources.is_file(path)) throw InputError("file-not-found", fmt::format("there is no file '{}'", path));
  Module& module = program_->load(path);
  if (program_->main == nullptr) program_->main = &module;
  return module;
}

std::vector<NamedFunction> Evaluator::functions(Module& module) { return module.functions(); }

void Evaluator::override_global(Module& module, const std::string& name, Value value) {
  module.override_name(name, std::move(value));
  for (const auto& entry : program_->modules) entry.second->forget_results();
  program_->spoiled.clear();
}

std::optional<Value> Evaluator::find_global(Module& module, const std::string& name) { return module.find_final(name); }

std::vector<std::string> Evaluator::global_names(Module& module) { return module.names(); }

Value Evaluator::evaluate(const Node& expression, Module& module, const NameLookup& names) {
  const Budget budget(Budget::Share::Outer);
  Scope& scope = module.new_scope(Scope::Kind::Outside, nullptr);
  scope.lookup = names;
  return python::evaluate(expression, scope);
}

Value Evaluator::evaluate(const Node& expression, const NameLookup& names) {
  return evaluate(expression, *program_->empty_module, names);
}

const ast::Module& syntax_of(const Module& module) { return module.syntax(); }

void note_foreign_writes(Module& main) {
  const Budget budget;
  main.note_foreign_writes(0);
}

const std::string& path_of(const Module& module) { return module.path(); }

Module& module_of(const Function& function) { return *function.scope->module; }

std::optional<Value> find_name(const Function& function, const std::string& name) {
  Scope body{.kind = Scope::Kind::Function, .module = &module_of(function), .parent = function.scope};
  return find_in_scope(body, name);
}

Value resolve_name(const Function& function, const ast::Name& name, const std::vector<std::string>& locals) {
  try {
    if (std::optional<Value> value = find_name(function, name.id)) return *value;
    fail_undefined(*function.scope, name.id, locals);
  } catch (InputError& error) {
    Diagnostic& diagnostic = error.diagnostic();
    (diagnostic.position.line == 0 ? diagnostic.position : diagnostic.callers.emplace_back()) = name.position();
    throw;
  }
}

Value evaluate_at_definition(const Function& function, const Node& expression) {
  for (size_t i = 0; i < function.defaults.size(); ++i) {
    if (function.definition->parameters[i]->default_value == &expression && function.defaults[i])
      return *function.defaults[i];
  }
  const Budget budget(Budget::Share::Outer);
  return evaluate(expression, *function.scope);
}

Value evaluate_at_definition(const Decorator& decorator, const Node& expression) {
  const Budget budget(Budget::Share::Outer);
  return evaluate(expression, *decorator.scope);
}

bool is_constexpr(const Function& function, const ast::Parameter& parameter) {
  if (parameter.annotation == nullptr) return false;
  // Triton itself looks for the word in the annotation's text.
  bool has_word = false;
  walk(*parameter.annotation, [&](const Node& node) {
    const std::string text = node.kind == Kind::Constant ? node.as<ast::Constant>().text : dotted_name(node);
    has_word |= text.find("constexpr") != std::string::npos;
    return !has_word;
  });
  if (has_word) return true;
  try {
    const Budget budget;
    const Value hint = evaluate_annotation(function, parameter);
    const auto* alias = hint.get_if<GenericAlias>();
    const bool holds_constants =
        alias != nullptr && alias->is_tuple() && !alias->arguments.empty() && marks_constant(alias->arguments[0]);
    return hint.is_external("triton.language.constexpr") || marks_constant(hint) || holds_constants;
  } catch (const InputError&) {
    return false;
  }
}

Values bind_with_defaults(const Function& function, const Arguments& arguments) {
  Values values;
  for (std::optional<Value>& given : bind_arguments(*function.definition, arguments)) {
    const ast::Parameter& parameter = *function.definition->parameters[values.size()];
    values.push_back(given ? std::move(*given) : evaluate_at_definition(function, *parameter.default_value));
  }
  return values;
}

}  // namespace tilescope::python
