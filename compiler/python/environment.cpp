// Reading environment variables, which is how libraries of kernels are configured.

#include <algorithm>
#include <cstdlib>

#include "compiler/python/module.h"
#include "compiler/python/runtime.h"
#include "core/file.h"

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

bool spells(const Node& root, const std::string& name) {
  bool found = false;
  walk(root, [&](const Node& node) {
    found = found || (node.kind == Kind::Constant && node.as<ast::Constant>().text == name) ||
            (node.kind == Kind::Keyword && node.as<ast::Keyword>().name == name);
    return !found;
  });
  return found;
}

/// A large package always has a function somewhere that can set any variable. So one outside the main file counts only
/// if it spells the name, or a call of it does.
void require_unchanged(const std::string& name, const Program& program) {
  const auto fail_at = [&](const Node& node) {
    fail_unknown(fmt::format("the variable {}, which line {} of {} may change,", name, node.start.line,
                             file_name_of(*node.file)));
  };
  Names setters;
  std::vector<const ast::Call*> calls;
  for (const auto& [path, module] : program.modules) {
    if (!module) continue;
    const ast::FunctionDef* function = nullptr;
    walk(module->syntax(), [&](const Node& node) {
      spend(1);
      if (function != nullptr && node.start.line > function->end.line) function = nullptr;
      if (function == nullptr && node.kind == Kind::FunctionDef) function = &node.as<ast::FunctionDef>();
      if (node.kind == Kind::Call) calls.push_back(&node.as<ast::Call>());
      if (!may_change(node, name)) return true;
      if (function == nullptr || module.get() == program.main || spells(*function, name)) fail_at(node);
      setters.insert(function->name);
      return true;
    });
  }
  for (const ast::Call* call : calls) {
    const std::string callee = dotted_name(*call->func);
    if (setters.contains(callee.substr(callee.rfind('.') + 1)) && spells(*call, name)) fail_at(*call);
  }
}

}  // namespace

std::optional<Value> read_environment(const Value& key, const Program& program) {
  const std::string& name = to_string(key, "the name of an environment variable");
  require_unchanged(name, program);
  const char* text = std::getenv(name.c_str());
  return text == nullptr ? std::nullopt : std::optional<Value>(std::string(text));
}

}  // namespace tilescope::python
