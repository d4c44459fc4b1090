#include "compiler/python/type_hints.h"

#include <algorithm>

#include "compiler/python/evaluator.h"
#include "compiler/python/parser.h"
#include "compiler/python/runtime.h"

namespace tilescope::python {
namespace {

Value make_alias(Value origin, const Value& index) {
  return make_object<GenericAlias>(std::move(origin), index.is<Tuple>() ? *index.items() : Values{index});
}

/// Whether the alias only adds metadata to its first argument.
bool annotates(const GenericAlias& alias) {
  if (const auto* inner = alias.origin.get_if<GenericAlias>()) return annotates(*inner);
  return alias.origin.is_external("typing.Annotated") || alias.origin.as<External>().name.starts_with("cuda.tile.");
}

}  // namespace

std::optional<Value> GenericAlias::subscript(const Value& index) const {
  return make_alias(make_object<GenericAlias>(*this), index);
}

std::optional<Value> subscript_type(const Value& type, const Value& index) {
  const auto* library = type.get_if<External>();
  if (library == nullptr) return std::nullopt;
  for (const char* name : {"cuda.tile.Constant", "cuda.tile.IndexedWithInt64", "cuda.tile.ScalarInt64",
                           "builtins.tuple", "builtins.list", "builtins.dict", "builtins.type"}) {
    if (library->name == name) return make_alias(type, index);
  }
  const bool is_generic = library->name.starts_with("typing.") || library->name.starts_with("collections.abc.");
  return is_generic ? std::optional(make_alias(type, index)) : std::nullopt;
}

Value evaluate_annotation(const Function& function, const ast::Parameter& parameter) {
  const auto evaluate = [&](const Node* node) {
    return node == nullptr || node->kind == Kind::BinOp ? Value() : evaluate_at_definition(function, *node);
  };
  Value hint = evaluate(parameter.annotation);
  if (!hint.is<std::string>()) return hint;
  const SyntaxTree quoted = parse_expression(hint.as<std::string>(), parameter.annotation->position());
  // A lambda's value would outlive its tree.
  walk(*quoted.root, [](const Node& node) {
    if (node.kind == Kind::Lambda) fail_unsupported("a lambda in a quoted annotation");
    return true;
  });
  return evaluate(quoted.root);
}

Values hint_parts(const Value& hint) {
  const Recursion recursion;
  spend(kStepCost);
  const auto* alias = hint.get_if<GenericAlias>();
  if (alias == nullptr || !annotates(*alias)) return {hint};
  Values parts = hint_parts(alias->origin);
  for (const Value& argument : alias->arguments) {
    for (Value& part : hint_parts(argument)) parts.push_back(std::move(part));
  }
  return parts;
}

bool marks_constant(const Value& hint) {
  const Budget budget(Budget::Share::Outer);
  return std::ranges::any_of(hint_parts(hint), [](const Value& part) {
    return part.is_external("cuda.tile.Constant") || (part.is<Object>() && type_name(part) == "ConstantAnnotation");
  });
}

}  // namespace tilescope::python
