// Finding a module's names among its steps.

#include "compiler/python/module.h"

#include <algorithm>

#include "compiler/python/cycles.h"
#include "compiler/python/runtime.h"
#include "core/file.h"

namespace tilescope::python {
namespace {

/// Whether two branches give a name the same meaning. Triton's releases keep one function in different modules.
bool agree(const Value& a, const Value& b) {
  if (a.is<External>() && b.is<External>()) {
    const std::string& x = a.as<External>().name;
    const std::string& y = b.as<External>().name;
    const auto last_part = [](const std::string& name) { return name.substr(name.rfind('.')); };
    return x == y || (x.starts_with("triton.") && y.starts_with("triton.") && last_part(x) == last_part(y));
  }
  return identity_of(a) == identity_of(b) && type_name(a) == type_name(b) &&
         (identity_of(a) != nullptr || repr(a) == repr(b));
}

bool is_other_vendors(const Value& value) {
  const std::string name = value.is<External>() ? value.as<External>().name : "";
  return name.starts_with("triton.language.extra.") && !name.starts_with("triton.language.extra.cuda") &&
         !name.starts_with("triton.language.extra.libdevice");
}

/// Names the global whose value would make the failed evaluation needless.
void add_cure(Diagnostic& diagnostic, const std::string& name) {
  if (diagnostic.code != "unknown-value" && diagnostic.code != "unsupported" && diagnostic.code != "limit") return;
  if (diagnostic.message.ends_with(kUnknownCure))
    diagnostic.message.resize(diagnostic.message.size() - kUnknownCure.size());
  diagnostic.message += fmt::format(
      "; '{0}' depends on it, so give a value with --set {0}=... or under [globals], or record it with "
      "`tilescope capture`",
      name);
}

}  // namespace

Program::Program(SourceProvider& provider)
    : sources(provider), empty_module(std::make_unique<Module>(*this, parse_module("", ""))) {
  note_program_began();
}

Program::~Program() { note_program_ended(); }

Module& Program::load(const std::string& path) {
  const std::string key = normal_path(path);
  if (const auto known = modules.find(key); known != modules.end()) return *known->second;
  const std::string* text = sources.read(key);
  Recovered parsed = parse_with_recovery(text == nullptr ? std::string_view() : *text, key);
  auto module = std::make_unique<Module>(*this, std::move(parsed.tree), std::move(parsed.damage));
  return *(modules[key] = std::move(module));
}

Module::Module(Program& program, SyntaxTree tree, std::vector<Damage> damage)
    : program_(program), path_(*tree.file), tree_(std::move(tree)), damage_(std::move(damage)) {
  plan(syntax().body);
}

Module::Module(Module& enclosing, const Nodes& body, const ast::FunctionDef* function)
    : program_(enclosing.program_), path_(enclosing.path_), enclosing_(&enclosing), function_(function) {
  plan(body);
}

bool Module::is_package() const { return path_.ends_with("/__init__.py"); }

std::string Module::name() const {
  const std::string file = file_name_of(is_package() ? folder_of(path_) : path_);
  return file.substr(0, file.rfind('.'));
}

std::vector<std::string> Module::names() const {
  std::vector<std::string> list = enclosing_ != nullptr ? enclosing_->names() : std::vector<std::string>();
  for (size_t i = 0; function_ != nullptr && i < function_->parameters.size(); ++i) {
    list.push_back(function_->parameters[i]->name);
  }
  for (const Damage& damage : damage_) list.insert(list.end(), damage.bound.begin(), damage.bound.end());
  for (const auto& entry : binders_) {
    if (entry.first != "*") list.push_back(entry.first);
  }
  return list;
}

const ast::Parameter* Module::find_parameter(const std::string& name) const {
  if (function_ == nullptr) return nullptr;
  const auto found = std::ranges::find(function_->parameters, name, &ast::Parameter::name);
  return found == function_->parameters.end() ? nullptr : *found;
}

Scope& Module::new_scope(Scope::Kind kind, Scope* parent) {
  return program_.scopes.emplace_back(Scope{.kind = kind, .module = this, .parent = parent});
}

std::optional<Value> Module::find_final(const std::string& name) {
  const Budget budget(Budget::Share::Outer);
  try {
    require_unchanged_elsewhere(name);
    return find_before(steps_.size(), name);
  } catch (const InputError& error) {
    if (program_.running_steps > 0) throw;
    Diagnostic diagnostic = error.diagnostic();
    add_cure(diagnostic, name);
    throw InputError(std::move(diagnostic));
  }
}

std::optional<Value> Module::find_during(const Scope& scope, const std::string& name) {
  const auto own = scope.names.find(name);
  if (own == scope.names.end() || find_override(name)) return find_before(scope.statement, name);
  return own->second;
}

std::optional<Value> Module::find_now(const std::string& name) {
  return running_.empty() ? find_final(name) : find_during(*steps_[running_.back()].scope, name);
}

std::optional<Value> Module::find_attribute(const std::string& name) {
  if (std::optional<Value> value = find_final(name)) return value;
  if (Module* submodule = find_submodule(*this, name)) return *submodule;
  const std::optional<Value> hook = name.starts_with("__") ? std::nullopt : find_final("__getattr__");
  try {
    return hook ? std::optional(call(*hook, {{name}})) : std::nullopt;
  } catch (const PythonError& error) {
    if (error.type() != "AttributeError") throw;
    return std::nullopt;
  }
}

void Module::bind_now(const std::string& name, std::optional<Value> value) {
  if (running_.empty() || !steps_[running_.back()].effects.bound.contains(name)) {
    fail_unsupported(fmt::format("assigning to the global '{}' from here", name));
  }
  steps_[running_.back()].scope->names[name] = std::move(value);
}

void Module::override_name(const std::string& name, Value value) {
  if (enclosing_ != nullptr && !binders_.contains(name) && find_parameter(name) == nullptr) {
    return enclosing_->override_name(name, std::move(value));
  }
  overrides_[name] = value;
  const auto found = binders_.find(name);
  const auto is_import = [&](size_t index) { return steps_[index].alias != nullptr; };
  if (found == binders_.end() ? enclosing_ == nullptr : std::ranges::all_of(found->second, is_import)) {
    program_.overrides[name] = std::move(value);
  }
}

std::optional<Value> Module::find_override(const std::string& name) const {
  if (const auto own = overrides_.find(name); own != overrides_.end()) return own->second;
  const auto shared = program_.overrides.find(name);
  return shared != program_.overrides.end() && binders_.contains(name) ? std::optional(shared->second) : std::nullopt;
}

std::optional<Value> Module::find_before(size_t end, const std::string& name) {
  if (std::optional<Value> value = find_override(name)) return value;
  require_intact(*this, name);
  const std::optional<Value> value = find_binding(end, name);
  const bool can_change = value && identity_of(*value) != nullptr && !value->is<Function>() && !value->is<Module>();
  for (const Damage& damage : damage_) {
    if (can_change && damage.mentioned.contains(name)) throw InputError(damage.error);
  }
  return value ? checked(*value, end) : find_implicit(end, name);
}

/// Where branches cannot be decided, a name is still known if all that bind it agree: without one, it has no value.
std::optional<Value> Module::find_binding(size_t end, const std::string& name) {
  std::vector<size_t> candidates;
  for (const std::string& key : {name, std::string("*")}) {
    if (const auto found = binders_.find(key); found != binders_.end()) {
      candidates.insert(candidates.end(), found->second.begin(), std::ranges::lower_bound(found->second, end));
    }
  }
  std::ranges::sort(candidates, std::greater());
  std::optional<Value> result;
  std::exception_ptr doubt;
  for (const size_t index : candidates) {
    const Reach reached = reach(index);
    // A step in doubt is not run if that could change something.
    if (reached.possible && reached.doubt && steps_[index].effects.mutates) std::rethrow_exception(reached.doubt);
    const auto binding = reached.possible ? binding_of(index, name) : std::nullopt;
    if (!binding) continue;
    if (doubt && !(result && *binding && agree(*result, **binding))) std::rethrow_exception(doubt);
    if (!doubt || is_other_vendors(*result)) result = *binding;
    require_static_namespace(index, end);
    if (!reached.doubt) return result;
    doubt = reached.doubt;
  }
  const bool has_fallback = doubt && (find_builtin(name) || find_parameter(name) != nullptr ||
                                      (enclosing_ != nullptr && enclosing_->binders_.contains(name)));
  if (has_fallback) std::rethrow_exception(doubt);
  return result;
}

/// Nullopt if the step leaves the name alone, and an empty value if it deletes it.
std::optional<std::optional<Value>> Module::binding_of(size_t index, const std::string& name) {
  if (const ast::Alias* alias = steps_[index].alias; alias != nullptr && alias->name == "*") {
    Module* source = located(*alias, [&] { return source_of(steps_[index].node->as<ast::Import>(), *this); });
    if (source == nullptr || !searching_.insert(name).second) return std::nullopt;
    const std::shared_ptr<void> done(nullptr, [&](void* /*unused*/) { searching_.erase(name); });
    const Recursion recursion;
    std::optional<Value> value = find_exported(*source, name);
    return value ? std::optional<std::optional<Value>>(std::move(value)) : std::nullopt;
  }
  // A step that is still running was reached through a cycle of imports, and has bound nothing yet.
  const Step& step = run(index);
  if (step.failure) {
    try {
      std::rethrow_exception(step.failure);
    } catch (const InputError& error) {
      // A copy, and of a kind that no `except` catches: in Python the import would have stopped there.
      throw InputError(error.diagnostic());
    }
  }
  const auto found = step.scope->names.find(name);
  if (found == step.scope->names.end()) return std::nullopt;
  return found->second;
}

void Module::require_static_namespace(size_t binder, size_t end) const {
  const Step& step = steps_[binder];
  if (step.alias != nullptr || step.node->kind == Kind::FunctionDef) return;
  const auto writer = std::ranges::upper_bound(namespace_writers_, binder);
  if (writer == namespace_writers_.end() || *writer >= end) return;
  located(*steps_[*writer].node, [] { fail_unknown("what this statement does to the module's names"); });
}

/// Names that no statement spells out.
std::optional<Value> Module::find_implicit(size_t end, const std::string& name) {
  if (const ast::Parameter* parameter = find_parameter(name)) {
    located(*parameter, [&] { fail_unknown(fmt::format("what {} is called with as '{}'", function_->name, name)); });
  }
  if (enclosing_ != nullptr) {
    const std::optional<Value> value = enclosing_->find_before(enclosing_->steps_.size(), name);
    return value ? std::optional(checked(*value, end)) : std::nullopt;
  }
  if (name == "__name__") return this->name();
  if (name == "__file__") return path_;
  const auto stars = binders_.find("*");
  if (stars == binders_.end() || name.starts_with('_')) return std::nullopt;
  std::optional<Value> guess;
  for (const size_t index : stars->second) {
    const auto& statement = steps_[index].node->as<ast::Import>();
    if (index >= end || source_of(statement, *this) != nullptr) continue;
    Value value = external(statement.module + "." + name);
    const bool is_certain = !value.is<External>() || is_pure_function(value.as<External>().name);
    if (is_certain) return value;
    // What else a library exports is unknown, so a name that means nothing otherwise is taken to be its.
    const bool keeps_guess = guess && guess->as<External>().name.starts_with("triton.");
    if (!find_builtin(name) && !keeps_guess) guess = std::move(value);
  }
  return guess;
}

std::vector<NamedFunction> Module::functions() {
  const Budget budget;
  std::vector<NamedFunction> list;
  std::set<std::string> listed;
  for (size_t i = 0; i < steps_.size(); ++i) {
    const Step& step = steps_[i];
    const auto* assignment = step.node->get_if<ast::Assign>();
    const bool may_make_kernel =
        assignment != nullptr && assignment->value->kind == Kind::Call && step.effects.uses_jit;
    if ((step.node->kind != Kind::FunctionDef && !may_make_kernel) || !reach(i).possible) continue;
    if (run(i).failure) continue;
    for (const auto& [name, value] : step.scope->names) {
      if (!value || !value->is<Function>()) continue;
      // A kernel's name is often reused for the function that launches it, once something else holds the kernel.
      const auto earlier =
          listed.insert(name).second ? list.end() : std::ranges::find(list, name, &NamedFunction::name);
      if (earlier != list.end() && earlier->function().is_jit() && !value->as<Function>().is_jit()) continue;
      if (earlier != list.end()) list.erase(earlier);
      list.push_back({name, *value});
    }
  }
  return list;
}

}  // namespace tilescope::python
