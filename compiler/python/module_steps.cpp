// Splitting a module into steps, and running them.

#include <algorithm>

#include "compiler/python/module.h"
#include "compiler/python/runtime.h"
#include "core/override.h"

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

const ast::Call* call_of(const ast::WithItem& item) { return children_of(item)[0]->get_if<ast::Call>(); }

bool holds_finally(const Nodes& body) {
  bool found = false;
  for (const Node* statement : body) {
    walk(*statement, [&](const Node& node) {
      found = found || (node.kind == Kind::Try && !node.as<ast::Try>().finalbody.empty());
      return node.kind != Kind::FunctionDef;
    });
  }
  return found;
}

bool extends_path(const Node& statement) {
  const auto* call = statement.kind == Kind::Expr ? statement.as<ast::Wrapper>().value->get_if<ast::Call>() : nullptr;
  if (call == nullptr || call->args.empty()) return false;
  return dotted_name(*call->func) == (call->args.size() == 2 ? "sys.path.insert" : "sys.path.append");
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
    if (extends_path(*steps_[i].node)) path_writers_.push_back(i);
  }
}

size_t Module::add_step(const Node& node, const Node* evaluated, std::optional<Guard> guard) {
  Step& step = steps_.emplace_back(Step{.node = &node, .guard = guard});
  if (evaluated != nullptr) add_effects(*evaluated, false, step.effects);
  return steps_.size() - 1;
}

size_t Module::add_attempt(const Node& node, const Nodes& body, std::optional<Guard> guard) {
  const size_t first = steps_.size();
  add_steps(body, guard);
  const size_t attempt = add_step(node, nullptr, guard);
  steps_[attempt].first_tried = first;
  for (size_t i = first; i < attempt; ++i) steps_[i].attempt = steps_[i].attempt.value_or(attempt);
  return attempt;
}

bool Module::suppresses_errors(const ast::With& context) const {
  return std::ranges::any_of(context.items, [&](const ast::WithItem* item) {
    const std::string name = call_of(*item) != nullptr ? dotted_name(*call_of(*item)->func) : "";
    const auto renames = [&](const Step& step) {
      return step.alias != nullptr && step.alias->name == "suppress" && step.effects.bound.contains(name);
    };
    return name.ends_with("suppress") || std::ranges::any_of(steps_, renames);
  });
}

void Module::add_steps(const Nodes& body, std::optional<Guard> guard) {
  for (const Node* node : body) {
    if (const auto* branch = node->get_if<ast::If>()) {
      const size_t test = add_step(*node, branch->test, guard);
      add_steps(branch->body, Guard{test, 0});
      add_steps(branch->orelse, Guard{test, 1});
    } else if (const auto* attempt = node->get_if<ast::Try>()) {
      const auto may_recover = [&](const ast::ExceptHandler* handler) {
        return !replaces_language(attempt->body, handler->body);
      };
      if (std::ranges::any_of(attempt->handlers, may_recover)) {
        const size_t test = add_attempt(*node, attempt->body, guard);
        add_steps(attempt->orelse, Guard{test, 0});
        for (size_t i = 0; i < attempt->handlers.size(); ++i) add_steps(attempt->handlers[i]->body, Guard{test, i + 1});
      } else {
        add_steps(attempt->body, guard);
        add_steps(attempt->orelse, guard);
      }
      add_steps(attempt->finalbody, guard);
    } else if (const auto* context = node->get_if<ast::With>()) {
      for (const ast::WithItem* item : context->items) add_step(*item, item, guard);
      if (suppresses_errors(*context)) {
        add_attempt(*node, context->body, guard);
      } else {
        add_steps(context->body, guard);
      }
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
  const Recursion recursion;
  Reach reached;
  if (const std::optional<Guard> guard = steps_[index].guard) {
    reached = reach(guard->index);
    if (!reached.possible) return reached;
    const Step& test = run(guard->index);
    if (test.state == Step::State::Running || (!test.failure && test.chosen != guard->wanted)) return {false};
    if (!reached.doubt) reached.doubt = test.failure;
  }
  for (auto around = steps_[index].attempt; around; around = steps_[*around].attempt) {
    if (reached.doubt) break;  // Running the body could change something.
    const Step& attempt = run(*around);
    if (index < attempt.stopped_at) continue;
    if (!attempt.failure) return {false};
    if (!reached.doubt) reached.doubt = attempt.failure;
  }
  return reached;
}

const Module::Step& Module::run(size_t index) {
  Step& step = steps_[index];
  if (step.state != Step::State::Waiting) return step;
  const Budget budget;
  step.state = Step::State::Running;
  step.scope = &new_scope(Scope::Kind::Statement, nullptr);
  step.scope->statement = index;
  const Override trying(program_.is_trying, step.attempt.has_value());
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
    step.chosen = decide(*branch, *step.scope) ? 0 : 1;
  } else if (step.node->kind == Kind::Try || step.node->kind == Kind::With) {
    try_body(index);
  } else if (step.node->kind == Kind::WithItem) {
    fail_unknown("the target of 'with'");
  } else {
    execute(*step.node, *step.scope);
  }
}

/// The branch of a Try or a With that takes the error, if one does.
std::optional<size_t> Module::branch_after(const PythonError& error, const Step& attempt) {
  const auto* node = attempt.node->get_if<ast::Try>();
  if (holds_finally(node != nullptr ? node->body : attempt.node->as<ast::With>().body)) {
    fail_unknown("what follows an error that passes through 'finally'");
  }
  if (node != nullptr) {
    const std::optional<size_t> handler = find_handler(*node, error, *attempt.scope);
    return handler ? std::optional(*handler + 1) : std::nullopt;
  }
  const auto& items = attempt.node->as<ast::With>().items;
  const auto takes = [&](const Node* type) { return catches(type, error, *attempt.scope); };
  return items.size() == 1 && std::ranges::any_of(call_of(*items[0])->args, takes) ? std::optional(1) : std::nullopt;
}

/// Runs the body of a Try as far as its first failure. Unless a handler surely takes that, what follows is in doubt.
void Module::try_body(size_t index) {
  Step& attempt = steps_[index];
  attempt.chosen = 0;
  for (size_t i = attempt.first_tried; i < index; ++i) {
    const Reach reached = reach(i);
    if (!reached.possible) continue;
    Step& step = steps_[i];
    try {
      if (step.alias != nullptr) {
        require_certain_import(step.node->as<ast::Import>(), *step.alias, *this);
      } else if (step.node->kind != Kind::If && step.node->kind != Kind::Try && step.node->kind != Kind::With) {
        require_certain_imports({step.node}, *this);
      }
      if (run(i).failure) std::rethrow_exception(step.failure);
    } catch (const PythonError& error) {
      attempt.stopped_at = i;
      const std::optional<size_t> branch = branch_after(error, attempt);
      if (!branch) throw;
      attempt.chosen = *branch;
      // What the statement bound before it failed stays bound.
      attempt.stopped_at = i + 1;
      step.failure = nullptr;
      return;
    } catch (const InputError&) {
      attempt.stopped_at = i;
      throw;
    }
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
    step.stopped_at = SIZE_MAX;
  }
  caught_up_ = 0;
}

}  // namespace tilescope::python
