#include "compiler/python/definitions.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/python/bindings.h"
#include "compiler/python/inner_modules.h"
#include "compiler/python/module.h"
#include "compiler/python/operations.h"
#include "compiler/python/runtime.h"
#include "compiler/python/utf8.h"
#include "core/file.h"

namespace tilescope::python {
namespace {

/// Re-exports and aliases that are followed for one name. Only a file made to be endless has more.
constexpr size_t kMostSteps = 400;

/// Where a name is used: the nodes round it, from the module inwards.
struct Site {
  Module* module = nullptr;
  Nodes chain;
};

struct Target {
  SourcePosition place;
  Module* module = nullptr;  ///< If it is one of the user's.
  std::string library;       ///< Its dotted name, if it is in none of the user's files.
  Site site;                 ///< Ends with the node that binds it.
  const Node* value = nullptr;

  bool found() const { return !place.file.empty() || !library.empty(); }
  const Node* node() const { return site.chain.empty() ? nullptr : site.chain.back(); }
};

int width_of(std::string_view name) { return static_cast<int>(count_code_points(name)); }

bool touches(Point start, int width, Point point) {
  return point.line == start.line && point.column >= start.column && point.column <= start.column + width;
}

/// Whether the point is on the node's own name, not on one of its children.
bool is_named_at(const Node& node, Point point) {
  const auto name_touches = [&](const std::string& name) {
    return touches({node.start.line, Binding{&node}.position().column}, width_of(name), point);
  };
  switch (node.kind) {
    case Kind::Name: return name_touches(node.as<ast::Name>().id);
    case Kind::Keyword: return !node.as<ast::Keyword>().name.empty() && name_touches(node.as<ast::Keyword>().name);
    case Kind::Parameter: return name_touches(node.as<ast::Parameter>().name);
    case Kind::FunctionDef: return name_touches(node.as<ast::FunctionDef>().name);
    case Kind::ClassDef: return name_touches(node.as<ast::ClassDef>().name);
    case Kind::Attribute: {
      const int width = width_of(node.as<ast::Attribute>().attr);
      return touches({node.end.line, node.end.column - width}, width, point);
    }
    case Kind::Alias:
    case Kind::ImportFrom: return !is_before(point, node.start) && !is_before(node.end, point);
    default: return false;
  }
}

/// Extends `chain` to the innermost node that is wanted.
template <typename Wanted>
bool descend(const Node& node, const Wanted& wanted, Nodes& chain) {
  chain.push_back(&node);
  for (const Node* child : children_of(node)) {
    if (descend(*child, wanted, chain)) return true;
  }
  if (wanted(node)) return true;
  chain.pop_back();
  return false;
}

Site site_of(Module& module, const Node& node) {
  Site site{&module};
  descend(module.syntax(), [&](const Node& candidate) { return &candidate == &node; }, site.chain);
  return site;
}

/// Whether names in `child` are looked up in `scope`. Decorators, defaults and annotations are outside a function.
bool sees(const Node& scope, const Node* child) {
  if (const auto* function = scope.get_if<ast::FunctionDef>()) return std::ranges::count(function->body, child) > 0;
  if (const auto* type = scope.get_if<ast::ClassDef>()) return std::ranges::count(type->body, child) > 0;
  return scope.kind == Kind::Module || scope.get_if<ast::Comprehension>() != nullptr;
}

Target module_target(Module* module, std::string dotted) {
  if (module == nullptr || is_stand_in(*module)) return {.library = std::move(dotted)};
  return {.place = {module->path()}, .module = module};
}

Target parameter_target(const Target& callee, const std::string& name) {
  const auto* function = callee.node() != nullptr ? callee.node()->get_if<ast::FunctionDef>() : nullptr;
  if (function == nullptr) return {.library = callee.library};
  const auto found = std::ranges::find(function->parameters, name, &ast::Parameter::name);
  return {.place = found != function->parameters.end() ? (*found)->position() : SourcePosition()};
}

class Resolver {
 public:
  Target at(const Site& site, Point point) {
    const Node& node = *site.chain.back();
    const Node& parent = *site.chain[site.chain.size() - 2];
    if (const auto* keyword = node.get_if<ast::Keyword>()) {
      const auto* call = parent.get_if<ast::Call>();
      return call != nullptr ? parameter_target(origin(*site.module, *call->func), keyword->name) : Target();
    }
    if (const auto* import = node.get_if<ast::Import>()) {
      return module_target(source_of(*import, *site.module), import->module);
    }
    if (const auto* alias = node.get_if<ast::Alias>()) {
      if (parent.kind == Kind::ImportFrom) return imported(*site.module, parent.as<ast::Import>(), alias->name);
      const std::string dotted = alias->name.substr(0, alias->name.find('.', point.column - node.start.column));
      return module_target(module_named(dotted, *site.module), dotted);
    }
    if (node.kind == Kind::Name || node.kind == Kind::Attribute) return expression(*site.module, node);
    return {.place = Binding{&node}.position()};
  }

  Target global(Module& module, const std::string& name) { return in_scope(module, module.syntax(), name, {}); }

  /// Through `a = b`, `a = wrap(b)` and `self`, to the module, class or function that has the attributes.
  Target origin(Target target) {
    const Site& site = target.site;
    if (target.value != nullptr && steps_++ < kMostSteps) return origin(*site.module, *target.value);
    const size_t depth = site.chain.size();
    const bool is_self = depth > 3 && target.node()->kind == Kind::Parameter &&
                         site.chain[depth - 3]->kind == Kind::ClassDef &&
                         site.chain[depth - 2]->as<ast::FunctionDef>().parameters.front() == target.node();
    if (!is_self) return target;
    return {.place = target.place, .site = {site.module, {site.chain.begin(), site.chain.end() - 2}}};
  }

 private:
  Target origin(Module& module, const Node& node) {
    if (const auto* launch = node.get_if<ast::Subscript>()) {
      const Target kernel = origin(module, *launch->value);
      return kernel.node() != nullptr && kernel.node()->kind == Kind::FunctionDef ? kernel : Target();
    }
    const auto* call = node.get_if<ast::Call>();
    if (call == nullptr) return origin(expression(module, node));
    const Target callee = origin(module, *call->func);
    if (callee.library == "triton.jit" && !call->args.empty()) return origin(module, *call->args.front());
    return callee.node() != nullptr && callee.node()->kind == Kind::ClassDef ? callee : Target();
  }

  Target expression(Module& module, const Node& node) {
    if (const auto* name = node.get_if<ast::Name>()) return lookup(site_of(module, node), name->id);
    const auto* attribute = node.get_if<ast::Attribute>();
    return attribute != nullptr ? member(origin(module, *attribute->value), attribute->attr) : Target();
  }

  Target member(const Target& owner, const std::string& name) {
    if (!owner.library.empty()) return {.library = owner.library + "." + name};
    if (owner.module != nullptr) {
      const Target bound = global(*owner.module, name);
      return bound.found() ? bound : module_target(find_submodule(*owner.module, name), {});
    }
    const auto* type = owner.node() != nullptr ? owner.node()->get_if<ast::ClassDef>() : nullptr;
    if (type == nullptr) return {};
    Target found = in_scope(*owner.site.module, *type, name, {});
    for (size_t i = 0; i < type->bases.size() && !found.found() && steps_++ < kMostSteps; ++i) {
      found = member(origin(*owner.site.module, *type->bases[i]), name);
    }
    return found;
  }

  Target lookup(const Site& site, const std::string& name) {
    Point use = site.chain.back()->start;
    bool is_innermost = true;
    bool is_global = false;
    for (size_t i = site.chain.size() - 1; i-- > 0;) {
      const Node& scope = *site.chain[i];
      if (!sees(scope, site.chain[i + 1])) continue;
      const bool is_function = scope.get_if<ast::FunctionDef>() != nullptr;
      is_global |= is_function && declares(scope, Kind::Global, name);
      const bool is_skipped = (is_global && scope.kind != Kind::Module) ||
                              (scope.kind == Kind::ClassDef && !is_innermost) ||
                              (is_function && declares(scope, Kind::Nonlocal, name));
      if (Target target = is_skipped ? Target() : in_scope(*site.module, scope, name, use); target.found()) {
        return target;
      }
      is_innermost = false;
      if (is_function) use = {};  // It may be called at any later time.
    }
    return {.library = find_builtin(name) ? "builtins." + name : ""};
  }

  /// With no `use`, as of the end of the scope.
  Target in_scope(Module& module, const Node& scope, const std::string& name, Point use) {
    std::vector<Binding> bindings = bindings_in(scope, name, use);
    const bool is_undecided = bindings.size() > 1 && scope.kind == Kind::Module && use.line == 0;
    const Node* evaluated = is_undecided ? evaluated_function(module, name) : nullptr;
    // The nearest before the use comes first, then any after it, as a loop may carry those back, then the fallbacks.
    std::ranges::sort(bindings, {}, [&](const Binding& binding) {
      const bool is_later = use.line > 0 && is_before(use, binding.from);
      const int direction = is_later ? 1 : -1;
      return std::tuple(binding.node != evaluated, binding.in_handler, is_later, direction * binding.node->start.line,
                        direction * binding.node->start.column);
    });
    for (const Binding& binding : bindings) {
      if (Target target = bound(module, binding, name); target.found()) return target;
    }
    return {};
  }

  /// Of several `def`s under conditions, the evaluator may know which one holds.
  static const Node* evaluated_function(Module& module, const std::string& name) {
    try {
      const Value value = module.find_final(name).value_or(Value());
      const auto* function = value.get_if<Function>();
      return function != nullptr ? function->definition : nullptr;
    } catch (const InputError&) {
      return nullptr;
    }
  }

  Target bound(Module& module, const Binding& binding, const std::string& name) {
    const auto* alias = binding.node->get_if<ast::Alias>();
    if (alias == nullptr) {
      return {.place = binding.position(), .site = site_of(module, *binding.node), .value = binding.value};
    }
    const std::pair step(alias, name);
    if (std::ranges::count(open_imports_, step) > 0 || steps_++ >= kMostSteps) return {};
    open_imports_.push_back(step);
    Target target = followed(module, binding.value->as<ast::Import>(), *alias, name);
    open_imports_.pop_back();
    return target;
  }

  Target followed(Module& importer, const ast::Import& import, const ast::Alias& alias, const std::string& name) {
    if (import.kind == Kind::Import) {
      const std::string& dotted = alias.as_name.empty() ? name : alias.name;
      return module_target(module_named(dotted, importer), dotted);
    }
    if (alias.name != "*") return imported(importer, import, alias.name);
    Module* source = source_of(import, importer);
    return source == nullptr || is_stand_in(*source) ? Target() : global(*source, name);
  }

  Target imported(Module& importer, const ast::Import& import, const std::string& name) {
    const Target source = module_target(source_of(import, importer), import.module);
    return name == "*" ? source : member(source, name);
  }

  std::vector<std::pair<const ast::Alias*, std::string>> open_imports_;  ///< Which may form a cycle.
  size_t steps_ = 0;
};

Definition conclude(const Target& target, const Module& module, const std::string& name) {
  const std::string& file = target.place.file;
  if (target.library.starts_with("builtins.")) return {{}, fmt::format("'{}' is built into Python.", name)};
  if (!target.library.empty()) {
    return {{}, fmt::format("'{}' comes from {}, which is not among your files.", name, target.library)};
  }
  if (file.empty()) return {{}, fmt::format("No definition of '{}' was found.", name)};
  if (module.program().sources.is_file(file)) return {target.place};
  return {{}, fmt::format("'{}' is the folder {}, which has no __init__.py.", name, folder_of(file))};
}

std::string written_name(const Node& node) {
  if (const auto* attribute = node.get_if<ast::Attribute>()) return attribute->attr;
  if (const auto* keyword = node.get_if<ast::Keyword>()) return keyword->name;
  if (const auto* alias = node.get_if<ast::Alias>()) return alias->name;
  if (const auto* import = node.get_if<ast::Import>()) return std::string(import->level, '.') + import->module;
  return dotted_name(node);
}

}  // namespace

Definition definition_at(Module& module, Point point) {
  const Budget budget;
  Site site{&module};
  if (descend(module.syntax(), [&](const Node& node) { return is_named_at(node, point); }, site.chain)) {
    return conclude(Resolver().at(site, point), module, written_name(*site.chain.back()));
  }
  if (module.damage().empty()) return {{}, "The caret is on no name."};
  const auto distance = [&](const Damage& damage) { return std::abs(damage.error.position.line - point.line); };
  return {{},
          fmt::format("No name can be read here; the statement with the syntax error on line {} is left out.",
                      std::ranges::min(module.damage(), {}, distance).error.position.line)};
}

Definition definition_named(Module& module, const std::string& name, const std::string& parameter) {
  const Budget budget;
  Resolver resolver;
  Target target = resolver.global(module, name);
  const auto is_namesake = [&](const Node& node) {
    return node.kind == Kind::FunctionDef && node.as<ast::FunctionDef>().name == name;
  };
  if (Site site{&module}; !target.found() && descend(module.syntax(), is_namesake, site.chain)) {
    target = {.place = Binding{site.chain.back()}.position(), .site = site};
  }
  if (parameter.empty()) return conclude(target, module, name);
  return conclude(parameter_target(resolver.origin(target), parameter), module, parameter);
}

}  // namespace tilescope::python
