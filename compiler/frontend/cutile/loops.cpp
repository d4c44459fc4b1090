// `for` and `while`, with `break`, `continue` and `return` in them.

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/cutile/arithmetic.h"
#include "compiler/frontend/cutile/function.h"

namespace tilescope::cutile {
namespace {

namespace ast = python::ast;
using python::CompareOperator;
using python::Kind;

constexpr size_t kMaxUnrolled = 1000;

/// Whether the statements hold one of this kind. A `break` in an inner loop belongs to that loop.
bool holds(const python::Nodes& body, Kind kind) {
  bool found = false;
  for (const python::Node* statement : body) {
    python::walk(*statement, [&](const python::Node& node) {
      found = found || node.kind == kind;
      return node.kind == Kind::If || (kind == Kind::Return && (node.kind == Kind::For || node.kind == Kind::While));
    });
  }
  return found;
}

/// Of a constant, or of a parameter in this launch.
std::optional<python::Int> known_value(Emitter& e, const Value& integer) {
  const auto* tile = integer.get_if<Tile>();
  if (tile != nullptr && e.launch_values.contains(tile->value)) return e.launch_values.at(tile->value);
  return as_constant(e, integer).as_integer();
}

/// Start, stop and step, in one dtype. Empty if `iterable` is no range.
Handles bounds_of(Emitter& e, const Value& iterable) {
  python::Values bounds;
  if (const auto* constant = iterable.get_if<python::Range>())
    bounds = {constant->start, constant->stop, constant->step};
  if (const auto* range = iterable.get_if<triton::LoopRange>()) {
    for (const triton::Operand& bound : {range->start, range->stop, range->step}) {
      const auto* handle = std::get_if<ir::Value>(&bound);
      bounds.push_back(handle != nullptr ? make_tile(e, *handle) : Value(std::get<triton::WideInt>(bound)));
    }
  }
  if (!bounds.empty() && known_value(e, bounds[2]).value_or(1) <= 0) {
    e.fail("control-flow",
           "the step of a range must be positive in cuTile; count up, and subtract from the last index");
  }
  const bool is_wide =
      std::ranges::any_of(bounds, [&](const Value& bound) { return bit_width(element_of(e, bound).dtype) == 64; });
  Handles handles;
  for (const Value& bound : bounds) handles.push_back(convert(e, bound, {is_wide ? DType::I64 : DType::I32}));
  return handles;
}

}  // namespace

void Frame::run_for(const ast::For& node) {
  if (!node.orelse.empty()) e_.fail("unsupported", "cuTile has no `else` on loops; put its statements after the loop");
  const Value iterable = evaluate(*node.iter);
  const auto* source = node.iter->get_if<ast::Call>();
  if (source != nullptr && python::dotted_name(*source->func).ends_with("static_iter")) {
    return run_unrolled(node, python::iterate(iterable));
  }
  const Handles bounds = bounds_of(e_, iterable);
  if (bounds.empty() || node.target->kind != Kind::Name) {
    e_.fail("control-flow", "a `for` in a kernel runs one variable over a range; wrap anything else in ct.static_iter");
  }
  run_counted(node, bounds);
}

void Frame::run_unrolled(const ast::For& node, const python::Values& items) {
  if (items.size() > kMaxUnrolled) {
    e_.fail("limit", fmt::format("ct.static_iter unrolls at most {} items; use a plain range", kMaxUnrolled));
  }
  const Loop loop{.is_unrolled = true};
  const Override inside(loop_, &loop);
  for (const Value& item : items) {
    assign(*node.target, item);
    execute(node.body);
  }
}

void Frame::run_counted(const ast::For& node, const Handles& bounds) {
  const std::string& counter = node.target->as<ast::Name>().id;
  std::set<std::string> assigned = triton::names_assigned_in(node.body);
  assigned.insert(counter);
  const Value first = make_tile(e_, bounds[0]);
  // A counter outlives its loop only if it had a value of its type before.
  if (variables_.contains(counter) && !same_type(e_, cutile::materialize(e_, variables_.at(counter)), first)) {
    variables_.erase(counter);
  }
  if (!holds(node.body, Kind::Break) && !holds(node.body, Kind::Return)) {
    prepare_loop(assigned);
    emit_for(assigned, bounds, [&](ir::Value index) {
      run_body(node.body, assigned, [&] { assign(*node.target, make_tile(e_, index)); });
    });
    return;
  }
  const std::string next = fmt::format("next.{}", hidden_variables_++);
  variables_[next] = first;
  assigned.insert(next);
  const auto test = [&] { return python::compare(CompareOperator::Lt, variables_.at(next), make_tile(e_, bounds[1])); };
  run_until_exit(node.body, std::move(assigned), test, [&] {
    assign(*node.target, variables_.at(next));
    variables_[next] = operate(e_, python::BinaryOperator::Add, variables_.at(next), make_tile(e_, bounds[2]));
  });
  variables_.erase(next);
}

void Frame::run_until_exit(const python::Nodes& body, std::set<std::string> assigned,
                           const std::function<Value()>& test, const std::function<void()>& start) {
  const bool may_return = holds(body, Kind::Return);
  const bool may_leave = may_return || holds(body, Kind::Break);
  const std::string exit = fmt::format("exit.{}", hidden_variables_++);
  const auto ended_by = [&](Exit how) {
    return scalar_condition(python::compare(CompareOperator::Eq, variables_.at(exit), static_cast<int>(how)));
  };
  if (may_leave) {
    variables_[exit] = static_cast<int>(Exit::Continue);
    assigned.insert(exit);
  }
  prepare_loop(assigned);
  const auto goes_on = [&] {
    if (!may_leave) return scalar_condition(test());
    // The test may read memory, which it must not do after a `break`.
    const auto side = [&](int i) { return make_tile(e_, scalar_condition(i == 0 ? test() : Value(false))); };
    return scalar_condition(choose(ended_by(Exit::Continue), side));
  };
  emit_while(assigned, goes_on, [&] {
    Value ending = run_body(body, assigned, start);
    if (may_leave) variables_[exit] = std::move(ending);
  });
  if (may_return) {
    Branch guard = begin_branch(ended_by(Exit::Return));
    {
      const triton::InRegion inside(e_, guard.regions[0]);
      guard.outcomes[0].result = loop_ != nullptr ? leave(Exit::Return) : Value();
    }
    leave_open(std::move(guard), 1);
  }
  variables_.erase(exit);
}

void Frame::prepare_loop(const std::set<std::string>& assigned) {
  for (auto& [name, value] : variables_) {
    if (assigned.contains(name)) value = cutile::materialize(e_, value);
  }
}

Value Frame::run_body(const python::Nodes& body, const std::set<std::string>& assigned,
                      const std::function<void()>& start) {
  Loop loop;
  for (const auto& variable : variables_) {
    if (assigned.contains(variable.first)) loop.carried.insert(variable);
  }
  const Override inside(loop_, static_cast<const Loop*>(&loop));
  Node& end = implied_continues_.emplace_back();
  end.kind = Kind::Continue;
  end.file = body.back()->file;
  end.start = body.back()->start;
  python::Nodes statements = body;
  statements.push_back(&end);
  start();
  const Value result = *execute_scope(statements, true).result;
  auto item = result.items()->begin();
  for (const auto& variable : loop.carried) variables_[variable.first] = *++item;
  return result.items()->front();
}

Value Frame::leave(Exit exit) {
  if (loop_ == nullptr) e_.fail("syntax", "`break` and `continue` belong in a loop");
  if (loop_->is_unrolled) {
    e_.fail("control-flow", "a loop over ct.static_iter cannot be left early; put the rest of its body under an `if`");
  }
  python::Values values{cutile::materialize(e_, static_cast<int>(exit))};
  for (const auto& [name, before] : loop_->carried) {
    if (!variables_.contains(name)) e_.fail("type", fmt::format("'{}' {}", name, forgotten_[name]));
    const Value& after = values.emplace_back(cutile::materialize(e_, variables_.at(name)));
    if (same_type(e_, before, after)) continue;
    e_.loc = assigned_at_.at(name);
    e_.fail("type", fmt::format("'{}' is {} before the loop, but becomes {} here; keep one dtype and shape, with "
                                "ct.astype or a first value from ct.zeros or ct.full",
                                name, describe(before), describe(after)));
  }
  return Value::tuple(std::move(values));
}

}  // namespace tilescope::cutile
