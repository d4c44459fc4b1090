// Run-time `if`, conditional expressions and early returns.

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/triton/function.h"
#include "compiler/frontend/triton/shapes.h"

namespace tilescope::triton {
namespace {

namespace ast = python::ast;

ir::Value zero_of(Emitter& e, const ir::Type& type) {
  return type.pointer ? cast(e, e.integer(type.with_dtype(DType::I64), 0), type) : e.integer(type, 0);
}

/// Whether running the region unconditionally is free or, in a combine function, necessary.
bool can_speculate(const Emitter& e, const ir::Block& region) {
  return std::ranges::all_of(region.ops, [&](const ir::Op& op) {
    return e.in_combiner ? ir::is_pure(op.opcode) : op.opcode == ir::Opcode::Constant;
  });
}

}  // namespace

/// Makes the op of a Branch, with a result for each IR value on which its sides differ.
class Frame::Merge {
 public:
  Merge(Frame& frame, Branch& branch) : frame_(frame), e_(frame.e_), branch_(branch) {}

  Outcome finish() {
    const Override at_branch(e_.loc, branch_.loc);
    e_.append_to(*branch_.parent);
    const auto& [first, second] = branch_.outcomes;
    Outcome merged;
    if (first.result || second.result) merged.result = merge_results(first.result, second.result);
    if (first.variables || second.variables) merged.variables = merge_variables(first.variables, second.variables);
    if (merged.result && merged.variables) merged.has_returned = merge_parts({has_returned(0), has_returned(1)});
    emit();
    return merged;
  }

 private:
  /// What each side has. A side on which it will not be read has none.
  template <typename T>
  using Sides = std::array<std::optional<T>, 2>;

  ir::Value has_returned(int side) {
    const Outcome& outcome = branch_.outcomes[side];
    if (outcome.result && outcome.variables) return outcome.has_returned;
    const InRegion inside(e_, branch_.regions[side]);
    return e_.integer({DType::Bool}, outcome.result ? 1 : 0);
  }

  ir::Value merge_parts(const Sides<ir::Value>& parts) {
    const auto plain = [&](int side) {
      return e_.without_hints(parts[side] ? *parts[side] : *parts[1 - side], branch_.first_inner_value);
    };
    if (plain(0) == plain(1) && ir::index_of(plain(0)) < branch_.first_inner_value) return plain(0);
    const ir::Type& type = e_.type(plain(0));
    for (int side : {0, 1}) {
      const InRegion inside(e_, branch_.regions[side]);
      yielded_[side].push_back(parts[side] ? *parts[side] : zero_of(e_, type));
    }
    return results_.emplace_back(e_.kernel().add_value(type));
  }

  Value merge_values(const Sides<Value>& values) {
    const Value& model = values[0] ? *values[0] : *values[1];
    const std::array parts{parts_of(values[0].value_or(Value())), parts_of(values[1].value_or(Value()))};
    std::vector<ir::Value> merged;
    for (size_t i = 0; i < std::max(parts[0].size(), parts[1].size()); ++i) {
      const auto part = [&](int side) { return values[side] ? std::optional(parts[side][i]) : std::nullopt; };
      merged.push_back(merge_parts({part(0), part(1)}));
    }
    std::span<const ir::Value> rest(merged);
    return with_parts(e_, model, rest);
  }

  Value merge_results(std::optional<Value> first, std::optional<Value> second) {
    if (first && second) frame_.reconcile(branch_, *first, *second);
    if (first && second && !same_type(e_, *first, *second)) {
      e_.fail("type",
              fmt::format("the result is {} if this run-time condition holds, and {} if not; give both one type",
                          describe(*first), describe(*second)));
    }
    return merge_values({first, second});
  }

  Variables merge_variables(const std::optional<Variables>& first, const std::optional<Variables>& second) {
    Variables names = first.value_or(Variables());
    if (second) names.insert(second->begin(), second->end());
    Variables merged;
    for (const auto& [name, any] : names) {
      const auto find = [&](const std::optional<Variables>& side) {
        return side && side->contains(name) ? std::optional(side->at(name)) : std::nullopt;
      };
      Sides<Value> values{find(first), find(second)};
      if (values[0] && values[1]) frame_.reconcile(branch_, *values[0], *values[1]);
      if (first && second && !survives(name, values)) continue;
      merged[name] = merge_values(values);
      name_parts(e_, merged[name], name);
    }
    return merged;
  }

  bool survives(const std::string& name, const Sides<Value>& values) {
    if (!values[0] || !values[1]) {
      frame_.forget(name, "is set on only one side of a run-time `if`; give it a value before the `if`");
      return false;
    }
    if (same_type(e_, *values[0], *values[1])) return true;
    if (!frame_.fixes_types()) {
      frame_.forget(name, fmt::format("is {} or {}, as a run-time `if` decides; give it one type on both sides",
                                      describe(*values[0]), describe(*values[1])));
      return false;
    }
    if (!parts_of(*values[0]).empty() || !parts_of(*values[1]).empty()) {
      frame_.fail_changed_type(name, *values[0], *values[1], "on the other side of the `if`");
    }
    frame_.forget(name, "is a compile-time value that differs between the sides of a run-time `if`; test a constexpr");
    return false;
  }

  void emit() {
    if (can_speculate(e_, branch_.regions[0]) && can_speculate(e_, branch_.regions[1])) {
      for (ir::Block& region : branch_.regions) e_.block().ops.splice(e_.block().ops.end(), region.ops);
      for (size_t i = 0; i < results_.size(); ++i) {
        const ir::Value condition = broadcast_to(e_, branch_.condition, e_.shape(results_[i]));
        e_.builder().create(ir::Opcode::Select, {condition, yielded_[0][i], yielded_[1][i]}).results = {results_[i]};
      }
      return;
    }
    ir::Op& op = e_.builder().create(ir::Opcode::If, {branch_.condition});
    op.results = results_;
    for (int side : {0, 1}) {
      e_.yield(branch_.regions[side], yielded_[side]);
      op.regions.push_back(std::move(branch_.regions[side]));
    }
  }

  Frame& frame_;
  Emitter& e_;
  Branch& branch_;
  std::array<std::vector<ir::Value>, 2> yielded_;
  std::vector<ir::Value> results_;
};

Frame::Outcome Frame::execute_scope(const python::Nodes& statements, bool ends_function) {
  const Override own_result(result_, std::optional<Value>());
  const Override own_branches(open_branches_, std::list<Branch>());
  execute(statements);
  Outcome outcome{.result = result_};
  if (!result_ && !ends_function) outcome.variables = variables_;
  for (; !open_branches_.empty(); open_branches_.pop_back()) {
    Branch& branch = open_branches_.back();
    branch.outcomes[branch.open_side] = std::move(outcome);
    outcome = Merge(*this, branch).finish();
    --e_.nesting;
  }
  return outcome;
}

ir::Value Frame::scalar_condition(const Value& condition) {
  const std::optional<Operand> operand = as_operand(condition);
  if (!operand || e_.type(to_tensor(e_, *operand)).element_count() != 1) {
    e_.fail("type", fmt::format("a condition must be a scalar, not {}; choose by element with tl.where, or reduce it",
                                describe(condition)));
  }
  return cast(e_, reshape(e_, to_tensor(e_, *operand), {}), DType::Bool);
}

Frame::Branch Frame::begin_branch(ir::Value condition) {
  return {.condition = condition, .parent = &e_.block(), .loc = e_.loc, .first_inner_value = e_.kernel().value_count()};
}

void Frame::leave_open(Branch branch, int side) {
  branch.open_side = side;
  e_.append_to(open_branches_.emplace_back(std::move(branch)).regions[side]);
  ++e_.nesting;
}

void Frame::execute_if(const ast::If& node) {
  const Value test = evaluate(*node.test);
  if (!test.is<Tensor>()) {
    execute(python::truth(test) ? node.body : node.orelse);
    return;
  }
  Branch branch = begin_branch(scalar_condition(test));
  const Variables before = variables_;
  e_.count_steps(before.size());
  for (int side : {0, 1}) {
    const InRegion inside(e_, branch.regions[side]);
    variables_ = before;
    const Outcome& outcome = branch.outcomes[side] = execute_scope(side == 0 ? node.body : node.orelse);
    for (const auto& [name, value] : outcome.variables.value_or(Variables())) {
      const auto old = before.find(name);
      const bool is_counter = old != before.end() && old->second.is<python::Int>() && value.is<python::Int>();
      if (fixes_types() && old != before.end() && !is_counter && !same_type(e_, old->second, value)) {
        fail_changed_type(name, old->second, value, "before the run-time `if`");
      }
    }
  }

  for (int side : {0, 1}) {
    if (branch.outcomes[side].result || branch.outcomes[1 - side].variables) continue;
    variables_ = *branch.outcomes[side].variables;
    leave_open(std::move(branch), side);
    return;
  }
  Outcome merged = Merge(*this, branch).finish();
  if (!merged.variables) {
    result_ = merged.result;
    return;
  }
  variables_ = std::move(*merged.variables);
  if (merged.result) {
    // Several paths go on, so what follows is guarded once, rather than copied into each.
    Branch guard = begin_branch(merged.has_returned);
    guard.outcomes[0].result = merged.result;
    leave_open(std::move(guard), 1);
  }
}

Value Frame::evaluate_conditional(const ast::IfExp& node) {
  const Value test = evaluate(*node.test);
  if (!test.is<Tensor>()) return evaluate(python::truth(test) ? *node.body : *node.orelse);
  return choose(scalar_condition(test), [&](int side) { return evaluate(side == 0 ? *node.body : *node.orelse); });
}

Value Frame::choose(ir::Value condition, const std::function<Value(int)>& side) {
  Branch branch = begin_branch(condition);
  for (int i : {0, 1}) {
    const InRegion inside(e_, branch.regions[i]);
    const Override local_hints(variables_, Variables(variables_));
    branch.outcomes[i].result = stored(side(i));
  }
  return *Merge(*this, branch).finish().result;
}

}  // namespace tilescope::triton
