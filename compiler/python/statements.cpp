#include <algorithm>

#include "compiler/python/module.h"
#include "compiler/python/runtime.h"
#include "core/override.h"

namespace tilescope::python {
namespace {

using Flow = Outcome::Flow;

void remove(const Node& target, Scope& scope) {
  if (const auto* name = target.get_if<ast::Name>()) return bind_in_scope(scope, name->id, std::nullopt);
  if (target.kind == Kind::Attribute) fail_unsupported("deleting an attribute");
  if (const auto* item = target.get_if<ast::Subscript>()) {
    const Value container = evaluate(*item->value, scope);
    return delete_item(container, evaluate(*item->index, scope));
  }
  for (const Node* element : children_of(target)) remove(*element, scope);
}

void augment(const ast::AugAssign& node, Scope& scope) {
  const auto combine = [&](const Value& old) { return binary_in_place(node.op, old, evaluate(*node.value, scope)); };
  const auto* item = node.target->get_if<ast::Subscript>();
  if (item == nullptr) return assign(*node.target, combine(evaluate(*node.target, scope)), scope);
  const Value container = evaluate(*item->value, scope);
  const Value index = evaluate(*item->index, scope);
  set_item(container, index, combine(subscript(container, index)));
}

/// `advance` prepares the next turn, or returns false.
Outcome loop(const std::function<bool()>& advance, const Nodes& body, const Nodes& orelse, Scope& scope) {
  while (advance()) {
    Outcome outcome = execute(body, scope);
    if (outcome.flow == Flow::Return) return outcome;
    if (outcome.flow == Flow::Break) return {};
  }
  return execute(orelse, scope);
}

Outcome execute_for(const ast::For& node, Scope& scope) {
  Value items = evaluate(*node.iter, scope);
  // A range may be huge, and a list may grow while the loop runs.
  if (!items.is<Range>() && !items.is<List>()) items = Value::tuple(iterate(items));
  Int index = 0;
  const auto advance = [&] {
    if (index >= length_of(items)) return false;
    assign(*node.target, subscript(items, index++), scope);
    return true;
  };
  return loop(advance, node.body, node.orelse, scope);
}

bool is_base_of(const Value& type, const std::string& raised) {
  if (const Values* options = type.items()) {
    return std::ranges::any_of(*options,
                               [&](const Value& option) { return !option.is<List>() && is_base_of(option, raised); });
  }
  if (!type.is<External>()) return false;
  const std::string_view family = raised == "KeyError" || raised == "IndexError"               ? "LookupError"
                                  : raised == "ZeroDivisionError" || raised == "OverflowError" ? "ArithmeticError"
                                  : raised == "ModuleNotFoundError"                            ? "ImportError"
                                  : raised == "NotImplementedError"                            ? "RuntimeError"
                                                                                               : "";
  return std::ranges::any_of(std::initializer_list<std::string_view>{raised, family, "Exception", "BaseException"},
                             [&](std::string_view name) { return type.is_external(fmt::format("builtins.{}", name)); });
}

Outcome execute_handled(const ast::Try& node, Scope& scope) {
  Outcome outcome;
  try {
    if (!node.handlers.empty()) require_certain_imports(node.body, *scope.module);
    bool& is_trying = scope.module->program().is_trying;
    const Override trying(is_trying, is_trying || !node.handlers.empty());
    outcome = execute(node.body, scope);
  } catch (const PythonError& error) {
    const std::optional<size_t> index = find_handler(node, error, scope);
    if (!index) throw;
    const ast::ExceptHandler& handler = *node.handlers[*index];
    if (!handler.name.empty()) bind_in_scope(scope, handler.name, External{"the exception"});
    return execute(handler.body, scope);
  }
  return outcome.flow == Flow::Next ? execute(node.orelse, scope) : outcome;
}

Outcome execute_try(const ast::Try& node, Scope& scope) {
  Outcome outcome;
  try {
    outcome = execute_handled(node, scope);
  } catch (const PythonError&) {
    if (Outcome last = execute(node.finalbody, scope); last.flow != Flow::Next) return last;
    throw;
  }
  const Outcome last = execute(node.finalbody, scope);
  return last.flow == Flow::Next ? outcome : last;
}

[[noreturn]] void execute_raise(const ast::Raise& node, Scope& scope) {
  if (node.exception == nullptr) fail_unsupported("a bare 'raise'");
  const auto* call = node.exception->get_if<ast::Call>();
  const Value type = evaluate(call != nullptr ? *call->func : *node.exception, scope);
  const std::string name = type_name(type);
  if (!name.starts_with("builtins.")) fail_unsupported(fmt::format("raising {}", repr(type)));
  const std::string short_name = name.substr(name.find('.') + 1);
  const bool has_message = call != nullptr && !call->args.empty();
  throw PythonError(short_name,
                    "the code raises " + short_name + (has_message ? ": " + str(evaluate(*call->args[0], scope)) : ""));
}

bool matches(const ast::Pattern& pattern, const Value& subject, Scope& scope) {
  const auto part_matches = [&](const Node* part) { return matches(part->as<ast::Pattern>(), subject, scope); };
  switch (pattern.kind) {
    case Kind::MatchValue: return equal(subject, evaluate(*pattern.values[0], scope));
    case Kind::MatchSingleton: return truth(compare(CompareOperator::Is, subject, evaluate(*pattern.values[0], scope)));
    case Kind::MatchOr: return std::ranges::any_of(pattern.patterns, part_matches);
    case Kind::MatchAs:
    case Kind::MatchStar:
      if (!std::ranges::all_of(pattern.patterns, part_matches)) return false;
      if (!pattern.name.empty()) bind_in_scope(scope, pattern.name, subject);
      return true;
    case Kind::MatchSequence: {
      if (std::ranges::count(pattern.patterns, Kind::MatchStar, &Node::kind) > 0) break;
      require_known(subject);
      const bool is_sequence = subject.items() != nullptr || subject.is<Range>();
      return is_sequence &&
             std::ranges::equal(pattern.patterns, iterate(subject), [&](const Node* part, const Value& item) {
               return matches(part->as<ast::Pattern>(), item, scope);
             });
    }
    default: break;
  }
  fail_unsupported("a class, mapping or starred pattern");
}

Outcome execute_match(const ast::Match& node, Scope& scope) {
  const Value subject = evaluate(*node.subject, scope);
  for (const ast::MatchCase* option : node.cases) {
    if (!matches(option->pattern->as<ast::Pattern>(), subject, scope)) continue;
    if (option->guard == nullptr || truth(evaluate(*option->guard, scope))) return execute(option->body, scope);
  }
  return {};
}

void execute_simple(const Node& node, Scope& scope) {
  switch (node.kind) {
    case Kind::Pass: break;
    case Kind::Expr:
      if (const Node& value = *node.as<ast::Wrapper>().value; value.kind != Kind::Constant) evaluate(value, scope);
      break;
    case Kind::Assign: {
      const Value value = evaluate(*node.as<ast::Assign>().value, scope);
      for (const Node* target : node.as<ast::Assign>().targets) assign(*target, value, scope);
      break;
    }
    case Kind::AugAssign: augment(node.as<ast::AugAssign>(), scope); break;
    case Kind::AnnAssign:
      if (const auto& annotated = node.as<ast::AnnAssign>(); annotated.value != nullptr) {
        assign(*annotated.target, evaluate(*annotated.value, scope), scope);
      }
      break;
    case Kind::Delete: remove(node, scope); break;
    case Kind::FunctionDef:
      bind_in_scope(scope, node.as<ast::FunctionDef>().name, define_function(node.as<ast::FunctionDef>(), scope));
      break;
    case Kind::ClassDef:
      bind_in_scope(scope, node.as<ast::ClassDef>().name, define_class(node.as<ast::ClassDef>(), scope));
      break;
    case Kind::Import:
    case Kind::ImportFrom:
      for (const ast::Alias* alias : node.as<ast::Import>().names)
        execute_import(node.as<ast::Import>(), *alias, scope);
      break;
    case Kind::Global:
    case Kind::Nonlocal:
      if (scope.kind == Scope::Kind::Statement) break;
      for (const std::string& name : node.as<ast::Declaration>().names)
        scope.is_global[name] = node.kind == Kind::Global;
      break;
    case Kind::Assert:
      if (const auto& assertion = node.as<ast::Assert>(); !truth(evaluate(*assertion.test, scope))) {
        const Node* message = assertion.message;
        raise("AssertionError",
              "the assertion fails" + (message == nullptr ? "" : ": " + str(evaluate(*message, scope))));
      }
      break;
    case Kind::Raise: execute_raise(node.as<ast::Raise>(), scope);
    default: fail_unsupported(node.kind == Kind::With ? "a 'with' statement" : "a 'type' statement");
  }
}

Outcome dispatch(const Node& node, Scope& scope) {
  const Recursion recursion;
  spend(kStepCost);
  switch (node.kind) {
    case Kind::Break: return {Flow::Break};
    case Kind::Continue: return {Flow::Continue};
    case Kind::Return: {
      const Node* value = node.as<ast::Wrapper>().value;
      return {Flow::Return, value == nullptr ? Value() : evaluate(*value, scope)};
    }
    case Kind::If: {
      const auto& branch = node.as<ast::If>();
      return execute(truth(evaluate(*branch.test, scope)) ? branch.body : branch.orelse, scope);
    }
    case Kind::While: {
      const auto& repeated = node.as<ast::While>();
      return loop([&] { return truth(evaluate(*repeated.test, scope)); }, repeated.body, repeated.orelse, scope);
    }
    case Kind::For: return execute_for(node.as<ast::For>(), scope);
    case Kind::Try: return execute_try(node.as<ast::Try>(), scope);
    case Kind::Match: return execute_match(node.as<ast::Match>(), scope);
    default: execute_simple(node, scope); return {};
  }
}

}  // namespace

bool catches(const Node* type, const PythonError& error, Scope& scope) {
  return error.may_be_caught() && (type == nullptr || is_base_of(evaluate(*type, scope), error.type()));
}

std::optional<size_t> find_handler(const ast::Try& node, const PythonError& error, Scope& scope) {
  for (size_t i = 0; i < node.handlers.size() && !node.is_star; ++i) {
    if (catches(node.handlers[i]->type, error, scope)) return i;
  }
  return std::nullopt;
}

void assign(const Node& target, const Value& value, Scope& scope) {
  if (const auto* name = target.get_if<ast::Name>()) return bind_in_scope(scope, name->id, value);
  if (target.kind == Kind::Starred) return assign(*target.as<ast::Wrapper>().value, value, scope);
  if (target.kind == Kind::Attribute) fail_unsupported("assignment to an attribute");
  if (const auto* item = target.get_if<ast::Subscript>()) {
    const Value container = evaluate(*item->value, scope);
    return set_item(container, evaluate(*item->index, scope), value);
  }
  const Nodes& elements = target.as<ast::Sequence>().elements;
  const Values parts = unpack(value, elements);
  for (size_t i = 0; i < parts.size(); ++i) assign(*elements[i], parts[i], scope);
}

Outcome execute(const Node& statement, Scope& scope) {
  return located(statement, [&] { return dispatch(statement, scope); });
}

Outcome execute(const Nodes& body, Scope& scope) {
  for (const Node* statement : body) {
    if (Outcome outcome = execute(*statement, scope); outcome.flow != Flow::Next) return outcome;
  }
  return {};
}

}  // namespace tilescope::python
