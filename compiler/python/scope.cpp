// Finding and binding names.

#include "compiler/python/module.h"
#include "compiler/python/runtime.h"
#include "core/text.h"

namespace tilescope::python {

std::optional<Value> find_in_scope(Scope& scope, const std::string& name) {
  bool in_function = false;
  for (Scope* current = &scope; current != nullptr; current = current->parent) {
    // A function sees the module as it is when called, and does not see its class.
    if (in_function && (current->kind == Scope::Kind::Statement || current->kind == Scope::Kind::Class)) continue;
    if (current->kind == Scope::Kind::Statement) {
      std::optional<Value> value = scope.module->find_during(*current, name);
      return value ? value : find_builtin(name);
    }
    if (const auto declared = current->is_global.find(name); declared != current->is_global.end() && declared->second)
      break;
    if (const auto found = current->names.find(name); found != current->names.end()) return found->second;
    if (std::optional<Value> value = current->lookup ? current->lookup(name) : std::nullopt) return value;
    in_function |= current->kind == Scope::Kind::Function;
  }
  std::optional<Value> value = scope.module->find_now(name);
  return value ? value : find_builtin(name);
}

void bind_in_scope(Scope& scope, const std::string& name, std::optional<Value> value) {
  Scope* owner = &scope;
  if (const auto declared = scope.is_global.find(name); declared != scope.is_global.end()) {
    if (declared->second) return scope.module->bind_now(name, std::move(value));
    do {
      owner = owner->parent;
    } while (owner != nullptr && !(owner->kind == Scope::Kind::Function && owner->names.contains(name)));
    if (owner == nullptr) fail_unsupported(fmt::format("assigning to the unbound nonlocal '{}'", name));
  }
  owner->names[name] = std::move(value);
}

void fail_undefined(const Scope& scope, const std::string& name, std::vector<std::string> candidates) {
  for (const Scope* current = &scope; current != nullptr; current = current->parent) {
    for (const auto& entry : current->names) candidates.push_back(entry.first);
  }
  for (std::string& global : scope.module->names()) candidates.push_back(std::move(global));
  std::erase(candidates, name);
  throw InputError("undefined-name",
                   fmt::format("name '{}' is not defined{}", name, suggest_nearest(name, candidates)));
}

}  // namespace tilescope::python
