// Defining, decorating and calling functions.

#include <algorithm>

#include "compiler/python/module.h"
#include "compiler/python/probes.h"
#include "compiler/python/runtime.h"

namespace tilescope::python {
namespace {

constexpr std::string_view kTileKernel = "cuda.tile.kernel";

bool is_kernel_decorator(std::string_view name) {
  return name == "triton.jit" || name == "triton.autotune" || name == "triton.heuristics" || name == kTileKernel;
}

bool is_kernel(const Value& value) {
  const auto* function = value.get_if<Function>();
  return function != nullptr && (function->is_jit() || function->find_decorator(kTileKernel) != nullptr);
}

/// Whether a call of the decorated function gives what its body gives.
bool is_transparent(std::string_view name) {
  return name == "triton.jit" || name == "triton.constexpr_function" || name == "triton.language.constexpr_function" ||
         name == "functools.lru_cache" || name == "functools.cache" || name == "functools.wraps" ||
         name == "builtins.staticmethod" || name == "triton.language.constexpr";
}

Value decorated(const Value& value, Decorator decorator) {
  if (!value.is<Function>()) {
    require_known(value);
    fail_type(fmt::format("{} must be applied to a function, not {}", decorator.name, type_name(value)));
  }
  Function function = value.as<Function>();
  reserve_items(function.decorators.size());
  function.decorators.insert(function.decorators.begin(), std::move(decorator));
  return function;
}

Value apply_decorator(const Node& node, const Value& value, Scope& scope) {
  const auto* with_arguments = node.get_if<ast::Call>();
  const Node& head = with_arguments != nullptr ? *with_arguments->func : node;
  const std::optional<Value> decorator = try_evaluate(head, scope);
  if (decorator && decorator->is<External>()) return decorated(value, {decorator->as<External>().name, &node, &scope});
  // The user's own decorator is followed if it can be, but a kernel stays a kernel whatever wraps it.
  try {
    const Budget budget;
    Value result = call(evaluate(node, scope), {{value}});
    if (!is_kernel(value) || is_kernel(result)) return result;
  } catch (const InputError&) {
    if (!value.is<Function>()) throw;
  }
  return decorated(value, {dotted_name(head), &node, &scope});
}

Value call_function(const Function& function, const Arguments& arguments) {
  for (const Decorator& decorator : function.decorators) {
    if (is_transparent(decorator.name)) continue;
    fail_unknown(fmt::format("what '{}' returns under the decorator '{}'", function.name(), decorator.name));
  }
  if (function.definition->is_async) fail_unsupported("calling an async function");
  const Budget budget(Budget::Share::Outer);
  Values values = bind_with_defaults(function, arguments);
  Scope& scope = module_of(function).new_scope(Scope::Kind::Function, function.scope);
  for (size_t i = 0; i < values.size(); ++i)
    scope.names[function.definition->parameters[i]->name] = std::move(values[i]);
  return execute(function.definition->body, scope).value;
}

Arguments evaluate_arguments(const ast::Call& node, Scope& scope) {
  Arguments arguments;
  for (const Node* argument : node.args) {
    if (argument->kind == Kind::Starred) {
      spread_positional(arguments, evaluate(*argument->as<ast::Wrapper>().value, scope));
    } else {
      arguments.positional.push_back(evaluate(*argument, scope));
    }
  }
  for (const ast::Keyword* keyword : node.keywords) {
    if (keyword->name.empty()) {
      spread_keywords(arguments, evaluate(*keyword->value, scope));
    } else {
      arguments.keywords.emplace_back(keyword->name, evaluate(*keyword->value, scope));
    }
  }
  return arguments;
}

[[noreturn]] void fail_call(const std::string& name) {
  fail_unknown(
      fmt::format("the result of '{}()'", name.starts_with("builtins.") ? name.substr(name.find('.') + 1) : name));
}

}  // namespace

Value define_function(const ast::FunctionDef& definition, Scope& scope) {
  Function function{&definition, &scope};
  for (const ast::Parameter* parameter : definition.parameters) {
    const Node* fallback = parameter->default_value;
    function.defaults.push_back(fallback == nullptr ? std::nullopt : try_evaluate(*fallback, scope));
  }
  Value value = std::move(function);
  for (size_t i = definition.decorators.size(); i-- > 0;)
    value = apply_decorator(*definition.decorators[i], value, scope);
  return value;
}

Value evaluate_call(const ast::Call& node, Scope& scope) {
  const Value callee = evaluate(*node.func, scope);
  if (const auto* library = callee.get_if<External>(); library != nullptr && !is_pure_function(library->name)) {
    const std::string& name = library->name;
    if (name == "builtins.print") {
      evaluate_arguments(node, scope);
      return {};
    }
    if (is_probe(name)) return answer_probe(name, evaluate_arguments(node, scope), *scope.module);
    if (name == "os.getenv" || name == "os.environ.get") {
      const Given given(bind_arguments(name, "key, default?", evaluate_arguments(node, scope)));
      return read_environment(given[0], scope.module->program()).value_or(given.get(1));
    }
    if (!is_kernel_decorator(name) && !is_transparent(name)) fail_call(name);
    const Decorator decorator{name, &node, &scope};
    const bool takes_function =
        name == kTileKernel || (is_transparent(name) && name != "functools.wraps" && name != "functools.lru_cache");
    if (takes_function && !node.args.empty()) return decorated(evaluate(*node.args[0], scope), decorator);
    return native_function(name, [decorator](const Arguments& arguments) {
      return decorated(*bind_arguments(decorator.name, "fn", arguments)[0], decorator);
    });
  }
  const Arguments arguments = evaluate_arguments(node, scope);
  try {
    return call(callee, arguments);
  } catch (InputError& error) {
    constexpr size_t kMaxCallers = 8;
    Diagnostic& diagnostic = error.diagnostic();
    if (diagnostic.position.line != 0 && diagnostic.callers.size() < kMaxCallers)
      diagnostic.callers.push_back(node.position());
    throw;
  }
}

Value call(const Value& callee, const Arguments& arguments) {
  const Recursion recursion;
  spend(kStepCost);
  if (const auto* function = callee.get_if<Function>()) return call_function(*function, arguments);
  if (const auto* library = callee.get_if<External>()) {
    const Budget budget(Budget::Share::Outer);
    if (std::optional<Value> result = call_library(library->name, arguments)) return *result;
    fail_call(library->name);
  }
  if (const auto result = callee.is<Object>() ? callee.as<Object>().call(arguments) : std::nullopt) return *result;
  if (const auto* dtype = callee.get_if<DType>()) {
    fail_unsupported(fmt::format("making a NumPy scalar of type {}", name_of(*dtype)));
  }
  fail_type(fmt::format("'{}' object is not callable", type_name(callee)));
}

}  // namespace tilescope::python
