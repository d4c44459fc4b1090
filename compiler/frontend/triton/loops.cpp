// `for` and `while`.

#include <fmt/core.h>

#include "compiler/frontend/triton/function.h"

namespace tilescope::triton {
namespace {

namespace ast = python::ast;
using Handles = std::vector<ir::Value>;

void replace_uses(ir::Block& region, const std::unordered_map<ir::Value, ir::Value>& replacements) {
  if (replacements.empty()) return;
  ir::walk(region, [&](ir::Op& op) {
    for (ir::Value& operand : op.operands) {
      if (const auto found = replacements.find(operand); found != replacements.end()) operand = found->second;
    }
  });
}

}  // namespace

std::set<std::string> names_assigned_in(const python::Nodes& body) {
  python::Nodes targets;
  for (const python::Node* statement : body) {
    python::walk(*statement, [&](const python::Node& node) {
      if (const auto* plain = node.get_if<ast::Assign>()) {
        targets.insert(targets.end(), plain->targets.begin(), plain->targets.end());
      }
      if (const auto* update = node.get_if<ast::AugAssign>()) targets.push_back(update->target);
      if (const auto* annotated = node.get_if<ast::AnnAssign>()) targets.push_back(annotated->target);
      if (const auto* loop = node.get_if<ast::For>()) targets.push_back(loop->target);
      return node.kind == python::Kind::If || node.kind == python::Kind::For || node.kind == python::Kind::While;
    });
  }
  std::set<std::string> names;
  for (const python::Node* target : targets) {
    python::walk(*target, [&](const python::Node& node) {
      if (const auto* name = node.get_if<ast::Name>()) names.insert(name->id);
      return true;
    });
  }
  return names;
}

/// The values that a loop carries. The body is lowered once, as if it changed every part of every variable that it
/// assigns; the parts that turn out to stay the same are then dropped.
class Frame::Carry {
 public:
  Carry(Frame& frame, const std::set<std::string>& assigned) : frame_(frame), e_(frame.e_), before_(frame.variables_) {
    e_.count_steps(before_.size());
    for (const std::string& name : assigned) {
      if (!before_.contains(name)) continue;
      names_.push_back(name);
      for (ir::Value part : parts_of(before_.at(name))) initial_.push_back(part);
    }
  }

  /// Sets the variables to stand-ins for the carried values, as they are at the top of a region.
  Handles enter_region() {
    Handles arguments;
    for (ir::Value part : initial_) arguments.push_back(e_.kernel().add_value(e_.type(part)));
    rebind(arguments);
    return arguments;
  }

  /// Ends the body, and so learns which parts it changes.
  void close_body(ir::Block& body, const Handles& arguments) {
    Handles next;
    for (const std::string& name : names_) {
      for (ir::Value part : parts_of(final_value(name))) next.push_back(part);
    }
    Handles yielded;
    for (size_t i = 0; i < next.size(); ++i) {
      const ir::Value plain = e_.without_hints(next[i], ir::index_of(arguments[i]));
      if (plain == arguments[i] || plain == initial_[i]) continue;
      changed_.push_back(i);
      yielded.push_back(next[i]);
    }
    e_.yield(body, std::move(yielded));
    keep_changed(body, arguments);
  }

  /// Gives the region its arguments. The stand-ins for unchanged parts give way to the values from before the loop.
  void keep_changed(ir::Block& region, const Handles& arguments) {
    std::unordered_map<ir::Value, ir::Value> unchanged;
    for (size_t i = 0; i < arguments.size(); ++i) unchanged[arguments[i]] = initial_[i];
    for (size_t i : changed_) {
      region.arguments.push_back(arguments[i]);
      unchanged.erase(arguments[i]);
    }
    replace_uses(region, unchanged);
  }

  /// Adds the carried values to the loop's op, and sets the variables as they are after it.
  void finish(ir::Op& loop) {
    Handles final = initial_;
    for (size_t i : changed_) {
      loop.operands.push_back(initial_[i]);
      final[i] = loop.results.emplace_back(e_.kernel().add_value(e_.type(initial_[i])));
    }
    for (const auto& variable : frame_.variables_) {
      if (before_.contains(variable.first)) continue;
      frame_.forgotten_[variable.first] = "is set only inside a loop; give it a value before the loop";
    }
    rebind(final);
    for (const std::string& name : lost_) frame_.forget(name, "is the counter of an inner loop, and ends with it");
  }

 private:
  void rebind(std::span<const ir::Value> parts) {
    frame_.variables_ = before_;
    for (const std::string& name : names_) {
      const Value& value = frame_.variables_[name] = with_parts(e_, before_.at(name), parts);
      name_parts(e_, value, name);
    }
  }

  const Value& final_value(const std::string& name) {
    const Value& before = before_.at(name);
    const auto after = frame_.variables_.find(name);
    if (after != frame_.variables_.end()) {
      if (same_type(e_, before, after->second)) return after->second;
      const bool is_counter = before.is<python::Int>() && after->second.is<python::Int>();
      if (!is_counter) frame_.fail_changed_type(name, before, after->second, "before the loop");
    }
    lost_.push_back(name);
    return before;
  }

  Frame& frame_;
  Emitter& e_;
  Variables before_;
  std::vector<std::string> names_;
  std::vector<std::string> lost_;
  Handles initial_;
  std::vector<size_t> changed_;
};

void Frame::execute_for(const ast::For& node) {
  if (!node.orelse.empty()) e_.fail("unsupported", "Triton has no `else` on loops; put its statements after the loop");
  const Value iterable = evaluate(*node.iter);
  const auto* range = iterable.get_if<LoopRange>();
  if (range == nullptr || node.target->kind != python::Kind::Name) {
    e_.fail("control-flow",
            "a `for` in a kernel runs one variable over range, tl.range or tl.static_range; index a "
            "tuple with tl.static_range(len(t))");
  }
  if (!range->unrolled) {
    execute_counted(node, *range);
    return;
  }
  for (const Value& index : python::iterate(iterable)) {
    if (result_) break;
    assign(*node.target, index);
    execute(node.body);
  }
}

void Frame::execute_counted(const ast::For& node, const LoopRange& range) {
  DType index_dtype = DType::I8;
  for (const Operand& bound : {range.start, range.stop, range.step}) {
    index_dtype = promote_integers(index_dtype, dtype_of(e_, bound));
  }
  // An unsigned counter could not step down.
  const auto* step = std::get_if<WideInt>(&range.step);
  const DType dtype = step != nullptr && *step < 0 && is_unsigned(index_dtype) ? DType::I64 : index_dtype;
  Handles bounds;
  for (const Operand& bound : {range.start, range.stop, range.step}) bounds.push_back(to_dtype(e_, bound, dtype));

  const std::string& counter = node.target->as<ast::Name>().id;
  variables_.erase(counter);
  ir::Op& loop = emit_for(names_assigned_in(node.body), std::move(bounds), [&](ir::Value index) {
    assign(*node.target, wrap(e_, cast(e_, index, index_dtype)));
    execute(node.body);
  });
  if (range.stages) loop.set(ir::Attr::Stages, *range.stages);
  forget(counter, "is a loop's counter, and has no value after the loop; copy it to a variable set before the loop");
}

ir::Op& Frame::emit_for(const std::set<std::string>& assigned, Handles bounds,
                        const std::function<void(ir::Value)>& body) {
  Carry carry(*this, assigned);
  ir::Block region{.arguments = {e_.kernel().add_value(e_.type(bounds[0]))}};
  {
    const InRegion inside(e_, region);
    const Override looping(in_loop_, true);
    const Handles arguments = carry.enter_region();
    body(region.arguments[0]);
    carry.close_body(region, arguments);
  }
  ir::Op& loop = e_.builder().create(ir::Opcode::For, std::move(bounds));
  loop.regions.push_back(std::move(region));
  carry.finish(loop);
  return loop;
}

void Frame::execute_while(const ast::While& node) {
  if (!node.orelse.empty()) e_.fail("unsupported", "Triton has no `else` on loops; put its statements after the loop");
  emit_while(
      names_assigned_in(node.body), [&] { return scalar_condition(evaluate(*node.test)); },
      [&] { execute(node.body); });
}

void Frame::emit_while(const std::set<std::string>& assigned, const std::function<ir::Value()>& test,
                       const std::function<void()>& body) {
  Carry carry(*this, assigned);
  std::vector<ir::Block> regions(2);
  {
    const InRegion inside(e_, regions[0]);
    const Override looping(in_loop_, true);
    const Handles tested = carry.enter_region();
    e_.yield(regions[0], {test()});
    e_.append_to(regions[1]);
    const Handles arguments = carry.enter_region();
    body();
    carry.close_body(regions[1], arguments);
    carry.keep_changed(regions[0], tested);
  }
  ir::Op& loop = e_.builder().create(ir::Opcode::While, {});
  loop.regions = std::move(regions);
  carry.finish(loop);
}

}  // namespace tilescope::triton
