#include "compiler/frontend/source_hints.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/kernels.h"
#include "compiler/frontend/launch_value.h"
#include "compiler/python/operations.h"

namespace tilescope::frontend {
namespace {

namespace ast = python::ast;
using python::Value;

constexpr int kMaxIndirection = 4;

const python::Node* argument_of(const ast::Call& call, size_t index, std::string_view keyword) {
  for (const ast::Keyword* given : call.keywords) {
    if (given->name == keyword) return given->value;
  }
  return index < call.args.size() ? call.args[index] : nullptr;
}

/// The dictionary that a heuristic is called with.
class ArgumentsObject : public python::Object {
 public:
  explicit ArgumentsObject(LaunchScope& scope) : scope_(scope) {}

  std::string type_name() const override { return "dict"; }

  std::optional<Value> subscript(const Value& index) const override {
    const std::string& name = python::to_string(index, "an argument's name");
    const NamedValue* found = scope_.find(name);
    if (found == nullptr) throw InputError("launch", fmt::format("the launch has no argument '{}'", name));
    return to_python(found->value, name);
  }

  std::optional<Value> attribute(std::string_view name) const override {
    if (name != "get") return std::nullopt;
    return python::native_function("get", [&scope = scope_](const python::Arguments& arguments) {
      const auto bound = python::bind_arguments("get", "key, default?", arguments);
      const NamedValue* found = scope.find(python::to_string(*bound[0], "an argument's name"));
      return found != nullptr ? to_python(found->value, found->name) : bound[1].value_or(Value());
    });
  }

 private:
  LaunchScope& scope_;
};

Fallback computed_by_source(const std::string& name, const python::Node& place,
                            std::function<Value(LaunchScope&)> compute) {
  const auto guarded = [name, &place, compute = std::move(compute)](LaunchScope& scope) {
    try {
      return python::located(place, [&] { return from_python(compute(scope)); });
    } catch (InputError& error) {
      if (error.diagnostic().position.file.ends_with(".py")) {
        error.diagnostic().message += fmt::format(" (or give {} a value under [args], or with --set)", name);
      }
      throw;
    }
  };
  return {guarded, place.position()};
}

/// `lambda args: bool(args["X"])` for X only converts what the launch gives.
bool reads_argument(const Value& rule, const std::string& name) {
  const auto* function = rule.get_if<python::Function>();
  if (function == nullptr || function->definition->parameters.empty()) return false;
  bool found = false;
  python::walk(*function->definition, [&](const python::Node& node) {
    const auto* entry = node.get_if<ast::Subscript>();
    const auto* key = entry == nullptr ? nullptr : entry->index->get_if<ast::Constant>();
    found = found || (key != nullptr && key->text == name &&
                      python::dotted_name(*entry->value) == function->definition->parameters[0]->name);
    return !found;
  });
  return found;
}

void add_heuristics(const python::Decorator& decorator, Fallbacks& fallbacks) {
  const auto* call = decorator.node->get_if<ast::Call>();
  const python::Node* argument = call == nullptr ? nullptr : argument_of(*call, 0, "values");
  if (argument == nullptr) return;
  try {
    const Value table = python::evaluate_at_definition(decorator, *argument);
    if (!table.is<python::Dict>()) return;
    for (const auto& [key, rule] : table.as<python::Dict>().items) {
      const std::string& name = python::to_string(key, "a heuristic's name");
      if (reads_argument(rule, name)) continue;
      fallbacks[name] = computed_by_source(name, *argument, [rule](LaunchScope& scope) {
        return python::call(rule, {.positional = {python::make_object<ArgumentsObject>(scope)}});
      });
    }
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the parameters then need values of their own
  }
}

void add_all_heuristics(const python::Function& kernel, Fallbacks& fallbacks) {
  for (const python::Decorator& decorator : kernel.decorators) {
    if (decorator.name == "triton.heuristics") add_heuristics(decorator, fallbacks);
  }
}

/// Evaluates what can be known of an expression in host code, whose locals may or may not be constants.
class HostScope {
 public:
  HostScope(python::Evaluator& evaluator, python::Module& module) : evaluator_(evaluator), module_(module) {}

  /// Binds the locals of `function`, each to its default or its last assignment that starts before `line`.
  void enter(const ast::FunctionDef& function, int line) {
    for (const ast::Parameter* parameter : function.parameters) locals_[parameter->name] = {parameter->default_value};
    for (const python::Node* statement : function.body) {
      python::walk(*statement, [&](const python::Node& node) {
        if (node.start.line >= line || node.get_if<ast::FunctionDef>() != nullptr) return false;
        if (const auto* assign = node.get_if<ast::Assign>()) bind(*assign->targets.front(), {assign->value});
        if (const auto* assign = node.get_if<ast::AnnAssign>()) bind(*assign->target, {assign->value});
        if (const auto* assign = node.get_if<ast::AugAssign>()) bind(*assign->target, {});
        if (const auto* loop = node.get_if<ast::For>()) bind_first(*loop->target, *loop->iter);
        return true;
      });
    }
  }

  /// Binds the target of a loop to its first item.
  void bind_first(const python::Node& target, const python::Node& items) { bind(target, {&items, {0}}); }

  /// The expression that a local stands for, else `node` itself.
  const python::Node* definition_of(const python::Node& node) const {
    const auto found = locals_.find(python::dotted_name(node));
    const bool plain = found != locals_.end() && found->second.source != nullptr && found->second.path.empty();
    return plain ? found->second.source : &node;
  }

  std::optional<Value> constant(const python::Node& node) {
    steps_left_ = 200;
    try {
      return evaluate(node, 0);
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  /// Adds `name` to `values` if `node` is a constant that a launch can hold.
  void record(NamedValues& values, const std::string& name, const python::Node& node) {
    if (const std::optional<Value> value = constant(node)) record(values, name, *value, node);
  }

  static void record(NamedValues& values, const std::string& name, const Value& value, const python::Node& node) {
    try {
      values.try_emplace(name, NamedValue{name, from_python(value), node.position()});
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): it is no hint
    }
  }

 private:
  struct Local {
    const python::Node* source = nullptr;  ///< Null if unknown.
    std::vector<size_t> path;              ///< The items to take from its value, one inside another.
  };

  void bind(const python::Node& target, const Local& local) {
    if (const auto* name = target.get_if<ast::Name>()) locals_[name->id] = local;
    const auto* sequence = target.get_if<ast::Sequence>();
    for (size_t i = 0; sequence != nullptr && i < sequence->elements.size(); ++i) {
      Local item = local;
      item.path.push_back(i);
      bind(*sequence->elements[i], item);
    }
  }

  Value evaluate(const python::Node& node, int depth) {
    return evaluator_.evaluate(node, module_, [&](const std::string& name) -> std::optional<Value> {
      const auto found = locals_.find(name);
      if (found == locals_.end()) return std::nullopt;
      if (found->second.source == nullptr || depth >= kMaxIndirection || --steps_left_ < 0) {
        throw InputError("unknown-value", name + " is known only at run time");
      }
      Value value = evaluate(*found->second.source, depth + 1);
      for (const size_t index : found->second.path) {
        value = python::subscript(Value::tuple(python::iterate(value)), index);
      }
      return value;
    });
  }

  python::Evaluator& evaluator_;
  python::Module& module_;
  std::map<std::string, Local> locals_;
  int steps_left_ = 0;
};

/// The first `Config(...)` in `root`, or in the module-level functions and assignments that it names.
const ast::Call* find_config(const python::Node& root, const python::Module& module, HostScope& scope, int& visits) {
  const ast::Call* config = nullptr;
  std::vector<std::string> names;
  python::walk(root, [&](const python::Node& node) {
    if (config != nullptr) return false;
    if (const auto* comprehension = node.get_if<ast::Comprehension>()) {
      for (const ast::Generator* loop : comprehension->generators) scope.bind_first(*loop->target, *loop->iter);
    }
    if (const auto* name = node.get_if<ast::Name>()) names.push_back(name->id);
    const auto* call = node.get_if<ast::Call>();
    if (call != nullptr && python::dotted_name(*call->func).ends_with("Config")) config = call;
    return true;
  });
  if (const auto* function = root.get_if<ast::FunctionDef>(); function != nullptr && config != nullptr) {
    scope.enter(*function, config->start.line);
  }
  for (const std::string& name : names) {
    for (const python::Node* statement : python::syntax_of(module).body) {
      const auto* function = statement->get_if<ast::FunctionDef>();
      const auto* assign = statement->get_if<ast::Assign>();
      const bool defines = function != nullptr ? function->name == name
                                               : assign != nullptr && python::dotted_name(*assign->targets[0]) == name;
      if (config == nullptr && defines && statement != &root && --visits > 0) {
        config = find_config(*statement, module, scope, visits);
      }
    }
  }
  return config;
}

void read_config(const ast::Call& config, HostScope& scope, NamedValues& values) {
  const python::Node* table = argument_of(config, 0, "kwargs");
  const std::optional<Value> arguments = table == nullptr ? std::nullopt : scope.constant(*table);
  if (arguments && arguments->is<python::Dict>()) {
    for (const auto& [key, value] : arguments->as<python::Dict>().items) {
      if (key.is<std::string>()) HostScope::record(values, key.as<std::string>(), value, *table);
    }
  }
  size_t index = 1;
  for (const char* option : {"num_warps", "num_stages", "num_ctas", "maxnreg"}) {
    if (const python::Node* node = argument_of(config, index++, option)) scope.record(values, option, *node);
  }
}

/// Libraries wrap the autotuner under names of their own, and keep its `configs`.
const python::Node* configs_of(const python::Decorator& decorator) {
  const auto* call = decorator.node->get_if<ast::Call>();
  return call == nullptr ? nullptr : argument_of(*call, decorator.name == "triton.autotune" ? 0 : SIZE_MAX, "configs");
}

NamedValues values_of(const Value& config, const python::Node& place) {
  NamedValues values;
  const Value arguments = python::attribute(config, "kwargs");
  for (const Value& key : python::iterate(arguments)) {
    HostScope::record(values, python::to_string(key, "an argument's name"), python::subscript(arguments, key), place);
  }
  for (const std::string option : {"num_warps", "num_stages", "num_ctas", "maxnreg"}) {
    const Value value = python::attribute(config, option);
    if (!value.is_none() && (option != "num_ctas" || value.as_integer() != 1)) {
      HostScope::record(values, option, value, place);
    }
  }
  return values;
}

void read_site_argument(const std::string& name, const python::Node& node, HostScope& scope, LaunchSite& site) {
  scope.record(site.values, name, node);
  const auto* maker = scope.definition_of(node)->get_if<ast::Call>();
  if (maker == nullptr) return;
  const bool casts = maker->func->kind == python::Kind::Attribute && maker->func->as<ast::Attribute>().attr == "to";
  const python::Node* dtype = argument_of(*maker, casts ? 0 : maker->args.size(), "dtype");
  if (dtype == nullptr) return;
  NamedValues found;
  scope.record(found, name, *dtype);
  if (const auto* known = std::get_if<DType>(&found[name].value.data)) site.dtypes.try_emplace(name, *known);
}

void read_positional(const python::Nodes& arguments, const ast::FunctionDef& kernel, HostScope& scope,
                     LaunchSite& site) {
  for (size_t i = 0; i < std::min(arguments.size(), kernel.parameters.size()); ++i) {
    if (arguments[i]->kind == python::Kind::Starred) break;
    read_site_argument(kernel.parameters[i]->name, *arguments[i], scope, site);
  }
}

void read_site(const ast::Call& launch, const ast::FunctionDef& kernel, HostScope& scope, LaunchSite& site) {
  read_positional(launch.args, kernel, scope, site);
  for (const ast::Keyword* keyword : launch.keywords) {
    if (!keyword->name.empty()) read_site_argument(keyword->name, *keyword->value, scope, site);
  }
}

/// The tuple of arguments, if `node` is cuTile's `launch(stream, grid, kernel, arguments)` of that kernel.
const python::Node* cutile_arguments(const python::Node& node, const std::string& kernel) {
  const auto* call = node.get_if<ast::Call>();
  if (call == nullptr || !python::dotted_name(*call->func).ends_with("launch")) return nullptr;
  const python::Node* launched = argument_of(*call, 2, "kernel");
  if (launched == nullptr || python::dotted_name(*launched) != kernel) return nullptr;
  return argument_of(*call, 3, "kernel_args");
}

}  // namespace

Fallbacks supplied_arguments(const python::Function& kernel) {
  Fallbacks fallbacks;
  for (const ast::Parameter* parameter : kernel.definition->parameters) {
    const python::Node* value = parameter->default_value;
    if (value == nullptr) continue;
    fallbacks[parameter->name] = computed_by_source(parameter->name, *value, [&kernel, value](LaunchScope& /*scope*/) {
      return python::evaluate_at_definition(kernel, *value);
    });
  }
  add_all_heuristics(kernel, fallbacks);
  return fallbacks;
}

void check_heuristics(const python::Function& kernel, LaunchScope& scope, std::vector<Diagnostic>& diagnostics) {
  Fallbacks rules;
  add_all_heuristics(kernel, rules);
  for (const auto& [name, rule] : rules) {
    const Node* written = scope.file().args.find(name);
    if (written == nullptr || !written->origin.empty()) continue;
    try {
      const LaunchValue computed = rule.compute(scope);
      const LaunchValue& given = scope.entry(*written).value;
      if (python::equal(to_python(computed, name), to_python(given, name))) continue;
      diagnostics.push_back({Severity::Warning, "heuristic-differs",
                             fmt::format("{} is {}, but the kernel's heuristic gives {} for these arguments; remove "
                                         "this line to follow it",
                                         name, spell(given), spell(computed)),
                             written->position});
    } catch (const InputError&) {
      continue;  // A rule that only Python can evaluate is the reason to give a value.
    }
  }
}

std::vector<NamedValues> all_configurations(const python::Function& kernel) {
  std::vector<NamedValues> all;
  for (const python::Decorator& decorator : kernel.decorators) {
    const python::Node* configs = configs_of(decorator);
    if (configs == nullptr) continue;
    python::located(*configs, [&] {
      for (const Value& config : python::iterate(python::evaluate_at_definition(decorator, *configs))) {
        all.push_back(values_of(config, *configs));
      }
    });
  }
  return all;
}

NamedValues first_configuration(const python::Function& kernel, python::Evaluator& evaluator) {
  try {
    if (std::vector<NamedValues> all = all_configurations(kernel); !all.empty()) return std::move(all.front());
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the first may still be spelt out
  }
  NamedValues values;
  python::Module& module = python::module_of(kernel);
  for (const python::Decorator& decorator : kernel.decorators) {
    const python::Node* configs = configs_of(decorator);
    if (configs == nullptr) continue;
    HostScope scope(evaluator, module);
    int visits = 32;
    if (const ast::Call* config = find_config(*configs, module, scope, visits)) read_config(*config, scope, values);
  }
  return values;
}

LaunchSite read_launch_sites(const python::NamedFunction& kernel, python::Evaluator& evaluator,
                             python::Module& module) {
  LaunchSite site;
  std::vector<const ast::FunctionDef*> functions;
  python::walk(python::syntax_of(module), [&](const python::Node& node) {
    if (const auto* function = node.get_if<ast::FunctionDef>()) functions.push_back(function);
    const python::Node* tuple = cutile_arguments(node, kernel.name);
    if (tuple == nullptr && !is_launch_of(node, kernel.name)) return true;
    HostScope scope(evaluator, module);
    for (const ast::FunctionDef* function : functions) {
      if (function->end.line >= node.start.line) scope.enter(*function, node.start.line);
    }
    const ast::FunctionDef& definition = *kernel.function().definition;
    if (tuple == nullptr) {
      read_site(node.as<ast::Call>(), definition, scope, site);
    } else if (const auto* arguments = scope.definition_of(*tuple)->get_if<ast::Sequence>()) {
      read_positional(arguments->elements, definition, scope, site);
    }
    return false;
  });
  return site;
}

}  // namespace tilescope::frontend
