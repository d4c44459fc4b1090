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
bool may_name(const Node* key, const std::string& name) {
  const auto* constant = key == nullptr ? nullptr : key->get_if<ast::Constant>();
  return constant == nullptr || constant->text == name;
}

bool may_change(const Node& node, const std::string& name) {
  if (const auto* call = node.get_if<ast::Call>()) {
    const auto* method = call->func->get_if<ast::Attribute>();
    if (method == nullptr || !is_environment(*method->value)) return false;
    if (method->attr == "update" || method->attr == "clear") return true;
    return (method->attr == "setdefault" || method->attr == "pop") && !call->args.empty() &&
           may_name(call->args[0], name);
  }
  Nodes targets;
  if (const auto* assign = node.get_if<ast::Assign>()) targets = assign->targets;
  if (const auto* update = node.get_if<ast::AugAssign>()) targets = {update->target};
  if (node.kind == Kind::Delete) targets = children_of(node);
  return std::ranges::any_of(targets, [&](const Node* target) {
    const auto* entry = target->get_if<ast::Subscript>();
    return entry == nullptr ? is_environment(*target) : is_environment(*entry->value) && may_name(entry->index, name);
  });
}

}  // namespace

std::optional<Value> read_environment(const Value& key, const Program& program) {
  const std::string& name = to_string(key, "the name of an environment variable");
  for (const auto& [path, module] : program.modules) {
    if (!module) continue;
    walk(module->syntax(), [&](const Node& node) {
      spend(1);
      if (!may_change(node, name)) return true;
      fail_unknown(
          fmt::format("the variable {}, which line {} of {} may change,", name, node.start.line, module->name()));
    });
  }
  const char* text = std::getenv(name.c_str());
  return text == nullptr ? std::nullopt : std::optional<Value>(std::string(text));
}

}  // namespace tilescope::python
