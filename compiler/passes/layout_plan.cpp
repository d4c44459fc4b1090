#include "compiler/passes/layout_plan.h"

#include <algorithm>
#include <utility>

#include "compiler/ir/predicates.h"
#include "compiler/passes/layout_rules.h"

namespace tilescope::passes {
namespace {

using ir::Attr;
using ir::Op;
using ir::Opcode;
using ir::Value;
using layout::Layout;
using Reason = Preference::Reason;

/// Up to this many elements in a thread, loading again costs less than the barriers of a conversion.
constexpr int kMostRepeatedLoads = 16;

class LayoutPlanner {
 public:
  LayoutPlanner(ir::Kernel& kernel, int warps)
      : kernel_(kernel), rules_(kernel, warps), dataflow_(kernel), scalar_(layout::replicated(warps)) {}

  LayoutPlan plan() {
    spread_preferences(kernel_.body);
    ir::walk(kernel_.body, [&](Op& op) { anchor(op); });
    propagate();
    // What is left has no use that cares.
    ir::walk(kernel_.body, [&](Op& op) {
      for (Value result : op.results) {
        const bool undecided = channels_.contains(result) ? !is_decided(result)
                                                          : op.opcode == Opcode::Load && plan_.instances[&op].empty();
        if (undecided) demand(result, rules_.fallback(shape_of(result)));
      }
      propagate();
    });
    return std::move(plan_);
  }

 private:
  const ir::Shape& shape_of(Value value) const { return kernel_.type(value).shape; }
  bool is_decided(Value value) { return !plan_.carried[value].lanes.empty(); }

  std::optional<Preference> strongest(const std::vector<Value>& values) {
    std::optional<Preference> best;
    for (Value value : values) {
      const std::optional<Preference>& next = preferences_[value];
      if (next && (!best || next->reason > best->reason)) best = next;
    }
    return best;
  }

  Preference strongest_or_fallback(const Op& op) {
    return strongest(op.operands).value_or(Preference{rules_.fallback(shape_of(op.operands[0]))});
  }

  Preference own_or_fallback(Value value) {
    return preferences_[value].value_or(Preference{rules_.fallback(shape_of(value))});
  }

  /// Its operands and results all have this layout.
  Layout effect_layout(const Op& op) {
    const Value any = op.operands.empty() ? op.result() : op.operands[0];
    return shape_of(any).empty() ? scalar_ : strongest(op.operands).value_or(own_or_fallback(any)).layout;
  }

  void spread_preferences(ir::Block& block) {
    for (Op& op : block.ops) {
      if (class_of(op.opcode) == ir::OpClass::Control) {
        spread_through_regions(op);
      } else if (!op.results.empty() && !shape_of(op.result()).empty()) {
        const std::optional<Preference> preference = preference_of(op);
        for (Value result : op.results) preferences_[result] = preference;
      }
    }
  }

  /// Ends because a carried value only ever moves to a stronger reason, or once from its first value's to the loop's.
  void spread_through_regions(Op& op) {
    const std::vector<Channel> channels = channels_of(op);
    const auto strengthen = [&](bool on_ties) {
      bool changed = false;
      for (const Channel& channel : channels) {
        const std::optional<Preference> old = preferences_[channel.targets[0]];
        const std::optional<Preference> best = strongest({*channel.sources[1], *channel.sources[0]});
        if (!best) continue;
        if (old && (on_ties && old->layout != best->layout ? old->reason > best->reason : old->reason >= best->reason))
          continue;
        for (Value target : channel.targets) preferences_[target] = best;
        changed = true;
      }
      return changed;
    };
    strengthen(false);
    bool is_first = true;
    do {
      for (ir::Block& region : op.regions) spread_preferences(region);
    } while (strengthen(std::exchange(is_first, false)) && op.opcode != Opcode::If);
  }

  std::optional<Preference> preference_of(const Op& op) {
    if (op.opcode == Opcode::Dot) return Preference{rules_.dot_layouts(op).c, Reason::Dot};
    if (class_of(op.opcode) == ir::OpClass::Lowered) return std::nullopt;
    if (is_atomic(op)) return Preference{write_layout(op), Reason::Memory};
    if (op.opcode == Opcode::Histogram) return Preference{rules_.fallback(shape_of(op.result()))};
    if (op.opcode == Opcode::Gather) {
      const bool keeps_shape = shape_of(op.operands[0]) == shape_of(op.result());
      return keeps_shape ? strongest_or_fallback(op) : own_or_fallback(op.operands[1]);
    }
    if (op.opcode == Opcode::ImpureAsm) return strongest(op.operands).value_or(Preference{effect_layout(op)});
    if (op.opcode == Opcode::Load) {
      if (const std::optional<Layout> coalesced = rules_.coalesced(op)) return Preference{*coalesced, Reason::Memory};
    }
    const bool must_choose = !op.regions.empty() || op.opcode == Opcode::Split;
    std::optional<Preference> preference = must_choose ? strongest_or_fallback(op) : strongest(op.operands);
    const std::optional<Layout> result = preference ? rules_.forward(op, preference->layout) : std::nullopt;
    return result ? std::optional(Preference{*result, preference->reason}) : std::nullopt;
  }

  /// A value that came from memory along the same axis is stored as it lies, if one instruction takes each thread's
  /// run. A longer run would fill every sector in parts, which halves the bandwidth.
  Layout write_layout(const Op& op) {
    const std::optional<Layout> coalesced = rules_.coalesced(op);
    const std::optional<Preference> held = strongest({op.operands[1], op.operands[0]});
    if (!coalesced) return held ? held->layout : rules_.fallback(shape_of(op.operands[0]));
    if (!held || held->reason != Reason::Memory) return *coalesced;
    const layout::Columns along =
        layout::unit_columns(layout::axis_mask(shape_of(op.operands[0]), op.integer(Attr::Axis)));
    const auto first_lane = std::ranges::find(along, held->layout.lanes[0]);
    const layout::Columns run(along.begin(), first_lane);
    const bool fits = layout::bit(run.size()) <= op.integer(Attr::Vector);
    const bool coalesces = fits && layout::slice(held->layout.registers, 0, run.size()) == run;
    return coalesces && held->layout.lanes[0] != 0 ? held->layout : *coalesced;
  }

  /// A tile is written to shared memory as it lies, or else in the widest vectors.
  Layout staging_layout(const Op& store) {
    if (const std::optional<Preference>& held = preferences_[store.operands[2]]) return held->layout;
    const ir::Type& tile = kernel_.type(store.operands[0]);
    const Op* source = dataflow_.definition(store.operands[2]);
    while (source != nullptr && source->opcode == Opcode::Cast) source = dataflow_.definition(source->operands[0]);
    // Addresses that nothing is known of are likely still to be neighbours along the last axis.
    if (source != nullptr && source->opcode == Opcode::Load) return rules_.fallback(tile.shape);
    const int64_t axis = dataflow_.definition(store.operands[0])->integer(Attr::Axis, tile.rank() - 1);
    return rules_.vectors_along(tile, static_cast<int>(axis));
  }

  /// Fixes the ops that exist once, in a layout of their own, and raises their demands.
  void anchor(Op& op) {
    for (const ir::Block& region : op.regions) {
      for (Value argument : region.arguments) {
        if (shape_of(argument).empty()) plan_.carried[argument] = scalar_;
      }
    }
    for (const Channel& channel : channels_of(op)) {
      for (Value target : channel.targets) channels_[target] = channel;
      const Value result = channel.targets.back();
      if (preferences_[result]) decide(channel, preferences_[result]->layout);
      if (shape_of(result).empty()) decide(channel, scalar_);
    }
    if (class_of(op.opcode) == ir::OpClass::Control) return;

    if (op.opcode == Opcode::Dot) {
      const layout::DotLayouts layouts = rules_.dot_layouts(op);
      const auto unless_viewed = [&](size_t side, const Layout& fragments) {
        return dataflow_.viewed_ring(op.operands[side]) ? Layout{} : fragments;
      };
      add_instance(op, {layouts.c, {unless_viewed(0, layouts.a), unless_viewed(1, layouts.b), layouts.c}});
    } else if (op.opcode == Opcode::AsyncCopy) {
      const Layout coalesced = *rules_.coalesced(op);
      add_instance(op, {{}, {{}, scalar_, coalesced, coalesced}});
    } else if (op.opcode == Opcode::SharedStore) {
      add_instance(op, {{}, {{}, scalar_, staging_layout(op)}});
    } else if ((class_of(op.opcode) == ir::OpClass::Lowered && op.opcode != Opcode::SharedLoad) ||
               (op.operands.empty() && op.results.empty())) {
      const bool gives_scalar = !op.results.empty() && shape_of(op.result()).empty();
      add_instance(op, {gives_scalar ? scalar_ : Layout{}, std::vector<Layout>(op.operands.size())});
    } else if (class_of(op.opcode) == ir::OpClass::Write) {
      add_uniform_instance(op, write_layout(op));
    } else if (class_of(op.opcode) == ir::OpClass::Effect) {
      add_uniform_instance(op, effect_layout(op));
    } else if (op.opcode == Opcode::Gather || op.opcode == Opcode::Histogram) {
      // The first operand goes through shared memory, from wherever it lies.
      const Layout result = preferences_[op.result()]->layout;
      Instance instance{result, std::vector(op.operands.size(), result)};
      instance.operands[0] = own_or_fallback(op.operands[0]).layout;
      add_instance(op, std::move(instance));
    } else if (!op.regions.empty()) {
      const Layout operand = strongest_or_fallback(op).layout;
      add_instance(op, {*rules_.forward(op, operand), std::vector(op.operands.size(), operand)});
    } else if (shape_of(op.result()).empty()) {
      add_uniform_instance(op, scalar_);
    } else if (is_anchored(op)) {
      add_uniform_instance(op, preferences_[op.result()]->layout);
    }
  }

  /// Shaping costs nothing, so demands pass through it to the value behind; but a split constrains its operand.
  bool is_anchored(const Op& op) {
    const bool transparent = class_of(op.opcode) == ir::OpClass::Shaping && op.opcode != Opcode::Split;
    return !transparent && preferences_[op.result()].has_value();
  }

  void decide(const Channel& channel, const Layout& chosen) {
    for (Value target : channel.targets) plan_.carried[target] = chosen;
    for (const Value* source : channel.sources) demand(*source, chosen);
  }

  void add_uniform_instance(const Op& op, const Layout& result) {
    if (op.opcode == Opcode::SharedLoad) return add_instance(op, {result, {{}, scalar_}});
    Instance instance{result};
    for (Value operand : op.operands) {
      const bool shaping = class_of(op.opcode) == ir::OpClass::Shaping;
      instance.operands.push_back(shape_of(operand).empty() ? scalar_ : shaping ? rules_.backward(op, result) : result);
    }
    add_instance(op, std::move(instance));
  }

  void add_instance(const Op& op, Instance instance) {
    for (size_t i = 0; i < op.operands.size(); ++i) demand(op.operands[i], instance.operands[i]);
    plan_.instances[&op].push_back(std::move(instance));
  }

  void demand(Value value, const Layout& wanted) {
    const bool is_ring = wanted.lanes.empty();
    if (is_ring || shape_of(value).empty() || std::ranges::count(plan_.demands[value], wanted) > 0) return;
    plan_.demands[value].push_back(wanted);
    pending_.emplace_back(value, wanted);
  }

  /// One demand is followed to its end before the next, so what is free to choose suits its first use.
  void propagate() {
    for (auto& first : std::exchange(pending_, {})) {
      pending_.push_back(std::move(first));
      follow();
    }
  }

  void follow() {
    while (!pending_.empty()) {
      const auto [value, wanted] = std::move(pending_.front());
      pending_.pop_front();
      if (channels_.contains(value)) {
        if (!is_decided(value)) decide(channels_.at(value), wanted);
        continue;
      }
      const Op& op = *dataflow_.definition(value);
      const std::vector<Instance>& instances = plan_.instances[&op];
      const bool is_cheap =
          op.opcode != Opcode::Load || (!op.has(Attr::Volatile) && wanted.register_count() <= kMostRepeatedLoads);
      const bool repeatable = is_cheap && !is_anchored(op);
      const bool present = std::ranges::count(instances, wanted, &Instance::result) > 0;
      if (instances.empty() || (repeatable && !present)) add_uniform_instance(op, wanted);
    }
  }

  ir::Kernel& kernel_;
  LayoutRules rules_;
  Dataflow dataflow_;
  Layout scalar_;
  ValueTable<std::optional<Preference>> preferences_;
  std::unordered_map<Value, Channel> channels_;
  std::deque<std::pair<Value, Layout>> pending_;
  LayoutPlan plan_;
};

}  // namespace

LayoutPlan plan_layouts(ir::Kernel& kernel, int warps) { return LayoutPlanner(kernel, warps).plan(); }

}  // namespace tilescope::passes
