#include "compiler/python/effects.h"

#include "compiler/python/operations.h"
#include "core/text.h"

namespace tilescope::python {
namespace {

/// The `x` of `x.a[0].b()`, or null.
const ast::Name* root_of(const Node* node) {
  while (node->kind == Kind::Attribute || node->kind == Kind::Subscript || node->kind == Kind::Call) {
    node = children_of(*node)[0];
  }
  return node->get_if<ast::Name>();
}

void add_change(const Node& object, Effects& effects) {
  effects.mutates = true;
  if (const ast::Name* root = root_of(&object)) effects.changed.insert(root->id);
}

void add_target(const Node* target, Effects& effects) {
  if (target == nullptr) return;
  if (const auto* name = target->get_if<ast::Name>()) {
    effects.bound.insert(name->id);
  } else if (target->kind == Kind::Attribute || target->kind == Kind::Subscript) {
    add_change(*target, effects);
  } else {
    for (const Node* element : children_of(*target)) add_target(element, effects);
  }
}

void add_call(const ast::Call& call, Effects& effects) {
  const std::string callee = dotted_name(*call.func);
  if ((callee == "setattr" || callee == "delattr") && !call.args.empty()) add_change(*call.args[0], effects);
  if (callee == "setattr" && !call.args.empty() && call.args[0]->kind == Kind::Subscript) {
    effects.writes_namespace |= dotted_name(*children_of(*call.args[0])[0]) == "sys.modules";
  }
  if (callee == "globals" || callee == "exec") effects.writes_namespace = true;
  const std::string library = callee.substr(0, callee.find('.'));
  if (find_builtin(callee) || is_listed(" triton tl torch np numpy math pytest ", library)) return;
  for (const Node* argument : children_of(call)) {
    if (argument == call.func) continue;
    if (const auto* keyword = argument->get_if<ast::Keyword>()) argument = keyword->value;
    if (const ast::Name* root = root_of(argument)) effects.passed.insert(root->id);
  }
}

void add_attribute(const ast::Attribute& attribute, Effects& effects) {
  constexpr std::string_view kMutators =
      " append extend insert pop popitem remove discard clear sort reverse update setdefault add"
      " difference_update intersection_update symmetric_difference_update __setitem__ __delitem__ __iadd__ ";
  if (is_listed(kMutators, attribute.attr)) add_change(attribute, effects);
  effects.uses_jit |= is_listed(" jit autotune heuristics kernel ", attribute.attr);
}

void add_own_effects(const Node& node, Effects& effects) {
  switch (node.kind) {
    case Kind::Name:
      effects.mentioned.insert(node.as<ast::Name>().id);
      effects.uses_jit |= node.as<ast::Name>().id == "jit";
      break;
    case Kind::Attribute: add_attribute(node.as<ast::Attribute>(), effects); break;
    case Kind::Call: add_call(node.as<ast::Call>(), effects); break;
    case Kind::Assign:
      for (const Node* target : node.as<ast::Assign>().targets) add_target(target, effects);
      break;
    case Kind::AugAssign:
      effects.mutates = true;
      add_target(node.as<ast::AugAssign>().target, effects);
      break;
    case Kind::AnnAssign:
      if (node.as<ast::AnnAssign>().value != nullptr) add_target(node.as<ast::AnnAssign>().target, effects);
      break;
    case Kind::Delete: add_target(&node, effects); break;
    case Kind::For:
    case Kind::NamedExpr:
    case Kind::TypeAlias: add_target(children_of(node)[0], effects); break;
    case Kind::WithItem: add_target(node.as<ast::WithItem>().target, effects); break;
    case Kind::FunctionDef: effects.bound.insert(node.as<ast::FunctionDef>().name); break;
    case Kind::ClassDef: effects.bound.insert(node.as<ast::ClassDef>().name); break;
    case Kind::Alias: {
      const auto& alias = node.as<ast::Alias>();
      effects.bound.insert(alias.as_name.empty() ? alias.name.substr(0, alias.name.find('.')) : alias.as_name);
      break;
    }
    case Kind::Global:
      for (const std::string& name : node.as<ast::Declaration>().names) effects.declared.insert(name);
      break;
    default:
      if (const auto* pattern = node.get_if<ast::Pattern>(); pattern != nullptr && !pattern->name.empty()) {
        effects.bound.insert(pattern->name);
      }
  }
}

}  // namespace

void add_effects(const Node& node, bool into_functions, Effects& effects) {
  add_own_effects(node, effects);
  const auto* function = node.get_if<ast::FunctionDef>();
  const bool has_own_scope = function != nullptr || node.kind == Kind::ClassDef;
  const Names bound = has_own_scope ? effects.bound : Names{};
  for (const Node* child : children_of(node)) {
    if (node.kind == Kind::FunctionDef && !into_functions && child == function->body[0]) break;
    add_effects(*child, into_functions, effects);
  }
  if (has_own_scope) effects.bound = bound;
}

}  // namespace tilescope::python
