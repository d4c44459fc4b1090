// Names of one module that another changes as it is imported. Steps run on demand, so such a change would be missed.

#include <algorithm>

#include "compiler/python/module.h"
#include "compiler/python/runtime.h"

namespace tilescope::python {

std::optional<Module::Imported> Module::own_import(size_t index) {
  const Step& step = steps_[index];
  if (step.alias == nullptr || step.alias->name == "*") return std::nullopt;
  try {
    if (step.node->kind == Kind::Import) {
      Module* module = module_named(step.alias->name, *this);
      return module == nullptr ? std::nullopt : std::optional<Imported>({module});
    }
    Module* source = source_of(step.node->as<ast::Import>(), *this);
    if (source == nullptr) return std::nullopt;
    Module* inner = find_submodule(*source, step.alias->name);
    return inner != nullptr ? Imported{inner} : Imported{source, step.alias->name};
  } catch (const InputError&) {
    return std::nullopt;  // If the kernel needs that module, looking into it fails in the same way.
  }
}

Names Module::globals_assigned_by(const std::string& function) const {
  Effects effects;
  if (const auto found = binders_.find(function); found != binders_.end()) {
    for (const size_t index : found->second) add_effects(*steps_[index].node, true, effects);
  }
  return effects.declared;
}

void Module::note_writes_through(const std::string& name, const Imported& imported, const Step& step, bool is_main) {
  const auto note = [&](const std::string& written) {
    imported.module->changed_elsewhere_.emplace(written, step.node->position());
  };
  const auto* branch = step.node->get_if<ast::If>();
  const auto* assignment = step.node->get_if<ast::Assign>();
  const auto* update = step.node->get_if<ast::AugAssign>();
  walk(branch != nullptr ? *branch->test : *step.node, [&](const Node& node) {
    if (node.kind == Kind::FunctionDef) return false;
    const bool is_whole = imported.name.empty();
    const auto* attribute = node.get_if<ast::Attribute>();
    if (is_whole ? attribute == nullptr || dotted_name(*attribute->value) != name : dotted_name(node) != name) {
      return true;
    }
    const std::string& member = is_whole ? attribute->attr : imported.name;
    for (const std::string& written : imported.module->globals_assigned_by(member)) note(written);
    const bool is_target = (assignment != nullptr && std::ranges::count(assignment->targets, &node) > 0) ||
                           (update != nullptr && update->target == &node);
    // What the main module does to an object is followed when it looks that object up.
    const bool may_alter = !is_main && step.effects.changed.contains(name.substr(0, name.find('.')));
    if ((is_whole && is_target) || may_alter) note(member);
    return false;
  });
}

void Module::note_foreign_writes(int depth) {
  // Each level multiplies the files that every edit must parse.
  constexpr int kMaxDepth = 2;
  if (depth > kMaxDepth || depth >= noted_at_depth_) return;
  noted_at_depth_ = depth;
  const bool is_main = depth == 0;
  for (size_t index = 0; index < steps_.size(); ++index) {
    const ast::Alias* alias = steps_[index].alias;
    if (alias == nullptr || steps_[index].effects.bound.empty()) continue;
    const std::string& bound = *steps_[index].effects.bound.begin();
    const auto mentions = [&](const Step& step) { return step.effects.mentioned.contains(bound); };
    // An import further away is not followed unless the top level uses it, since a library may have thousands.
    if (!is_main && std::ranges::none_of(steps_, mentions)) continue;
    const std::optional<Imported> imported = own_import(index);
    if (!imported) continue;
    imported->module->note_foreign_writes(depth + 1);
    for (size_t later = index + 1; later < steps_.size(); ++later) {
      if (mentions(steps_[later]) && reach(later).possible) {
        note_writes_through(alias->as_name.empty() ? alias->name : alias->as_name, *imported, steps_[later], is_main);
      }
    }
  }
}

void Module::require_unchanged_elsewhere(const std::string& name) const {
  const auto found = changed_elsewhere_.find(name);
  if (found == changed_elsewhere_.end() || find_override(name)) return;
  throw InputError(
      "unknown-value",
      fmt::format("what this statement does to '{}' cannot be known without running Python{}", name, kUnknownCure),
      found->second);
}

}  // namespace tilescope::python
