#include "compiler/python/module.h"
#include "compiler/python/probes.h"
#include "compiler/python/runtime.h"

namespace tilescope::python {
namespace {

Value evaluate_name(const ast::Name& node, Scope& scope) {
  std::optional<Value> value = find_in_scope(scope, node.id);
  if (!value) fail_undefined(scope, node.id);
  return *value;
}

Value evaluate_attribute(const ast::Attribute& node, Scope& scope) {
  const Value owner = evaluate(*node.value, scope);
  if (scope.module->program().is_trying && owner.is<External>()) {
    // Submodules such as `tl.core` share the language's canonical name, but have more in them.
    const std::string written = dotted_name(*node.value);
    const bool is_exact = !written.ends_with("core") && !written.ends_with("standard") && !written.ends_with("random");
    if (is_exact && library_has(owner.as<External>(), node.attr) == false) {
      throw PythonError("AttributeError", fmt::format("this Triton's {} has no '{}'", written, node.attr), true);
    }
  }
  return attribute(owner, node.attr);
}

Value evaluate_slice(const ast::Slice& node, Scope& scope) {
  const auto part = [&](const Node* bound) { return bound == nullptr ? Value() : evaluate(*bound, scope); };
  return Slice{part(node.lower), part(node.upper), part(node.step)};
}

Value evaluate_subscript(const ast::Subscript& node, Scope& scope) {
  const Value value = evaluate(*node.value, scope);
  const Value index = evaluate(*node.index, scope);
  if (!value.is_external("os.environ")) return subscript(value, index);
  if (std::optional<Value> text = read_environment(index, scope.module->program())) return *text;
  raise("KeyError", fmt::format("the environment has no variable {}", repr(index)));
}

Value evaluate_binary(const ast::BinOp& node, Scope& scope) {
  const Value left = evaluate(*node.left, scope);
  return binary(node.op, left, evaluate(*node.right, scope));
}

Value evaluate_boolean(const ast::BoolOp& node, Scope& scope) {
  Value value;
  for (const Node* operand : node.values) {
    value = evaluate(*operand, scope);
    if (operand == node.values.back() || truth(value) != node.is_and) break;
  }
  return value;
}

Value evaluate_comparison(const ast::Compare& node, Scope& scope) {
  Value left = evaluate(*node.left, scope);
  for (size_t i = 0;; ++i) {
    Value right = evaluate(*node.comparators[i], scope);
    const CompareOperator op = node.ops[i];
    const bool asks_environment =
        right.is_external("os.environ") && (op == CompareOperator::In || op == CompareOperator::NotIn);
    Value result =
        asks_environment
            ? Value(read_environment(left, scope.module->program()).has_value() == (op == CompareOperator::In))
            : compare(op, left, right);
    if (i + 1 == node.ops.size() || !truth(result)) return result;
    left = std::move(right);
  }
}

Value evaluate_walrus(const ast::NamedExpr& node, Scope& scope) {
  Value value = evaluate(*node.value, scope);
  Scope* owner = &scope;
  while (owner->kind == Scope::Kind::Comprehension) owner = owner->parent;
  assign(*node.target, value, *owner);
  return value;
}

Value collect(Kind kind, Values items) {
  if (kind == Kind::Set || kind == Kind::SetComp) return make_set(items);
  return kind == Kind::Tuple ? Value::tuple(std::move(items)) : Value::list(std::move(items));
}

Value evaluate_display(const ast::Sequence& node, Scope& scope) {
  Arguments items;
  for (const Node* element : node.elements) {
    if (element->kind == Kind::Starred) {
      spread_positional(items, evaluate(*element->as<ast::Wrapper>().value, scope));
    } else {
      items.positional.push_back(evaluate(*element, scope));
    }
  }
  return collect(node.kind, std::move(items.positional));
}

Value evaluate_dict(const ast::Dict& node, Scope& scope) {
  Dict dict;
  for (size_t i = 0; i < node.keys.size(); ++i) {
    if (node.keys[i] == nullptr) {
      update_entries(dict, evaluate(*node.values[i], scope));
    } else {
      const Value key = evaluate(*node.keys[i], scope);
      set_entry(dict, key, evaluate(*node.values[i], scope));
    }
  }
  return dict;
}

void generate(const ast::Comprehension& node, size_t level, Scope& scope, Values& results) {
  const Recursion recursion;
  if (level == node.generators.size()) {
    const Value element = evaluate(*node.element, scope);
    results.push_back(node.value == nullptr ? element : Value::tuple({element, evaluate(*node.value, scope)}));
    return;
  }
  const ast::Generator& generator = *node.generators[level];
  for (const Value& item : iterate(evaluate(*generator.iter, scope))) {
    assign(*generator.target, item, scope);
    bool passes = true;
    for (const Node* condition : generator.conditions) passes = passes && truth(evaluate(*condition, scope));
    if (passes) generate(node, level + 1, scope, results);
  }
}

Value evaluate_comprehension(const ast::Comprehension& node, Scope& scope) {
  Values results;
  generate(node, 0, scope.module->new_scope(Scope::Kind::Comprehension, &scope), results);
  if (node.kind != Kind::DictComp) return collect(node.kind, std::move(results));
  Dict dict;
  update_entries(dict, Value::list(std::move(results)));
  return dict;
}

Value evaluate_text(const ast::Sequence& node, Scope& scope) {
  std::string text;
  for (const Node* part : node.elements) text += evaluate(*part, scope).as<std::string>();
  reserve_text(text.size());
  return text;
}

Value evaluate_field(const ast::FormattedValue& node, Scope& scope) {
  const Value value = evaluate(*node.value, scope);
  return format_field(value, node.conversion,
                      node.format_spec == nullptr ? "" : str(evaluate(*node.format_spec, scope)));
}

Value dispatch(const Node& node, Scope& scope) {
  const Recursion recursion;
  spend(kStepCost);
  switch (node.kind) {
    case Kind::Constant: return value_of(node.as<ast::Constant>());
    case Kind::Name: return evaluate_name(node.as<ast::Name>(), scope);
    case Kind::Attribute: return evaluate_attribute(node.as<ast::Attribute>(), scope);
    case Kind::Subscript: return evaluate_subscript(node.as<ast::Subscript>(), scope);
    case Kind::Slice: return evaluate_slice(node.as<ast::Slice>(), scope);
    case Kind::Call: return evaluate_call(node.as<ast::Call>(), scope);
    case Kind::BinOp: return evaluate_binary(node.as<ast::BinOp>(), scope);
    case Kind::UnaryOp: return unary(node.as<ast::UnaryOp>().op, evaluate(*node.as<ast::UnaryOp>().operand, scope));
    case Kind::BoolOp: return evaluate_boolean(node.as<ast::BoolOp>(), scope);
    case Kind::Compare: return evaluate_comparison(node.as<ast::Compare>(), scope);
    case Kind::IfExp: {
      const auto& choice = node.as<ast::IfExp>();
      return evaluate(truth(evaluate(*choice.test, scope)) ? *choice.body : *choice.orelse, scope);
    }
    case Kind::Lambda: return define_function(node.as<ast::FunctionDef>(), scope);
    case Kind::NamedExpr: return evaluate_walrus(node.as<ast::NamedExpr>(), scope);
    case Kind::Tuple:
    case Kind::List:
    case Kind::Set: return evaluate_display(node.as<ast::Sequence>(), scope);
    case Kind::Dict: return evaluate_dict(node.as<ast::Dict>(), scope);
    case Kind::ListComp:
    case Kind::SetComp:
    case Kind::DictComp:
    case Kind::GeneratorExp: return evaluate_comprehension(node.as<ast::Comprehension>(), scope);
    case Kind::JoinedStr: return evaluate_text(node.as<ast::Sequence>(), scope);
    case Kind::FormattedValue: return evaluate_field(node.as<ast::FormattedValue>(), scope);
    case Kind::Starred: throw InputError("syntax", "cannot use a starred expression here");
    default: fail_unsupported(node.kind == Kind::Await ? "'await'" : "'yield'");
  }
}

}  // namespace

Value evaluate(const Node& expression, Scope& scope) {
  return located(expression, [&] { return dispatch(expression, scope); });
}

std::optional<Value> try_evaluate(const Node& expression, Scope& scope) {
  try {
    const Budget budget;
    return evaluate(expression, scope);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace tilescope::python
