#include <fmt/core.h>

#include "compiler/frontend/triton/function.h"
#include "compiler/frontend/triton/probe.h"

namespace tilescope::triton {
namespace {

namespace ast = python::ast;
using python::Kind;

constexpr int kMaxNesting = 1200;

std::string why_rejected(Kind kind) {
  switch (kind) {
    case Kind::Break: return "Triton has no `break`; put the condition in a `while`";
    case Kind::Continue: return "Triton has no `continue`; put the rest of the body under an `if`";
    case Kind::Raise: return "Triton has no `raise`; use tl.static_assert";
    case Kind::Lambda:
    case Kind::FunctionDef: return "a kernel cannot define functions; move it to the module, with @triton.jit";
    case Kind::Import:
    case Kind::ImportFrom: return "a kernel cannot import; move the import to the module";
    case Kind::Dict:
    case Kind::Set:
    case Kind::DictComp:
    case Kind::SetComp: return "a kernel cannot make dictionaries or sets; use a tuple";
    case Kind::GeneratorExp: return "a kernel cannot make generators; write a list comprehension";
    case Kind::NamedExpr: return "Triton has no `:=`; assign in a statement of its own";
    default: return fmt::format("Python's {} construct is not supported in a kernel; rewrite it", name_of(kind));
  }
}

}  // namespace

Value Frame::run(const python::Values& arguments) {
  return at(*function_.definition, [&] {
    for (size_t i = 0; i < arguments.size(); ++i) {
      bind(function_.definition->parameters[i]->name, arguments[i]);
      Probe::offer(e_, *function_.definition->parameters[i], arguments[i], Probe::Use::Assigned);
    }
    return execute_scope(function_.definition->body, true).result.value_or(Value());
  });
}

ir::Loc Frame::location_of(const Node& node) {
  // A stand-in for a library has no source to point at.
  if (node.start.line == 0) return caller_;
  const auto [entry, is_new] = locations_.try_emplace(&node);
  if (is_new) entry->second = e_.kernel().add_location({node.position(), function_.name(), caller_});
  return entry->second;
}

ir::Loc Frame::enter(const Node& node) {
  const ir::Loc outer = std::exchange(e_.loc, location_of(node));
  e_.count_steps(1);
  if (++e_.nesting > kMaxNesting) {
    e_.fail("limit", fmt::format("expressions, calls and early returns nest more than {} deep here; split them up",
                                 kMaxNesting));
  }
  return outer;
}

void Frame::reject(const Node& node) { e_.fail("unsupported", why_rejected(node.kind)); }

void Frame::execute(const python::Nodes& statements) {
  for (const Node* statement : statements) {
    if (result_) return;
    at(*statement, [&] {
      execute_here(*statement);
      return Value();
    });
  }
}

void Frame::execute_here(const Node& node) {
  switch (node.kind) {
    case Kind::Pass: break;
    case Kind::Expr: execute_expression(*node.as<ast::Wrapper>().value); break;
    case Kind::AnnAssign: execute_annotated(node.as<ast::AnnAssign>()); break;
    case Kind::Return: execute_return(node.as<ast::Wrapper>()); break;
    case Kind::If: execute_if(node.as<ast::If>()); break;
    case Kind::For: execute_for(node.as<ast::For>()); break;
    case Kind::While: execute_while(node.as<ast::While>()); break;
    case Kind::Assert: {
      const auto& assertion = node.as<ast::Assert>();
      python::Arguments arguments{{evaluate(*assertion.test)}};
      if (!e_.debug) break;
      if (!arguments.positional[0].is<Tensor>()) arguments.positional[0] = python::truth(arguments.positional[0]);
      if (assertion.message != nullptr) arguments.positional.push_back(evaluate(*assertion.message));
      call_value(e_, python::External{"triton.language.device_assert"}, arguments);
      break;
    }
    case Kind::Assign: {
      const Value value = stored(evaluate(*node.as<ast::Assign>().value));
      for (const Node* target : node.as<ast::Assign>().targets) assign(*target, value);
      break;
    }
    case Kind::AugAssign: {
      const auto& update = node.as<ast::AugAssign>();
      const Value old = evaluate(*update.target);
      assign(*update.target, stored(python::binary(update.op, old, evaluate(*update.value))));
      break;
    }
    default: reject(node);
  }
}

void Frame::execute_expression(const Node& expression) {
  const Value value = evaluate(expression);
  const auto* call = expression.get_if<ast::Call>();
  const std::string callee = call != nullptr ? python::dotted_name(*call->func) : "";
  if (value.is<WindowObject>() && callee.ends_with(".advance")) {
    e_.fail("type", "advance gives a new block pointer and leaves the old one as it is; assign the result");
  }
}

void Frame::execute_annotated(const ast::AnnAssign& node) {
  if (node.value == nullptr) return;
  const auto* name = node.target->get_if<ast::Name>();
  if (name == nullptr || !evaluate(*node.annotation).is_external("triton.language.constexpr")) {
    assign(*node.target, stored(evaluate(*node.value)));
    return;
  }
  if (variables_.contains(name->id)) {
    e_.fail("type",
            fmt::format("'{}' is already defined, and a constexpr cannot be reassigned; use a new name", name->id));
  }
  assign(*name, evaluate(*node.value));
}

void Frame::execute_return(const ast::Wrapper& node) {
  if (in_loop_) {
    e_.fail("control-flow", "Triton cannot return from inside a loop; keep a flag, and test it after the loop");
  }
  result_ = node.value != nullptr ? stored(evaluate(*node.value)) : Value();
}

void Frame::assign(const Node& target, const Value& value) {
  if (const auto* name = target.get_if<ast::Name>()) {
    bind(name->id, value);
    Probe::offer(e_, target, value, Probe::Use::Assigned);
  } else if (target.kind == Kind::Starred) {
    assign(*target.as<ast::Wrapper>().value, Value::tuple(*value.items()));
  } else if (const auto* targets = target.get_if<ast::Sequence>()) {
    const python::Values items = python::unpack(value, targets->elements);
    for (size_t i = 0; i < items.size(); ++i) assign(*targets->elements[i], items[i]);
  } else {
    e_.fail("type", "tiles and tuples cannot be changed in place; build a new one, as with tl.where, and assign that");
  }
}

void Frame::bind(const std::string& name, const Value& value) {
  if (name != "_") name_parts(e_, value, name);
  variables_[name] = value;
  assigned_at_[name] = e_.loc;
}

void Frame::forget(const std::string& name, std::string reason) {
  variables_.erase(name);
  forgotten_[name] = std::move(reason);
}

void Frame::fail_changed_type(const std::string& name, const Value& before, const Value& after,
                              std::string_view where) {
  e_.loc = assigned_at_.at(name);
  const std::string_view cure =
      as_operand(before) && !before.is<Tensor>()
          ? "a constexpr, or an integer argument equal to 1, cannot change at run time: copy it to a variable first"
          : "keep one dtype and shape, with .to() or a first value from tl.zeros or tl.full";
  e_.fail("type",
          fmt::format("'{}' is {} {}, but becomes {} here; {}", name, describe(before), where, describe(after), cure));
}

}  // namespace tilescope::triton
