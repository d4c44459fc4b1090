#include "compiler/frontend/triton/inductor_meta.h"

#include <algorithm>

#include "compiler/python/evaluator.h"
#include "compiler/python/operations.h"

namespace tilescope::triton {
namespace {

namespace ast = python::ast;
using python::Value;

bool is_inductors(const python::Decorator& decorator) {
  const auto* call = decorator.node->get_if<ast::Call>();
  return call != nullptr && std::ranges::any_of(call->keywords, [&](const ast::Keyword* keyword) {
           return keyword->name == "triton_meta" ||
                  (keyword->name == "meta" && decorator.name.starts_with("torch._inductor."));
         });
}

/// By its syntax, since other entries of the dictionary call into PyTorch.
const python::Node* entry_node(const python::Node& table, std::string_view name) {
  const auto* dict = table.get_if<ast::Dict>();
  for (size_t i = 0; dict != nullptr && i < dict->keys.size(); ++i) {
    const auto* key = dict->keys[i] == nullptr ? nullptr : dict->keys[i]->get_if<ast::Constant>();
    if (key != nullptr && key->text == name) return dict->values[i];
  }
  return nullptr;
}

std::vector<std::pair<Value, Value>> entries_of(const std::optional<Value>& table) {
  if (!table || !table->is<python::Dict>()) return {};
  return table->as<python::Dict>().items;
}

python::Values items_of(const std::optional<Value>& list) {
  if (list && list->is<python::Set>()) return list->as<python::Set>().items;
  return list && list->items() != nullptr ? *list->items() : python::Values{};
}

}  // namespace

std::optional<Value> entry_of(const std::optional<Value>& table, const Value& key) {
  for (const auto& [name, value] : entries_of(table)) {
    if (python::equal(name, key)) return value;
  }
  return std::nullopt;
}

std::optional<InductorMeta> InductorMeta::read(const python::Function& kernel) {
  const auto decorator = std::ranges::find_if(kernel.decorators, is_inductors);
  if (decorator == kernel.decorators.end()) return std::nullopt;
  InductorMeta meta;
  meta.kernel_ = &kernel;
  meta.decorator_ = &*decorator;
  meta.heuristic = decorator->name.substr(decorator->name.rfind('.') + 1);
  meta.position = decorator->node->position();
  meta.parameters.resize(kernel.definition->parameters.size());
  const auto signature = entries_of(meta.find("signature"));
  if (signature.empty()) return std::nullopt;
  for (const auto& [key, type] : signature) {
    Parameter* parameter = meta.parameter_at(key);
    if (parameter != nullptr && type.is<std::string>()) parameter->type = type.as<std::string>();
  }
  for (const auto& [key, value] : entries_of(meta.find("constants"))) {
    if (Parameter* parameter = meta.parameter_at(key)) parameter->constant = value;
  }
  // The decorator's own `configs` are the tuner's.
  for (const ast::Keyword* keyword : decorator->node->as<ast::Call>().keywords) {
    if (const python::Node* facts = entry_node(*keyword->value, "configs")) meta.read_facts(*facts);
  }
  return meta;
}

/// Finds the facts in `AttrsDescriptor(divisible_by_16=(0, 1))`, in `{'tt.divisibility': (0, 1)}` and in
/// `{(0,): [['tt.divisibility', 16]]}`.
void InductorMeta::read_facts(const python::Node& facts) {
  const auto mark = [&](const python::Node* indices, bool divisible) {
    for (const Value& index : items_of(evaluate(indices))) {
      Parameter* parameter = parameter_at(index);
      if (parameter != nullptr && divisible) parameter->divisible = true;
      if (parameter != nullptr && !divisible) parameter->constant = 1;
    }
  };
  python::walk(facts, [&](const python::Node& node) {
    if (const auto* keyword = node.get_if<ast::Keyword>()) {
      if (keyword->name == "divisible_by_16") mark(keyword->value, true);
      if (keyword->name == "equal_to_1") mark(keyword->value, false);
    }
    const auto* dict = node.get_if<ast::Dict>();
    if (dict == nullptr) return true;
    mark(entry_node(node, "tt.divisibility"), true);
    mark(entry_node(node, "tt.equal_to"), false);
    for (size_t i = 0; i < dict->keys.size(); ++i) {
      if (items_of(evaluate(dict->keys[i])).size() != 1) continue;
      for (const Value& fact : items_of(evaluate(dict->values[i]))) {
        if (python::equal(Value::list(items_of(fact)), Value::list({"tt.divisibility", 16}))) mark(dict->keys[i], true);
      }
    }
    return true;
  });
}

InductorMeta::Parameter* InductorMeta::parameter_at(const Value& key) {
  for (size_t i = 0; i < parameters.size(); ++i) {
    const bool named = key.is<std::string>() && key.as<std::string>() == kernel_->definition->parameters[i]->name;
    if (named || key.as_integer() == static_cast<python::Int>(i)) return &parameters[i];
  }
  return nullptr;
}

const python::Node* InductorMeta::find_node(std::string_view name) const {
  const auto& keywords = decorator_->node->as<ast::Call>().keywords;
  const auto own = std::ranges::find(keywords, name, &ast::Keyword::name);
  if (own != keywords.end()) return (*own)->value;
  for (const ast::Keyword* keyword : keywords) {
    if (const python::Node* entry = entry_node(*keyword->value, name)) return entry;
  }
  return nullptr;
}

std::optional<Value> InductorMeta::evaluate(const python::Node* node) const {
  try {
    return node == nullptr ? std::nullopt : std::optional(python::evaluate_at_definition(*decorator_, *node));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::optional<Value> InductorMeta::find(std::string_view name) const { return evaluate(find_node(name)); }

}  // namespace tilescope::triton
