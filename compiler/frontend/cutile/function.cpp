// Expressions, calls and simple statements.

#include "compiler/frontend/cutile/function.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/cutile/builtins.h"
#include "compiler/frontend/triton/shapes.h"
#include "compiler/python/evaluator.h"

namespace tilescope::cutile {
namespace {

namespace ast = python::ast;
using python::Kind;

/// A function or lambda that is defined inside a kernel.
class Closure : public python::Object {
 public:
  Closure(python::Function defined, const Frame::Environment* where)
      : function(std::move(defined)), environment(where) {}

  python::Function function;
  const Frame::Environment* environment;

  std::string type_name() const override { return "function"; }
};

Value inline_call(Emitter& e, const python::Function& function, const python::Arguments& arguments,
                  const Frame::Environment* outer = nullptr) {
  for (const python::Decorator& decorator : function.decorators) {
    if (decorator.name.starts_with("cuda.tile.") || decorator.name.starts_with("functools.") ||
        decorator.name == "builtins.staticmethod") {
      continue;
    }
    e.fail("unsupported", fmt::format("the embedded compiler cannot call '{}' under @{}; use --toolchain cutile",
                                      function.name(), decorator.name));
  }
  const Override deeper(e.call_depth, e.call_depth + 1);
  triton::check_call_depth(e, function);
  return Frame(e, function, outer).run(python::bind_with_defaults(function, arguments));
}

bool is_run_time(const Value& value) { return !triton::parts_of(value).empty(); }

}  // namespace

Value call_anything(Emitter& e, const Value& callee, const python::Arguments& arguments) {
  if (as_element(callee)) {
    return call_builtin(e, "astype", {{*python::bind_arguments("a dtype", "x", arguments)[0], callee}});
  }
  if (const auto* external = callee.get_if<python::External>()) return call_external(e, external->name, arguments);
  if (const auto* function = callee.get_if<python::Function>()) return inline_call(e, *function, arguments);
  if (const auto* closure = callee.get_if<Closure>()) {
    return inline_call(e, closure->function, arguments, closure->environment);
  }
  return python::call(callee, arguments);
}

Frame::~Frame() {
  if (environment_ == nullptr) return;
  environment_->live = nullptr;
  environment_->last = std::move(variables_);
}

void Frame::reconcile(Branch& branch, Value& first, Value& second) {
  if (same_type(e_, first, second)) return;
  if (first.is<python::Tuple>() && second.is<python::Tuple>() && first.items()->size() == second.items()->size()) {
    python::Tuple a = first.as<python::Tuple>();
    python::Tuple b = second.as<python::Tuple>();
    for (size_t i = 0; i < a.items.size(); ++i) reconcile(branch, a.items[i], b.items[i]);
    first = std::move(a);
    second = std::move(b);
    return;
  }
  for (int side : {0, 1}) {
    const triton::InRegion inside(e_, branch.regions[side]);
    Value& value = side == 0 ? first : second;
    value = cutile::materialize(e_, value);
  }
}

ir::Value Frame::scalar_condition(const Value& condition) {
  if (!condition.is<Tile>()) return e_.integer({DType::Bool}, python::truth(condition) ? 1 : 0);
  if (e_.type(condition.as<Tile>().value).element_count() != 1) {
    e_.fail("type", fmt::format("a condition must be a scalar, not {}; choose by element with ct.where, or combine "
                                "masks with & and |",
                                describe(condition)));
  }
  return triton::reshape(e_, convert(e_, condition, {DType::Bool}), {});
}

Value Frame::evaluate_here(const Node& node) {
  switch (node.kind) {
    case Kind::Name: return read_name(node.as<ast::Name>());
    case Kind::Subscript: return read_item(node.as<ast::Subscript>());
    case Kind::Call: return call(node.as<ast::Call>());
    case Kind::BoolOp: return short_circuit(node.as<ast::BoolOp>().is_and, node.as<ast::BoolOp>().values);
    case Kind::Compare: return compare_chain(node.as<ast::Compare>(), evaluate(*node.as<ast::Compare>().left), 0);
    case Kind::JoinedStr: return format_text(node.as<ast::Sequence>());
    case Kind::Lambda: return define(node.as<ast::FunctionDef>());
    case Kind::GeneratorExp: return evaluate_comprehension(node.as<ast::Comprehension>());
    case Kind::Attribute: {
      Value owner = evaluate(*node.as<ast::Attribute>().value);
      // A comparison of constant scalars was folded, but is still a scalar to cuTile.
      if (owner.is<bool>()) owner = cutile::materialize(e_, owner);
      Value value = python::attribute(owner, node.as<ast::Attribute>().attr);
      if (const auto* external = value.get_if<python::External>()) check_external(e_, external->name);
      return value;
    }
    default: return triton::Frame::evaluate_here(node);
  }
}

Value Frame::read_name(const ast::Name& name) {
  if (const auto found = forgotten_.find(name.id); found != forgotten_.end()) {
    e_.fail("undefined-name", fmt::format("'{}' {}", name.id, found->second));
  }
  for (const Environment* scope = outer_; scope != nullptr; scope = scope->outer) {
    const Variables& variables = scope->live != nullptr ? *scope->live : scope->last;
    if (const auto found = variables.find(name.id); found != variables.end()) return found->second;
  }
  return read_global(name);
}

/// A list of arrays may be indexed at run time. Its length is that of the launch, so the index chooses among them.
Value Frame::read_item(const ast::Subscript& node) {
  const Value owner = evaluate(*node.value);
  const Value index = evaluate(*node.index);
  if (owner.items() == nullptr || !index.is<Tile>()) return python::subscript(owner, index);
  const Tile& place = index.as<Tile>();
  if (const auto constant = e_.integer_of(place.value)) return python::subscript(owner, *constant);
  const python::Values& items = *owner.items();
  const auto is_alike = [&](const Value& item) { return item.is<Array>() && same_type(e_, item, items[0]); };
  if (items.empty() || !std::ranges::all_of(items, is_alike) || !place.shape().empty() ||
      !is_integer(place.element())) {
    e_.fail("type",
            "only a list of arrays of one dtype and rank takes a run-time index, an integer scalar; loop over "
            "a tuple with ct.static_iter");
  }
  Handles chosen = triton::parts_of(items[0]);
  for (size_t i = 1; i < items.size(); ++i) {
    const ir::Value is_this = scalar_condition(python::compare(python::CompareOperator::Eq, index, i));
    const Handles parts = triton::parts_of(items[i]);
    for (size_t j = 0; j < parts.size(); ++j) chosen[j] = e_.builder().select(is_this, parts[j], chosen[j]);
  }
  return items[0].as<Array>().holding(chosen);
}

Value Frame::call(const ast::Call& node) {
  const Value callee = evaluate(*node.func);
  const auto* external = callee.get_if<python::External>();
  const bool takes_python = external != nullptr && external->name.starts_with("cuda.tile.static_");
  const Override statically(is_static_, is_static_ || takes_python);
  python::Arguments arguments = evaluate_arguments(node);
  if (is_static_ && callee.is_external("builtins.range")) {
    for (Value& bound : arguments.positional) bound = as_constant(e_, bound);
  }
  if (is_static_ && callee.is<python::Function>()) return python::call(callee, arguments);
  return call_anything(e_, callee, arguments);
}

Value Frame::short_circuit(bool is_and, std::span<const Node* const> operands) {
  Value first = evaluate(*operands[0]);
  if (!as_constant(e_, first).is<Tile>()) {
    if (operands.size() > 1 && python::truth(first) == is_and) return short_circuit(is_and, operands.subspan(1));
    // Unlike Python, cuTile gives a bool, not the operand that decides.
    return is_static_ ? first : Value(python::truth(first));
  }
  const ir::Value condition = scalar_condition(first);
  if (operands.size() == 1) return make_tile(e_, condition);
  return choose(condition, [&](int side) {
    return make_tile(e_,
                     scalar_condition((side == 0) == is_and ? short_circuit(is_and, operands.subspan(1)) : !is_and));
  });
}

Value Frame::compare_chain(const ast::Compare& node, const Value& left, size_t index) {
  const Value right = evaluate(*node.comparators[index]);
  Value holds = python::compare(node.ops[index], left, right);
  if (index + 1 == node.ops.size()) return holds;
  if (!holds.is<Tile>()) return python::truth(holds) ? compare_chain(node, right, index + 1) : holds;
  return choose(scalar_condition(holds), [&](int side) {
    return make_tile(e_, scalar_condition(side == 0 ? compare_chain(node, right, index + 1) : Value(false)));
  });
}

Value Frame::format_text(const ast::Sequence& node) {
  std::vector<Text::Piece> pieces;
  for (const Node* part : node.elements) {
    const auto* field = part->get_if<ast::FormattedValue>();
    Text::Piece piece{evaluate(field != nullptr ? *field->value : *part)};
    if (field != nullptr && field->format_spec != nullptr) piece.spec = python::str(evaluate(*field->format_spec));
    if (field != nullptr && (is_static_ || !(is_run_time(piece.value) || piece.value.is<Text>()))) {
      piece = {python::format_field(as_constant(e_, piece.value), field->conversion, piece.spec)};
    }
    pieces.push_back(std::move(piece));
  }
  std::string text;
  for (const Text::Piece& piece : pieces) {
    if (!piece.value.is<std::string>()) return python::make_object<Text>(pieces);
    text += piece.value.as<std::string>();
    e_.count_steps(text.size() / 100);
  }
  return text;
}

Value Frame::define(const ast::FunctionDef& definition) {
  if (!definition.decorators.empty())
    e_.fail("unsupported", "a function inside a kernel takes no decorators; drop them");
  python::Function function{&definition, function_.scope};
  for (const ast::Parameter* parameter : definition.parameters) {
    const Node* fallback = parameter->default_value;
    function.defaults.push_back(fallback != nullptr ? std::optional(evaluate(*fallback)) : std::nullopt);
  }
  if (environment_ == nullptr) environment_ = &e_.keep(Environment{&variables_, {}, outer_});
  return python::make_object<Closure>(std::move(function), environment_);
}

void Frame::execute_here(const Node& node) {
  switch (node.kind) {
    case Kind::For: return run_for(node.as<ast::For>());
    case Kind::While: {
      const auto& loop = node.as<ast::While>();
      if (!loop.orelse.empty())
        e_.fail("unsupported", "cuTile has no `else` on loops; put its statements after the loop");
      return run_until_exit(
          loop.body, triton::names_assigned_in(loop.body), [&] { return evaluate(*loop.test); }, [] {});
    }
    case Kind::Break:
    case Kind::Continue: result_ = leave(node.kind == Kind::Break ? Exit::Break : Exit::Continue); return;
    case Kind::Return: {
      const Node* expression = node.as<ast::Wrapper>().value;
      const Value value = expression != nullptr ? evaluate(*expression) : Value();
      if (loop_ != nullptr && !value.is_none()) {
        e_.fail("unsupported",
                "the embedded compiler cannot return a value from inside a loop; keep it in a variable "
                "and `break`, or use --toolchain cutile");
      }
      result_ = loop_ != nullptr ? leave(Exit::Return) : value;
      return;
    }
    case Kind::FunctionDef: return bind(node.as<ast::FunctionDef>().name, define(node.as<ast::FunctionDef>()));
    case Kind::Raise: execute_raise(node.as<ast::Raise>());
    case Kind::Assert: e_.fail("unsupported", "cuTile has no `assert`; use ct.assert_ or ct.static_assert");
    case Kind::With: e_.fail("unsupported", "`with` is not supported by the embedded compiler; use --toolchain cutile");
    case Kind::AnnAssign: {
      const auto& annotated = node.as<ast::AnnAssign>();
      if (annotated.value != nullptr) assign(*annotated.target, evaluate(*annotated.value));
      return;
    }
    default: return triton::Frame::execute_here(node);
  }
}

void Frame::execute_raise(const ast::Raise& node) {
  const auto* wrapper = node.exception != nullptr ? node.exception->get_if<ast::Call>() : nullptr;
  if (wrapper == nullptr || wrapper->args.size() != 1 ||
      !evaluate(*wrapper->func).is_external("cuda.tile.static_exception")) {
    e_.fail("unsupported", "a kernel can raise only at compile time; wrap the exception in ct.static_exception");
  }
  const auto* made = wrapper->args[0]->get_if<ast::Call>();
  std::string message = "the kernel raises " + python::dotted_name(made != nullptr ? *made->func : *wrapper->args[0]);
  is_static_ = true;
  if (made != nullptr && !made->args.empty()) message += ": " + python::str(evaluate(*made->args[0]));
  e_.fail("static-assert", std::move(message));
}

}  // namespace tilescope::cutile
