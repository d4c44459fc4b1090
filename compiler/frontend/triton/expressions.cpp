#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/triton/arithmetic.h"
#include "compiler/frontend/triton/builtins.h"
#include "compiler/frontend/triton/function.h"
#include "compiler/frontend/triton/probe.h"
#include "compiler/python/evaluator.h"
#include "compiler/python/probes.h"
#include "core/text.h"

namespace tilescope::triton {
namespace {

namespace ast = python::ast;
using python::Kind;

constexpr int kMaxCallDepth = 100;

/// Inside a kernel, a list is a tuple.
Value frozen(Value value) { return value.is<python::List>() ? Value::tuple(*value.items()) : std::move(value); }

bool has_run_time_part(const python::Arguments& arguments) {
  const auto is_run_time = [](const Value& value) { return !parts_of(value).empty(); };
  return std::ranges::any_of(arguments.positional, is_run_time) ||
         std::ranges::any_of(arguments.keywords, is_run_time, &std::pair<std::string, Value>::second);
}

/// Plain Python that Triton calls with run-time values, as its own libdevice module is.
bool is_extern(const python::Function& function) {
  return function.find_decorator("triton.language.extern") != nullptr ||
         function.find_decorator("triton.language.builtin") != nullptr;
}

Value inline_call(Emitter& e, const python::Function& function, const python::Arguments& arguments) {
  const Override deeper(e.call_depth, e.call_depth + 1);
  check_call_depth(e, function);
  return Frame(e, function).run(python::bind_with_defaults(function, arguments));
}

}  // namespace

void check_call_depth(Emitter& e, const python::Function& function) {
  if (e.call_depth <= kMaxCallDepth) return;
  e.fail("limit", fmt::format("calls of '{}' nest more than {} deep; helpers are inlined, so recursion must end on a "
                              "constexpr condition",
                              function.name(), kMaxCallDepth));
}

Value call_value(Emitter& e, const Value& callee, const python::Arguments& arguments) {
  if (const auto* external = callee.get_if<python::External>()) {
    return frozen(call_external(e, external->name, arguments));
  }
  if (const auto* function = callee.get_if<python::Function>()) {
    if (function->is_jit() || is_extern(*function)) return inline_call(e, *function, arguments);
    if (has_run_time_part(arguments)) {
      e.fail("type", fmt::format("'{}' runs at compile time, so it cannot take run-time values; decorate it with "
                                 "@triton.jit",
                                 function->name()));
    }
  }
  return frozen(python::call(callee, arguments));
}

Value Frame::evaluate(const Node& node) {
  // The commonest nodes can neither fail nor emit, and need no location.
  if (const auto* name = node.get_if<ast::Name>()) {
    if (const auto found = variables_.find(name->id); found != variables_.end()) {
      Probe::offer(e_, node, found->second, Probe::Use::Read);
      return found->second;
    }
  }
  return at(node, [&] {
    Value value = evaluate_here(node);
    if (node.kind != Kind::Attribute) Probe::offer(e_, node, value, Probe::Use::Read);
    return value;
  });
}

Value Frame::evaluate_here(const Node& node) {
  switch (node.kind) {
    case Kind::Constant: return python::value_of(node.as<ast::Constant>());
    case Kind::Name: return read_global(node.as<ast::Name>());
    case Kind::Attribute: return read_attribute(node.as<ast::Attribute>());
    case Kind::Call: return evaluate_call(node.as<ast::Call>());
    case Kind::BoolOp: return evaluate_logic(node.as<ast::BoolOp>());
    case Kind::Compare: return evaluate_comparison(node.as<ast::Compare>());
    case Kind::IfExp: return evaluate_conditional(node.as<ast::IfExp>());
    case Kind::JoinedStr: return evaluate_text(node.as<ast::Sequence>());
    case Kind::ListComp: return evaluate_comprehension(node.as<ast::Comprehension>());
    case Kind::Tuple:
    case Kind::List: return Value::tuple(evaluate_all(node.as<ast::Sequence>().elements));
    case Kind::Subscript: {
      const Value value = evaluate(*node.as<ast::Subscript>().value);
      return frozen(python::subscript(value, evaluate(*node.as<ast::Subscript>().index)));
    }
    case Kind::Slice: {
      const auto bound = [&](const Node* part) { return part != nullptr ? evaluate(*part) : Value(); };
      const auto& slice = node.as<ast::Slice>();
      return python::Slice{bound(slice.lower), bound(slice.upper), bound(slice.step)};
    }
    case Kind::BinOp: {
      const auto& operation = node.as<ast::BinOp>();
      const Value left = evaluate(*operation.left);
      return python::binary(operation.op, left, evaluate(*operation.right));
    }
    case Kind::UnaryOp: {
      const auto& operation = node.as<ast::UnaryOp>();
      const Value operand = evaluate(*operation.operand);
      return operand.is<Tensor>() ? *operand.as<Tensor>().unary(operation.op) : python::unary(operation.op, operand);
    }
    case Kind::Dict: {
      const auto& entries = node.as<ast::Dict>();
      if (!is_extern(function_) || std::ranges::count(entries.keys, nullptr) > 0) reject(node);
      python::Dict dict;
      for (size_t i = 0; i < entries.keys.size(); ++i) {
        Value key = evaluate(*entries.keys[i]);
        dict.items.emplace_back(std::move(key), evaluate(*entries.values[i]));
      }
      return dict;
    }
    default: reject(node);
  }
}

Value Frame::read_global(const ast::Name& name) {
  if (const std::optional<Value> value = python::find_name(function_, name.id)) return frozen(*value);
  if (const auto found = forgotten_.find(name.id); found != forgotten_.end()) {
    e_.fail("undefined-name", fmt::format("'{}' {}", name.id, found->second));
  }
  std::vector<std::string> locals;
  for (const auto& variable : variables_) locals.push_back(variable.first);
  return python::resolve_name(function_, name, locals);
}

Value Frame::read_attribute(const ast::Attribute& node) {
  const Value owner = evaluate(*node.value);
  if (owner.is<Tensor>() || owner.is<WindowObject>()) {
    if (auto found = owner.as<python::Object>().attribute(node.attr)) return *found;
    std::vector<std::string> names = method_names(owner);
    names.insert(names.end(), {"dtype", "shape", "numel", "type"});
    e_.fail("undefined-name", fmt::format("a {} has no attribute '{}'{}", python::type_name(owner), node.attr,
                                          suggest_nearest(node.attr, names)));
  }
  Value value = python::attribute(owner, node.attr);
  if (const auto* external = value.get_if<python::External>()) check_external(e_, external->name);
  return frozen(std::move(value));
}

python::Values Frame::evaluate_all(const python::Nodes& nodes) {
  python::Values values;
  for (const Node* node : nodes) {
    if (node->kind != Kind::Starred) {
      values.push_back(evaluate(*node));
      continue;
    }
    const python::Values spread = python::iterate(evaluate(*node->as<ast::Wrapper>().value));
    e_.count_steps(spread.size());
    values.insert(values.end(), spread.begin(), spread.end());
  }
  return values;
}

python::Arguments Frame::evaluate_arguments(const ast::Call& node) {
  python::Arguments arguments{evaluate_all(node.args)};
  for (const ast::Keyword* keyword : node.keywords) {
    if (keyword->name.empty()) {
      python::spread_keywords(arguments, evaluate(*keyword->value));
    } else if (!is_extern(function_) || (keyword->name != "_semantic" && keyword->name != "_builder")) {
      arguments.keywords.emplace_back(keyword->name, evaluate(*keyword->value));
    }
  }
  return arguments;
}

Value Frame::evaluate_call(const ast::Call& node) {
  const Value callee = evaluate(*node.func);
  const python::Arguments arguments = evaluate_arguments(node);
  if (const auto* probe = callee.get_if<python::External>(); probe != nullptr && python::is_probe(probe->name)) {
    return python::answer_probe(probe->name, arguments, python::module_of(function_));
  }
  Value result = call_value(e_, callee, arguments);

  // `tl.multiple_of(x, 16)` and its kin mark x itself, even if the result is dropped.
  const auto* subject = node.args.empty() ? nullptr : node.args[0]->get_if<ast::Name>();
  if (subject != nullptr && callee.is<python::External>() && result.is<Tensor>() &&
      arguments.positional[0].is<Tensor>() &&
      e_.without_hints(result.as<Tensor>().value) == e_.without_hints(arguments.positional[0].as<Tensor>().value)) {
    variables_[subject->id] = result;
  }
  return result;
}

/// Constants short-circuit. Run-time operands are all evaluated, and combined elementwise.
Value Frame::evaluate_logic(const ast::BoolOp& node) {
  std::vector<ir::Value> tensors;
  Value last;
  for (const Node* operand : node.values) {
    last = evaluate(*operand);
    if (const auto* tensor = last.get_if<Tensor>()) {
      tensors.push_back(tensor->value);
    } else if (python::truth(last) != node.is_and) {
      return last;
    }
  }
  if (tensors.size() < 2) return tensors.empty() ? last : wrap(e_, tensors[0]);
  for (ir::Value tensor : tensors) {
    if (e_.dtype(tensor) == DType::Bool) continue;
    e_.fail("type", fmt::format("`{}` takes booleans, not {}; compare it with zero", node.is_and ? "and" : "or",
                                describe(e_.type(tensor))));
  }
  ir::Value result = tensors[0];
  for (ir::Value next : std::span(tensors).subspan(1)) {
    result = bitwise(e_, node.is_and ? ir::Opcode::And : ir::Opcode::Or, result, next);
  }
  return wrap(e_, result);
}

Value Frame::evaluate_comparison(const ast::Compare& node) {
  Value left = evaluate(*node.left);
  Value result;
  for (size_t i = 0; i < node.ops.size(); ++i) {
    Value right = evaluate(*node.comparators[i]);
    result = python::compare(node.ops[i], left, right);
    if (node.ops.size() == 1) break;
    if (result.is<Tensor>()) {
      e_.fail("type",
              "comparisons of run-time values cannot be chained; write (a < b) & (b < c), with the parentheses");
    }
    if (!python::truth(result)) break;
    left = std::move(right);
  }
  return result;
}

Value Frame::evaluate_text(const ast::Sequence& node) {
  std::string text;
  for (const Node* part : node.elements) {
    const auto* field = part->get_if<ast::FormattedValue>();
    if (field == nullptr) {
      text += python::str(evaluate(*part));
      continue;
    }
    const Value value = evaluate(*field->value);
    const std::string spec = field->format_spec != nullptr ? python::str(evaluate(*field->format_spec)) : "";
    text += python::format_field(value, field->conversion, spec);
    e_.count_steps(text.size() / 100);
  }
  return text;
}

Value Frame::evaluate_comprehension(const ast::Comprehension& node) {
  if (node.generators.size() != 1) e_.fail("unsupported", "a comprehension in a kernel may have only one `for`");
  const ast::Generator& generator = *node.generators[0];
  const python::Values items = python::iterate(evaluate(*generator.iter));
  const Override local_targets(variables_, Variables(variables_));
  python::Values results;
  for (const Value& item : items) {
    assign(*generator.target, item);
    const auto holds = [&](const Node* condition) { return python::truth(evaluate(*condition)); };
    if (std::ranges::all_of(generator.conditions, holds)) results.push_back(evaluate(*node.element));
  }
  return Value::tuple(std::move(results));
}

}  // namespace tilescope::triton
