#include "app/export/launch_formulas.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/launch_value.h"
#include "compiler/python/operations.h"
#include "core/text.h"

namespace tilescope::exporting {
namespace {

namespace ast = python::ast;
using frontend::Node;
using python::Value;

/// Names are replaced by their formulas, which a chain of them could double at each step.
constexpr size_t kLongestFormula = 4000;

std::optional<Formula> constant_formula(const Value& value) {
  if (const auto* real = value.get_if<double>()) return real_formula(*real);
  const std::optional<python::Int> integer = value.as_integer();
  if (!integer || *integer != static_cast<int64_t>(*integer)) return std::nullopt;
  return integer_formula(static_cast<int64_t>(*integer));
}

std::vector<Formula> constant_formulas(const std::vector<int64_t>& values) {
  std::vector<Formula> formulas;
  for (const int64_t value : values) formulas.push_back(integer_formula(value));
  return formulas;
}

const Node* field_of(const WrittenLaunch::Entry& entry, std::string_view key) {
  return entry.node != nullptr && entry.node->kind == Node::Kind::Table ? entry.node->find(key) : nullptr;
}

/// Whether no size can change its value, whatever it is applied to.
bool ignores_sizes(const python::Node& node) {
  if (const auto* attribute = node.get_if<ast::Attribute>()) {
    return is_listed(" dtype ndim dim element_size ", attribute->attr);
  }
  const auto* compare = node.get_if<ast::Compare>();
  if (compare == nullptr || compare->ops.size() != 1) return false;
  const auto* other = compare->comparators[0]->get_if<ast::Constant>();
  return other != nullptr && other->type == ast::Constant::Type::None && compare->left->kind != python::Kind::IfExp &&
         compare->left->kind != python::Kind::BoolOp;
}

/// Applies an operation of two operands to any number of them.
std::optional<Formula> fold(std::string_view operation, const std::vector<Formula>& operands, bool is_real) {
  if (operands.size() <= 2) return apply(operation, operands, is_real);
  const std::optional<Formula> rest = fold(operation, {operands.begin() + 1, operands.end()}, is_real);
  return rest ? apply(operation, {operands.front(), *rest}, is_real) : std::nullopt;
}

}  // namespace

std::string stride_variable(const std::string& tensor, size_t axis) {
  return fmt::format("{}.stride.{}", tensor, axis);
}

/// As in a launch, a value that the file gives wins. But where the heuristic agrees, the value is taken to follow it.
std::optional<LaunchFormulas::Term> LaunchFormulas::heuristic_of(const Entry& entry) {
  if (entry.heuristic == nullptr) return std::nullopt;
  const ast::FunctionDef& rule = *entry.heuristic->definition;
  if (rule.parameters.size() == 1 && rule.body.size() == 1 && rule.body[0]->kind == python::Kind::Return) {
    const Term term{rule.body[0]->as<ast::Wrapper>().value, entry.heuristic};
    const std::optional<Value> value = term.node ? written_.evaluate(*term.node, term.heuristic) : std::nullopt;
    if (value && python::equal(*value, frontend::to_python(entry.value, entry.name))) return term;
    if (value && entry.node != nullptr) return std::nullopt;
  }
  Names all;
  for (const auto& [name, is_real] : variables_) all.insert(name);
  if (all.empty()) return std::nullopt;
  throw MustFix(all, "a launcher cannot follow the heuristic for '" + entry.name + "'");
}

bool LaunchFormulas::is_plain(const Entry& entry) {
  if (entry.node == nullptr || entry.heuristic != nullptr) return false;
  const Node* node = entry.node->kind == Node::Kind::Table ? entry.node->find("value") : entry.node;
  if (node == nullptr || node->kind == Node::Kind::List) return false;
  bool uses_names = false;
  if (node->kind != Node::Kind::String) return true;
  python::walk(written_.parse(*node), [&](const python::Node& part) {
    uses_names = uses_names || entry_named_by({&part}) != nullptr;
    return true;
  });
  return !uses_names;
}

const LaunchFormulas::Entry* LaunchFormulas::tensor_behind(const Entry& entry) {
  const Entry* other = nullptr;
  if (const auto* descriptor = std::get_if<DescriptorSpec>(&entry.value.data)) {
    other = written_.find(descriptor->tensor);
  } else if (!std::holds_alternative<TensorSpec>(entry.value.data)) {
    return nullptr;
  } else if (entry.node != nullptr && entry.node->kind == Node::Kind::String && written_.doubt().empty()) {
    other = entry_named_by({&written_.parse(*entry.node)});
  }
  if (other != nullptr && other != &entry && std::holds_alternative<TensorSpec>(other->value.data)) {
    return tensor_behind(*other);
  }
  return std::holds_alternative<TensorSpec>(entry.value.data) ? &entry : nullptr;
}

/// For `n`, `sizes[0]`, or in a heuristic `args["n"]`.
const LaunchFormulas::Entry* LaunchFormulas::entry_named_by(const Term& term) {
  if (const auto* name = term.node->get_if<ast::Name>()) return term.heuristic ? nullptr : written_.find(name->id);
  const auto* subscript = term.node->get_if<ast::Subscript>();
  if (subscript == nullptr) return nullptr;
  if (const auto* name = subscript->value->get_if<ast::Name>(); name != nullptr && term.heuristic != nullptr) {
    const auto* key = subscript->index->get_if<ast::Constant>();
    return key != nullptr && name->id == term.heuristic->definition->parameters[0]->name ? written_.find(key->text)
                                                                                         : nullptr;
  }
  const Entry* owner = entry_named_by(term.part(subscript->value));
  const auto* items = owner != nullptr ? std::get_if<LaunchValue::Tuple>(&owner->value.data) : nullptr;
  const std::optional<size_t> index = items ? index_in(term.part(subscript->index), items->size()) : std::nullopt;
  return index ? written_.find(fmt::format("{}.{}", owner->name, *index)) : nullptr;
}

std::optional<size_t> LaunchFormulas::index_in(const Term& term, size_t size) {
  if (!variables_of(term).empty()) return std::nullopt;
  std::optional<python::Int> index = written_.evaluate(*term.node, term.heuristic).value_or(Value()).as_integer();
  if (index && *index < 0) *index += size;
  return index && *index >= 0 && *index < size ? std::optional<size_t>(*index) : std::nullopt;
}

Names LaunchFormulas::variables_of(const Term& term) {
  Names found;
  python::walk(*term.node, [&](const python::Node& part) {
    if (ignores_sizes(part)) return false;
    if (const Entry* entry = entry_named_by(term.part(&part))) {
      found.merge(variables_of(*entry));
      return false;
    }
    const auto* name = part.get_if<ast::Name>();
    if (name != nullptr && term.heuristic != nullptr && name->id == term.heuristic->definition->parameters[0]->name) {
      for (const auto& [any, is_real] : variables_) found.insert(any);
    }
    return true;
  });
  return found;
}

Names LaunchFormulas::variables_of(const Node& node) {
  if (variables_.empty()) return {};
  if (node.kind == Node::Kind::String) return variables_of(Term{&written_.parse(node)});
  Names found;
  for (const Node& child : node.children) {
    if (node.kind == Node::Kind::List || is_listed(" shape strides value block ", child.key)) {
      found.merge(variables_of(child));
    }
  }
  return found;
}

Names LaunchFormulas::variables_of(const Entry& entry) {
  if (variables_.contains(entry.name)) return {entry.name};
  // A heuristic may read the argument that it replaces, so the entry is noted before it is complete.
  if (const auto [known, is_new] = dependencies_.try_emplace(entry.name); !is_new) return known->second;
  Names found;
  if (entry.node != nullptr) {
    found = variables_of(*entry.node);
  } else if (!entry.tuple.empty()) {
    found = variables_of(*written_.find(entry.tuple));
  }
  if (const std::optional<Term> rule = found.empty() ? heuristic_of(entry) : std::nullopt) found = variables_of(*rule);
  if (const auto* tensor = std::get_if<TensorSpec>(&entry.value.data)) {
    for (size_t axis = 0; axis < tensor->shape.size(); ++axis) {
      if (variables_.contains(stride_variable(entry.name, axis))) found.insert(stride_variable(entry.name, axis));
    }
  } else if (const auto* items = std::get_if<LaunchValue::Tuple>(&entry.value.data);
             items != nullptr && entry.node != nullptr && entry.node->kind == Node::Kind::List) {
    for (size_t i = 0; i < items->size(); ++i)
      found.merge(variables_of(*written_.find(fmt::format("{}.{}", entry.name, i))));
  }
  return dependencies_[entry.name] = found;
}

Formula LaunchFormulas::variable(const std::string& name) {
  return variable_formula(name, identifiers_.of(name), variables_.at(name));
}

void LaunchFormulas::give_up(const Term& term) {
  throw MustFix(variables_of(term), "a launcher cannot follow an expression that uses it");
}

Formula LaunchFormulas::value_of(const Entry& entry) {
  if (variables_.contains(entry.name)) return variable(entry.name);
  if (const auto known = formulas_.find(entry.name); known != formulas_.end()) return known->second;
  const Names used = variables_of(entry);
  if (used.empty()) {
    if (const std::optional<Formula> constant = constant_formula(frontend::to_python(entry.value, entry.name))) {
      return *constant;
    }
  }
  const std::string why = "a launcher cannot follow the expression for '" + entry.name + "'";
  if (used.empty() || !pending_.insert(entry.name).second) throw MustFix(used, why);
  std::vector<Formula> values;
  try {
    if (entry.node != nullptr && !variables_of(*entry.node).empty()) {
      values = values_of(field_of(entry, "value") != nullptr ? *field_of(entry, "value") : *entry.node);
    } else if (const std::optional<Term> rule = heuristic_of(entry)) {
      values = {scalar(*rule)};
    } else if (!entry.tuple.empty()) {
      values = {items_of(*written_.find(entry.tuple)).at(entry.index)};
    }
  } catch (MustFix& fix) {
    // Where the part that failed is a constant, the whole must become one.
    if (!fix.variables.empty()) throw;
  }
  pending_.erase(entry.name);
  if (values.size() != 1 || values[0].c.size() > kLongestFormula) throw MustFix(used, why);
  return formulas_[entry.name] = values[0];
}

std::vector<Formula> LaunchFormulas::items_of(const Entry& tuple) {
  if (tuple.node != nullptr && tuple.node->kind == Node::Kind::String) return sequence({&written_.parse(*tuple.node)});
  const auto* items = std::get_if<LaunchValue::Tuple>(&tuple.value.data);
  if (items == nullptr) throw MustFix(variables_of(tuple));
  std::vector<Formula> formulas;
  for (size_t i = 0; i < items->size(); ++i) {
    formulas.push_back(value_of(*written_.find(fmt::format("{}.{}", tuple.name, i))));
  }
  return formulas;
}

std::vector<Formula> LaunchFormulas::values_of(const Node& node) {
  if (node.kind == Node::Kind::Float) return {real_formula(node.real)};
  if (node.kind == Node::Kind::Integer || node.kind == Node::Kind::Bool) return {integer_formula(node.integer)};
  if (node.kind == Node::Kind::Table) throw MustFix(variables_of(node));
  if (node.kind == Node::Kind::String) {
    const Term term{&written_.parse(node)};
    const std::optional<Value> value = written_.evaluate(*term.node, nullptr);
    return value && value->items() != nullptr ? sequence(term) : std::vector{scalar(term)};
  }
  std::vector<Formula> formulas;
  for (const Node& child : node.children) {
    const std::vector<Formula> one = values_of(child);
    if (one.size() != 1) throw MustFix(variables_of(node));
    formulas.push_back(one.front());
  }
  return formulas;
}

std::vector<Formula> LaunchFormulas::shape_of(const Entry& tensor) {
  const Node* shape = field_of(tensor, "shape");
  if (shape != nullptr && !variables_of(*shape).empty()) return values_of(*shape);
  if (Names used = shape == nullptr ? variables_of(tensor) : Names{}; !used.empty()) {
    throw MustFix(used, "a launcher cannot follow the expression for '" + tensor.name + "'");
  }
  return constant_formulas(std::get<TensorSpec>(tensor.value.data).shape);
}

std::vector<Formula> LaunchFormulas::strides_of(const Entry& tensor) {
  const Node* given = field_of(tensor, "strides");
  if (given != nullptr && !variables_of(*given).empty()) return values_of(*given);
  if (given != nullptr || variables_of(tensor).empty()) {
    return constant_formulas(std::get<TensorSpec>(tensor.value.data).strides);
  }
  const std::vector<Formula> shape = shape_of(tensor);
  std::vector<Formula> strides;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const std::string name = stride_variable(tensor.name, axis);
    strides.push_back(variables_.contains(name) ? variable(name) : product_of({shape.begin() + axis + 1, shape.end()}));
  }
  return strides;
}

Formula LaunchFormulas::scalar(const Term& term) {
  const std::optional<Value> value = written_.evaluate(*term.node, term.heuristic);
  std::optional<Formula> formula = value ? constant_formula(*value) : std::nullopt;
  if (formula && !variables_of(term).empty()) {
    const bool is_real = formula->is_real;
    try {
      formula = compound(term, is_real);
    } catch (const MustFix& fix) {
      if (!fix.variables.empty()) throw;
      formula.reset();
    }
    if (formula && (formula->is_real != is_real || formula->c.size() > kLongestFormula)) formula.reset();
  }
  if (!formula) give_up(term);
  return *formula;
}

std::optional<Formula> LaunchFormulas::compound(const Term& term, bool is_real) {
  const python::Node& node = *term.node;
  const auto each = [&](const python::Nodes& nodes) {
    std::vector<Formula> operands;
    for (const python::Node* operand : nodes) operands.push_back(scalar(term.part(operand)));
    return operands;
  };
  if (const Entry* entry = entry_named_by(term)) return value_of(*entry);
  if (const auto* binary = node.get_if<ast::BinOp>()) {
    const std::vector<Formula> operands = each({binary->left, binary->right});
    if (binary->op == python::BinaryOperator::FloorDiv || binary->op == python::BinaryOperator::Div) {
      note_division(term.part(binary->left), operands[1], binary->op == python::BinaryOperator::Div);
    }
    return apply(spelling(binary->op), operands, is_real);
  }
  if (const auto* unary = node.get_if<ast::UnaryOp>())
    return apply(spelling(unary->op), each({unary->operand}), is_real);
  if (const auto* both = node.get_if<ast::BoolOp>())
    return fold(both->is_and ? "and" : "or", each(both->values), is_real);
  if (const auto* choice = node.get_if<ast::IfExp>()) {
    if (!variables_of(term.part(choice->test)).empty()) {
      return apply("if", each({choice->test, choice->body, choice->orelse}), is_real);
    }
    const Value test = written_.evaluate(*choice->test, term.heuristic).value_or(Value());
    return scalar(term.part(python::truth(test) ? choice->body : choice->orelse));
  }
  if (const auto* compare = node.get_if<ast::Compare>(); compare != nullptr && compare->ops.size() == 1) {
    return apply(spelling(compare->ops[0]), each({compare->left, compare->comparators[0]}), is_real);
  }
  if (const auto* subscript = node.get_if<ast::Subscript>()) {
    const std::vector<Formula> items = sequence(term.part(subscript->value));
    const std::optional<size_t> index = index_in(term.part(subscript->index), items.size());
    return index ? std::optional(items[*index]) : std::nullopt;
  }
  return node.kind == python::Kind::Call ? call(term, is_real) : std::nullopt;
}

/// A constant that is added, as in `(n + 127) // 128`, is taken to round up.
void LaunchFormulas::note_division(const Term& dividend, const Formula& divisor, bool rounds_up) {
  const auto* sum = dividend.node->get_if<ast::BinOp>();
  if (sum != nullptr && (sum->op == python::BinaryOperator::Add || sum->op == python::BinaryOperator::Sub)) {
    if (variables_of(dividend.part(sum->right)).empty()) return note_division(dividend.part(sum->left), divisor, true);
    if (variables_of(dividend.part(sum->left)).empty()) return note_division(dividend.part(sum->right), divisor, true);
  }
  const auto value = written_.evaluate(*dividend.node, dividend.heuristic).value_or(Value()).as_integer();
  const int64_t by = divisor.constant.value_or(0);
  if (value && by > 1 && *value % by == 0) exact_divisions_.push_back({scalar(dividend), by, rounds_up});
}

std::optional<Formula> LaunchFormulas::call(const Term& term, bool is_real) {
  const auto& node = term.node->as<ast::Call>();
  if (!node.keywords.empty()) return std::nullopt;
  const auto* method = node.func->get_if<ast::Attribute>();
  if (const Entry* owner = method != nullptr ? entry_named_by(term.part(method->value)) : nullptr) {
    const Entry* tensor = tensor_behind(*owner);
    if (tensor == nullptr) return std::nullopt;
    if (method->attr == "numel") return product_of(shape_of(*tensor));
    if (node.args.size() != 1 || (method->attr != "stride" && method->attr != "size")) return std::nullopt;
    const std::vector<Formula> items = method->attr == "size" ? shape_of(*tensor) : strides_of(*tensor);
    const std::optional<size_t> axis = index_in(term.part(node.args[0]), items.size());
    return axis ? std::optional(items[*axis]) : std::nullopt;
  }
  const Value function = written_.evaluate(*node.func, term.heuristic).value_or(Value());
  if (!function.is<python::External>()) return std::nullopt;
  std::vector<Formula> operands;
  for (const python::Node* argument : node.args) operands.push_back(scalar(term.part(argument)));
  const std::string& name = function.as<python::External>().name;
  if (name == "triton.cdiv" && operands.size() == 2) note_division(term.part(node.args[0]), operands[1], true);
  return fold(name, operands, is_real);
}

std::vector<Formula> LaunchFormulas::sequence(const Term& term) {
  const python::Node& node = *term.node;
  if (const Entry* tuple = entry_named_by(term)) return items_of(*tuple);
  std::vector<Formula> items;
  if (node.kind == python::Kind::Tuple || node.kind == python::Kind::List) {
    for (const python::Node* item : node.as<ast::Sequence>().elements) items.push_back(scalar(term.part(item)));
    return items;
  }
  const auto* called = node.get_if<ast::Call>();
  const auto* member = (called != nullptr && called->args.empty() ? called->func : &node)->get_if<ast::Attribute>();
  const Entry* owner = member != nullptr ? entry_named_by(term.part(member->value)) : nullptr;
  if (const Entry* tensor = owner != nullptr ? tensor_behind(*owner) : nullptr) {
    if (member->attr == "shape" || member->attr == "size") return shape_of(*tensor);
    if (member->attr == "stride") return strides_of(*tensor);
  }
  const Value value = written_.evaluate(node, term.heuristic).value_or(Value());
  if (!variables_of(term).empty() || value.items() == nullptr) give_up(term);
  for (const Value& item : *value.items()) {
    const std::optional<Formula> constant = constant_formula(item);
    if (!constant) give_up(term);
    items.push_back(*constant);
  }
  return items;
}

}  // namespace tilescope::exporting
