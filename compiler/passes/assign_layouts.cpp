#include <algorithm>
#include <utility>

#include "compiler/ir/builder.h"
#include "compiler/passes/layout_plan.h"
#include "compiler/passes/passes.h"

namespace tilescope::passes {
namespace {

using ir::Op;
using ir::Value;
using layout::Layout;

/// Rebuilds the kernel as the plan says. Repeats and conversions stand where the value was defined, so those of a
/// loop's invariants stay outside it.
class PlanWriter {
 public:
  explicit PlanWriter(LoweredKernel& lowered)
      : kernel_(lowered.kernel), layouts_(lowered.layouts), plan_(plan_layouts(lowered.kernel, lowered.warps)) {
    for (Value parameter : kernel_.body.arguments) plan_.carried[parameter] = layout::replicated(lowered.warps);
  }

  /// `yielded` are the values whose layouts the block's yield must match.
  ir::Block rewrite(const ir::Block& block, const std::vector<Value>& yielded, ir::Loc entry) {
    ir::Block rebuilt{block.arguments};
    ir::Builder build(kernel_, rebuilt, entry);
    for (Value argument : block.arguments) define_carried(build, argument);
    const Op* unconverted = nullptr;
    for (const Op& op : block.ops) {
      // The results of a loop are converted once its pipeline has given its shared memory back.
      if (unconverted != nullptr && op.opcode != ir::Opcode::AsyncWait && op.opcode != ir::Opcode::SignalsEnd) {
        for (Value result : std::exchange(unconverted, nullptr)->results) convert_for_demands(build, result);
      }
      build.loc = op.loc;
      if (op.opcode == ir::Opcode::Yield) {
        Op& yield = build.insert(op);
        match_layouts(yield.operands, yielded);
      } else if (class_of(op.opcode) == ir::OpClass::Control) {
        rewrite_control(build, op);
        unconverted = &op;
      } else {
        for (const Instance& instance : plan_.instances[&op]) write_instance(build, op, instance);
        for (Value result : op.results) convert_for_demands(build, result);
      }
    }
    return rebuilt;
  }

 private:
  std::optional<Value> find_version(Value value, const Layout& wanted) {
    for (Value version : versions_[value]) {
      if (layouts_[version] == wanted) return version;
    }
    return std::nullopt;
  }

  /// Scalars and rings have one version, which is the value itself.
  Value version(Value value, const Layout& wanted) {
    if (kernel_.type(value).is_scalar() || wanted.lanes.empty()) return value;
    const std::optional<Value> found = find_version(value, wanted);
    check(found.has_value(), "a value is missing in a layout that was planned");
    return *found;
  }

  /// Puts the last of `values` into the layouts of `targets`.
  void match_layouts(std::vector<Value>& values, const std::vector<Value>& targets) {
    for (size_t i = 0; i < targets.size(); ++i) {
      Value& value = values[values.size() - targets.size() + i];
      value = version(value, plan_.carried[targets[i]]);
    }
  }

  void add_version(Value value, Value version, const Layout& held) {
    layouts_[version] = held;
    versions_[value].push_back(version);
  }

  void define_carried(ir::Builder& build, Value value) {
    add_version(value, value, plan_.carried[value]);
    convert_for_demands(build, value);
  }

  void convert_for_demands(ir::Builder& build, Value value) {
    for (const Layout& wanted : plan_.demands[value]) {
      if (find_version(value, wanted)) continue;
      const Value converted = build.emit(ir::Opcode::Convert, {value}, kernel_.type(value));
      kernel_.set_name(converted, kernel_.name_of(value));
      add_version(value, converted, wanted);
    }
  }

  void write_instance(ir::Builder& build, const Op& op, const Instance& instance) {
    Op copy{op.opcode, op.operands, op.results, op.attributes, {}, op.loc};
    for (size_t i = 0; i < op.operands.size(); ++i) copy.operands[i] = version(op.operands[i], instance.operands[i]);
    for (const ir::Block& region : op.regions) copy.regions.push_back(rewrite(region, {}, op.loc));
    for (size_t i = 0; i < op.results.size(); ++i) {
      if (!versions_[op.results[i]].empty()) copy.results[i] = twin_of(kernel_, op.results[i]);
      add_version(op.results[i], copy.results[i], instance.result);
    }
    build.insert(std::move(copy));
  }

  void rewrite_control(ir::Builder& build, const Op& op) {
    Op copy{op.opcode, op.operands, op.results, op.attributes, {}, op.loc};
    if (op.opcode != ir::Opcode::If) match_layouts(copy.operands, op.results);
    for (const ir::Block& region : op.regions) {
      const bool is_condition = op.opcode == ir::Opcode::While && &region == &op.regions.front();
      copy.regions.push_back(rewrite(region, is_condition ? std::vector<Value>{} : op.results, op.loc));
    }
    build.insert(std::move(copy));
    for (Value result : op.results) add_version(result, result, plan_.carried[result]);
  }

  ir::Kernel& kernel_;
  ValueTable<Layout>& layouts_;
  LayoutPlan plan_;
  ValueTable<std::vector<Value>> versions_;
};

}  // namespace

void assign_layouts(LoweredKernel& lowered) {
  lowered.kernel.body = PlanWriter(lowered).rewrite(lowered.kernel.body, {}, lowered.kernel.loc);
}

}  // namespace tilescope::passes
