// Reading environment variables, which is how libraries of kernels are configured.

#include <algorithm>
#include <cstdlib>

#include "compiler/python/module.h"
#include "compiler/python/runtime.h"

namespace tilescope::python {
namespace {

bool is_environment(const Node& node) {
  const std::string name = dotted_name(node);
  return name == "environ" || name.ends_with(".environ");
}

/// Whether `key` may be `name`.
bool may_name(const Node* key, const std::string& name, bool is_helper) {
  const auto* constant = key == nullptr ? nullptr : key->get_if<ast::Constant>();
  return constant == nullptr ? !is_helper : constant->text == name;
}

/// A large package always has a helper somewhere that can set any variable, so one counts only if it names this one.
bool may_change(const Node& node, const std::string& name, bool is_helper) {
  if (const auto* call = node.get_if<ast::Call>()) {
    const auto* method = call->func->get_if<ast::Attribute>();
    if (method == nullptr || !is_environment(*method->value)) return false;
    if (method->attr == "update" || method->attr == "clear") return !is_helper;
    return (method->attr == "setdefault" || method->attr == "pop") && !call->args.empty() &&
           may_name(call->args[0], name, is_helper);
  }
  Nodes targets;
  if (const auto* assign = node.get_if<ast::Assign>()) targets = assign->targets;
  if (const auto* update = node.get_if<ast::AugAssign>()) targets = {update->target};
  if (node.kind == Kind::Delete) targets = children_of(node);
  return std::ranges::any_of(targets, [&](const Node* target) {
    const auto* entry = target->get_if<ast::Subscript>();
    if (entry == nullptr) return is_environment(*target) && !is_helper;
    return is_environment(*entry->value) && may_name(entry->index, name, is_helper);
  });
}

}  // namespace

std::optional<Value> read_environment(const Value& key, const Program& program) {
  const std::string& name = to_string(key, "the name of an environment variable");
  for (const auto& [path, module] : program.modules) {
    if (!module) continue;
    int function_end = 0;
    walk(module->syntax(), [&](const Node& node) {
      if (node.kind == Kind::FunctionDef) function_end = std::max(function_end, node.end.line);
      const bool is_helper = node.start.line <= function_end && module.get() != program.main;
      spend(1);
      if (!may_change(node, name, is_helper)) return true;
      fail_unknown(
          fmt::format("the variable {}, which line {} of {} may change,", name, node.start.line, module->name()));
    });
  }
  const char* text = std::getenv(name.c_str());
  return text == nullptr ? std::nullopt : std::optional<Value>(std::string(text));
}

}  // namespace tilescope::python
