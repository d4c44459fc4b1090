#include "app/export/size_use.h"

#include <algorithm>

#include "compiler/ir/kernel.h"

namespace tilescope::exporting {
namespace {

using ir::Opcode;

/// Where an integer or an address comes from. Parameters go by their places.
struct Origin {
  std::set<size_t> parameters;
  std::set<size_t> undivided;      ///< Those that have not become a count of tiles on the way.
  std::optional<size_t> itself;    ///< The parameter that it merely repeats.
  std::optional<int64_t> largest;  ///< Set if it is made of ranges and constants alone.
  std::set<size_t> pointers;
  Counters counters;
  bool is_constant = false;
  bool is_loaded = false;

  void include(const Origin& other) {
    parameters.insert(other.parameters.begin(), other.parameters.end());
    undivided.insert(other.undivided.begin(), other.undivided.end());
    pointers.insert(other.pointers.begin(), other.pointers.end());
    counters.include(other.counters);
    is_loaded = is_loaded || other.is_loaded;
  }
};

class Tracer {
 public:
  explicit Tracer(const ir::Kernel& kernel) : kernel_(kernel), origins_(kernel.value_count()) {
    for (const ir::Value parameter : kernel.body.arguments) {
      const size_t place = found_.parameters.size();
      found_.parameters.emplace_back();
      found_.addresses.emplace_back();
      of(parameter) = kernel.type(parameter).pointer ? Origin{.pointers = {place}} : Origin{{place}, {place}, place};
    }
  }

  SizeUses trace() {
    visit(kernel_.body);
    return std::move(found_);
  }

 private:
  Origin& of(ir::Value value) { return origins_[ir::index_of(value)]; }

  void visit(const ir::Block& block) {
    for (const ir::Op& op : block.ops) {
      Origin origin = origin_of(op);
      if (op.opcode == Opcode::For || op.opcode == Opcode::While) enter_loop(op);
      for (const ir::Block& region : op.regions) {
        visit(region);
        for (const ir::Value yielded : region.yielded()) origin.include(of(yielded));
      }
      for (const ir::Value result : op.results) of(result) = origin;
      note_uses(op);
    }
  }

  void enter_loop(const ir::Op& op) {
    if (op.opcode == Opcode::For) of(op.regions[0].arguments[0]).counters.loop_bounds = of(op.operands[1]).parameters;
    for (const ir::Block& region : op.regions) {
      const size_t skipped = op.operands.size() - region.arguments.size();
      for (size_t i = op.opcode == Opcode::For ? 1 : 0; i < region.arguments.size(); ++i) {
        of(region.arguments[i]).include(of(op.operands[skipped + i]));
      }
    }
  }

  Origin origin_of(const ir::Op& op) {
    switch (op.opcode) {
      case Opcode::Constant: {
        const auto* value = std::get_if<int64_t>(op.find(ir::Attr::Value));
        return value != nullptr && *value >= 0 ? Origin{.largest = *value, .is_constant = true} : Origin{};
      }
      case Opcode::Arange: return {.largest = op.integer(ir::Attr::Start) + kernel_.type(op.result()).shape[0] - 1};
      case Opcode::ProgramId: return {.counters = {.grid_axes = {static_cast<size_t>(op.integer(ir::Attr::Axis))}}};
      case Opcode::Splat:
      case Opcode::Broadcast:
      case Opcode::Reshape:
      case Opcode::Permute:
      case Opcode::Cast:
      case Opcode::Hint: return of(op.operands.front());
      default: break;
    }
    const ir::OpClass kind = ir::class_of(op.opcode);
    if (kind == ir::OpClass::Read || kind == ir::OpClass::Write) return {.is_loaded = true};
    Origin origin;
    for (const ir::Value operand : op.operands) origin.include(of(operand));
    const bool divides = op.opcode == Opcode::Div || op.opcode == Opcode::Rem || op.opcode == Opcode::Shr;
    if (divides || ir::is_comparison(op.opcode)) {
      origin.undivided.clear();
      origin.counters = {};
    }
    if (op.opcode != Opcode::Add && op.opcode != Opcode::Mul) return origin;
    const Origin& left = of(op.operands[0]);
    const Origin& right = of(op.operands[1]);
    int64_t largest = 0;
    if (left.largest && right.largest &&
        !(op.opcode == Opcode::Add ? __builtin_add_overflow(*left.largest, *right.largest, &largest)
                                   : __builtin_mul_overflow(*left.largest, *right.largest, &largest))) {
      origin.largest = largest;
      origin.is_constant = left.is_constant && right.is_constant;
    }
    return origin;
  }

  void note_uses(const ir::Op& op) {
    const std::vector<ir::Value>& operands = op.operands;
    switch (op.opcode) {
      case Opcode::Lt:
      case Opcode::Le:
      case Opcode::Gt:
      case Opcode::Ge:
        if (is_float(kernel_.type(operands[0]).dtype)) return;
        note_limit(op, of(operands[0]), of(operands[1]), op.opcode == Opcode::Lt || op.opcode == Opcode::Ge);
        return note_limit(op, of(operands[1]), of(operands[0]), op.opcode == Opcode::Gt || op.opcode == Opcode::Le);
      case Opcode::Div: return note_step(of(operands[0]), of(operands[1]));
      case Opcode::For:
        note_step(of(operands[1]), of(operands[2]));
        note_unbounded(of(operands[0]));
        return note_unbounded(of(operands[1]));
      case Opcode::While: return note_unbounded(of(op.regions.front().yielded().front()));
      case Opcode::BlockLoad: return note_block(op, kernel_.type(op.result()));
      case Opcode::BlockStore: return note_block(op, kernel_.type(operands.back()));
      case Opcode::AddPtr:
        for (const size_t place : of(operands[0]).pointers) found_.addresses[place].include(of(operands[1]).counters);
        found_.has_narrow_offsets |= bit_width(kernel_.type(operands[1]).dtype) <= 32 && !of(operands[1]).largest;
        return;
      default: return;
    }
  }

  void note_unbounded(const Origin& bound) {
    for (const size_t place : bound.parameters) found_.parameters[place].is_unbounded = true;
  }

  void note_step(const Origin& total, const Origin& step) {
    if (!step.is_constant || step.largest <= 1) return;
    for (const size_t place : total.undivided) found_.parameters[place].steps.insert(*step.largest);
  }

  void note_reach(const Origin& limit, const Origin& index, int64_t beyond) {
    if (index.is_loaded) note_unbounded(limit);
    if (!limit.itself || !index.largest || *index.largest > INT32_MAX) return;
    std::optional<int64_t>& reach = found_.parameters[*limit.itself].reach;
    reach = std::max(reach.value_or(0), *index.largest + beyond);
  }

  void note_limit(const ir::Op& comparison, const Origin& index, const Origin& limit, bool excludes_limit) {
    if (index.is_constant) return;
    note_reach(limit, index, excludes_limit ? 1 : 0);
    if (kernel_.type(comparison.result()).shape.empty()) return;
    for (const size_t place : limit.undivided) found_.parameters[place].masks = true;
  }

  void note_block(const ir::Op& op, const ir::Type& tile) {
    const bool is_padded = !op.text(ir::Attr::Padding).starts_with("unde");
    for (const int64_t axis : op.list(ir::Attr::Checked)) {
      const Origin& extent = of(op.operands[1 + axis]);
      note_reach(extent, of(op.operands[1 + 2 * tile.shape.size() + axis]), tile.shape[axis]);
      for (const size_t place : extent.undivided) found_.parameters[place].masks = true;
      if (extent.itself && !is_padded) found_.parameters[*extent.itself].unpadded_tiles.insert(tile.shape[axis]);
    }
  }

  const ir::Kernel& kernel_;
  std::vector<Origin> origins_;
  SizeUses found_;
};

}  // namespace

void Counters::include(const Counters& other) {
  grid_axes.insert(other.grid_axes.begin(), other.grid_axes.end());
  loop_bounds.insert(other.loop_bounds.begin(), other.loop_bounds.end());
}

SizeUses size_uses(const ir::Kernel& kernel) { return Tracer(kernel).trace(); }

}  // namespace tilescope::exporting
