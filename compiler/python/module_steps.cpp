// Splitting a module into steps, and running them.

#include <algorithm>

#include "compiler/python/module.h"
#include "compiler/python/runtime.h"

namespace tilescope::python {
namespace {

/// Whether calls of a function can pass something on to each other, through its closure or a default.
bool may_keep_state(const Value& value) {
  const auto* function = value.get_if<Function>();
  if (function == nullptr || function->is_jit()) return false;
  return function->scope->kind != Scope::Kind::Statement ||
         std::ranges::any_of(function->defaults, [](const std::optional<Value>& fallback) {
           return fallback && (fallback->is<List>() || fallback->is<Dict>() || fallback->is<Set>());
         });
}

/// Adds everything that can change in place within `value`, by address.
void collect_mutable(const Value& value, std::map<const void*, Value>& found) {
  if (identity_of(value) == nullptr) return;
  const Recursion recursion;
  const bool can_change = value.is<List>() || value.is<Dict>() || value.is<Set>() || value.is<Module>() ||
                          is_class(value) || may_keep_state(value);
  if (can_change && !found.emplace(identity_of(value), value).second) return;
  if (const Values* items = value.items()) {
    spend(static_cast<int64_t>(items->size() / 16) + 1);
    for (const Value& item : *items) collect_mutable(item, found);
  } else if (const auto* dict = value.get_if<Dict>()) {
    spend(static_cast<int64_t>(dict->items.size() / 16) + 1);
    for (const auto& entry : dict->items) collect_mutable(entry.second, found);
  }
}

/// Whether a statement defines a function, or gives one another name.
bool holds_code(const Node& node) {
  if (const auto* assignment = node.get_if<ast::Assign>()) {
    return assignment->value->kind == Kind::Lambda || assignment->value->kind == Kind::Name;
  }
  return node.kind == Kind::FunctionDef || node.kind == Kind::ClassDef;
}

bool decide(const ast::If& branch, Scope& scope) {
  try {
    return truth(evaluate(*branch.test, scope));
  } catch (const InputError&) {
    if (replaces_language(branch.body, branch.orelse)) return true;
    if (replaces_language(branch.orelse, branch.body)) return false;
    throw;
  }
}

void merge(Effects& effects, const Effects& called) {
  effects.declared.insert(called.declared.begin(), called.declared.end());
  effects.changed.insert(called.changed.begin(), called.changed.end());
  effects.passed.insert(called.passed.begin(), called.passed.end());
  effects.mutates |= called.mutates;
  effects.uses_jit |= called.uses_jit;
}

}  // namespace

void Module::plan(const Nodes& body) {
  add_steps(body, std::nullopt);
  add_called_effects();
  for (size_t i = 0; i < steps_.size(); ++i) {
    Effects& effects = steps_[i].effects;
    effects.bound.insert(effects.declared.begin(), effects.declared.end());
    for (const std::string& name : effects.bound) binders_[name].push_back(i);
    const bool can_write = effects.mutates || effects.mentioned.contains("exec");
    if (effects.writes_namespace && can_write) namespace_writers_.push_back(i);
  }
}

size_t Module::add_step(const Node& node, const Node* evaluated, std::optional<Guard> guard) {
  Step& step = steps_.emplace_back(Step{.node = &node, .guard = guard});
  if (evaluated != nullptr) add_effects(*evaluated, false, step.effects);
  return steps_.size() - 1;
}

void Module::add_steps(const Nodes& body, std::optional<Guard> guard) {
  for (const Node* node : body) {
    if (const auto* branch = node->get_if<ast::If>()) {
      const size_t test = add_step(*node, branch->test, guard);
      add_steps(branch->body, Guard{test, true});
      add_steps(branch->orelse, Guard{test, false});
    } else if (const auto* attempt = node->get_if<ast::Try>()) {
      const size_t first = steps_.size();
      add_steps(attempt->body, guard);
      const size_t test = add_step(*node, nullptr, guard);
      steps_[test].first_tried = first;
      add_steps(attempt->orelse, Guard{test, true});
      for (const ast::ExceptHandler* handler : attempt->handlers) add_steps(handler->body, Guard{test, false});
      add_steps(attempt->finalbody, guard);
    } else if (const auto* context = node->get_if<ast::With>()) {
      for (const ast::WithItem* item : context->items) add_step(*item, item, guard);
      add_steps(context->body, guard);
    } else if (const auto* imports = node->get_if<ast::Import>()) {
      for (const ast::Alias* alias : imports->names) steps_[add_step(*node, alias, guard)].alias = alias;
    } else {
      add_step(*node, node, guard);
    }
  }
}

/// A step may call any function that it mentions, or that one of those mentions, or that such a name was assigned.
void Module::add_called_effects() {
  std::map<std::string, std::vector<size_t>> definers;
  for (size_t i = 0; i < steps_.size(); ++i) {
    for (const std::string& name : steps_[i].effects.bound) definers[name].push_back(i);
  }
  std::map<size_t, Effects> bodies;
  for (size_t i = 0; i < steps_.size(); ++i) {
    Effects& effects = steps_[i].effects;
    std::vector<std::string> pending(effects.mentioned.begin(), effects.mentioned.end());
    while (!pending.empty()) {
      const auto found = definers.find(pending.back());
      pending.pop_back();
      if (found == definers.end()) continue;
      for (const size_t definer : found->second) {
        const Node& node = *steps_[definer].node;
        if (definer >= i) break;
        if (!holds_code(node)) continue;
        const auto [body, is_new] = bodies.try_emplace(definer);
        if (is_new) add_effects(node, true, body->second);
        merge(effects, body->second);
        for (const std::string& name : body->second.mentioned) {
          if (definers.contains(name) && effects.mentioned.insert(name).second) pending.push_back(name);
        }
      }
    }
  }
}

Module::Reach Module::reach(size_t index) {
  const std::optional<Guard> guard = steps_[index].guard;
  if (!guard) return {};
  const Recursion recursion;
  Reach outer = reach(guard->index);
  if (!outer.possible) return outer;
  const Step& test = run(guard->index);
  if (test.state == Step::State::Running) return {false};
  if (test.failure) return {true, outer.doubt ? outer.doubt : test.failure};
  return {test.test == guard->wanted, outer.doubt};
}

const Module::Step& Module::run(size_t index) {
  Step& step = steps_[index];
  if (step.state != Step::State::Waiting) return step;
  const Budget budget;
  step.state = Step::State::Running;
  step.scope = &new_scope(Scope::Kind::Statement, nullptr);
  step.scope->statement = index;
  running_.push_back(index);
  ++program_.running_steps;
  try {
    located(*step.node, [&] { perform(index); });
  } catch (const InputError&) {
    step.failure = std::current_exception();
  }
  --program_.running_steps;
  running_.pop_back();
  step.state = Step::State::Done;
  return step;
}

void Module::perform(size_t index) {
  const Recursion recursion;
  Step& step = steps_[index];
  if (step.alias != nullptr) {
    if (step.alias->name != "*") execute_import(step.node->as<ast::Import>(), *step.alias, *step.scope);
  } else if (const auto* branch = step.node->get_if<ast::If>()) {
    step.test = decide(*branch, *step.scope);
  } else if (const auto* attempt = step.node->get_if<ast::Try>()) {
    const bool may_recover = std::ranges::any_of(attempt->handlers, [&](const ast::ExceptHandler* handler) {
      return !replaces_language(attempt->body, handler->body);
    });
    // A body that runs to its end raised nothing. Of any other, we cannot tell what it does in Python.
    if (may_recover) require_certain_imports(attempt->body, *this);
    for (size_t i = step.first_tried; i < index && may_recover; ++i) {
      if (reach(i).possible && run(i).failure) std::rethrow_exception(steps_[i].failure);
    }
    step.test = true;
  } else if (step.node->kind == Kind::WithItem) {
    fail_unknown("the target of 'with'");
  } else {
    execute(*step.node, *step.scope);
  }
}

void Module::catch_up(size_t end) {
  while (caught_up_ < end) {
    const size_t index = caught_up_++;
    if (steps_[index].alias != nullptr) continue;
    const Reach reached = reach(index);
    if (!reached.possible) continue;
    const Step& step = reached.doubt ? steps_[index] : run(index);
    // A decorator that cannot be followed does not fail its `def`.
    const auto* function = step.node->get_if<ast::FunctionDef>();
    if (reached.doubt || step.failure || (function != nullptr && !function->decorators.empty())) spoil(index);
  }
}

void Module::spoil(size_t index) {
  const Step& step = steps_[index];
  const Effects& effects = step.effects;
  for (const std::string& name : effects.mutates ? effects.mentioned : effects.passed) {
    std::map<const void*, Value> found;
    try {
      collect_mutable(find_binding(index, name).value_or(Value()), found);
    } catch (const InputError& error) {
      if (error.diagnostic().code == "limit" && !found.empty()) throw;
      continue;
    }
    for (const auto& [address, value] : found) {
      if (value.is<Function>()) continue;
      const bool is_changed = effects.changed.contains(name) || (is_class(value) && effects.changed.contains("cls"));
      if ((value.is<Module>() || is_class(value)) && !is_changed) continue;
      const std::string message =
          fmt::format("what this statement does to '{}' cannot be known without running Python{}", name, kUnknownCure);
      program_.spoiled.try_emplace(address, value,
                                   Diagnostic{Severity::Error, "unknown-value", message, step.node->position()});
    }
  }
}

/// Brings a value that can change up to date with the steps before `end`.
Value Module::checked(const Value& value, size_t end) {
  std::map<const void*, Value> found;
  collect_mutable(value, found);
  if (found.empty()) return value;
  if (caught_up_ < end) {
    catch_up(end);
    found.clear();
    collect_mutable(value, found);
  }
  for (const auto& entry : found) {
    const auto spoiled = program_.spoiled.find(entry.first);
    if (spoiled != program_.spoiled.end()) throw InputError(spoiled->second.cause);
  }
  return value;
}

void Module::require_unchanged(Module& other) {
  if (running_.empty()) return;
  const auto changes = [](const Step& step) { return !step.effects.changed.empty(); };
  if (std::any_of(steps_.begin(), steps_.begin() + running_.back(), changes)) checked(other, running_.back());
}

void Module::forget_results() {
  for (Step& step : steps_) {
    step.state = Step::State::Waiting;
    step.failure = nullptr;
  }
  caught_up_ = 0;
}

}  // namespace tilescope::python
