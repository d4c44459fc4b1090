#include "app/jobs/inspecting/tracing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <set>
#include <unordered_map>

#include "compiler/layout/listing_syntax.h"
#include "compiler/passes/passes.h"
#include "core/text.h"

namespace tilescope::jobs {
namespace {

using ir::Op;
using ir::Opcode;
using layout::ListedTile;
using layout::ListedTiles;

/// From a value that compilers drop to the one that takes its place.
using Replacements = std::unordered_map<ir::Value, ir::Value>;

/// `simplify` removes no op, so what it merges shows in the operands that it changes.
void note_simplifications(ir::Kernel& kernel, Replacements& replacements) {
  std::vector<std::tuple<const Op*, Opcode, std::vector<ir::Value>>> before;
  ir::walk(kernel.body, [&](const Op& op) { before.emplace_back(&op, op.opcode, op.operands); });
  const passes::Dataflow dataflow(kernel);
  passes::simplify(kernel);
  std::set<const Op*> alive;
  ir::walk(kernel.body, [&](const Op& op) { alive.insert(&op); });
  for (const auto& [op, opcode, operands] : before) {
    if (!alive.contains(op)) continue;
    for (size_t i = 0; i < std::min(operands.size(), op->operands.size()); ++i) {
      if (op->opcode == opcode && operands[i] != op->operands[i])
        replacements.try_emplace(operands[i], op->operands[i]);
      const Op* term = dataflow.definition(operands[i]);
      const bool accumulates = opcode == Opcode::Add && op->opcode == Opcode::Dot && alive.contains(term);
      if (accumulates && term->loc == op->loc) replacements.try_emplace(operands[i], op->result());
    }
  }
}

Replacements find_replacements(ir::Kernel kernel) {
  Replacements replacements;
  // A pipeline carries addresses of its own making, and Blackwell keeps a sum in tensor memory. The variable is then
  // still what the loop's body gives it.
  ir::walk(kernel.body, [&](Op& op) {
    if (op.opcode == Opcode::If) return;
    for (const passes::Channel& channel : passes::channels_of(op)) {
      for (const ir::Value target : channel.targets) replacements.try_emplace(target, *channel.sources.back());
    }
  });
  note_simplifications(kernel, replacements);
  passes::remove_dead_code(kernel);
  passes::Substitution unhinted;
  ir::walk(kernel.body, [&](Op& op) {
    unhinted.apply(op);
    if (op.opcode != Opcode::Hint) return;
    unhinted.set(op.result(), op.operands[0]);
    replacements.try_emplace(op.result(), op.operands[0]);
  });
  passes::hoist_invariants(kernel);
  note_simplifications(kernel, replacements);
  return replacements;
}

/// From each constant that starts a loop's variable, to that variable.
Replacements find_starting_constants(ir::Kernel kernel) {
  Replacements variables;
  const passes::Dataflow dataflow(kernel);
  ir::walk(kernel.body, [&](Op& op) {
    if (op.opcode == Opcode::If) return;
    for (const passes::Channel& channel : passes::channels_of(op)) {
      const Op* start = dataflow.definition(*channel.sources.front());
      if (start != nullptr && start->opcode == Opcode::Constant)
        variables.try_emplace(start->result(), channel.targets[0]);
    }
  });
  return variables;
}

/// Where a value is not found, tries the one that took its place. Equal constants are merged, so an accumulator's
/// zeros are told from others by their loop.
Tracer through_replacements(const ir::Kernel& kernel, Tracer direct) {
  return [direct = std::move(direct), replacements = find_replacements(kernel),
          variables = find_starting_constants(kernel)](ir::Value wanted) {
    const auto follow = [&](ir::Value value) {
      std::vector<int> found = direct(value);
      for (size_t step = 0; found.empty() && step < replacements.size() && replacements.contains(value); ++step) {
        found = direct(value = replacements.at(value));
      }
      return found;
    };
    std::vector<int> found = variables.contains(wanted) ? follow(variables.at(wanted)) : std::vector<int>();
    return found.empty() ? follow(wanted) : found;
  };
}

std::string without_names(std::string_view line) {
  std::string rest;
  for (const std::string_view name : layout::value_names(line)) {
    rest += line.substr(0, name.begin() - line.begin());
    line = {name.end(), line.end()};
  }
  return rest.append(line);
}

/// What a labelled kernel's listing holds of each of its values.
std::unordered_map<ir::Value, std::vector<int>> tiles_by_label(const ir::Kernel& labelled, const ListedTiles& listed) {
  std::unordered_map<ir::Value, std::vector<int>> tiles;
  std::unordered_map<ir::Value, std::vector<int>> views;
  for (int i = 0; i < std::ssize(listed.tiles); ++i) {
    const ListedTile& tile = listed.tiles[i];
    const std::string_view name = tile.name;
    const auto index = name.starts_with("%v") ? layout::read_count(name.substr(2, name.find('.') - 2)) : std::nullopt;
    if (!index) continue;
    // A view has the label of what its buffer holds, and may stand for a transpose of that.
    const bool is_view = tile.op == "shared_view" && !tile.operands.empty();
    tiles[static_cast<ir::Value>(*index)].push_back(is_view ? tile.operands[0] : i);
    if (is_view) views[static_cast<ir::Value>(*index)].push_back(i);
  }
  ir::walk(labelled.body, [&](const Op& op) {
    if ((op.opcode != Opcode::Permute && op.opcode != Opcode::Reshape) || tiles.contains(op.result())) return;
    for (const int view : views[op.result()] = views[op.operands[0]]) {
      if (listed.layout_of(view).shape == labelled.type(op.result()).shape) tiles[op.result()].push_back(view);
    }
  });
  return tiles;
}

/// The ops that Triton may make of one of ours; "" for any.
std::string_view triton_ops_for(Opcode opcode) {
  switch (opcode) {
    case Opcode::Add: return " addi addf fma dot dot_async warp_group_dot ";
    case Opcode::Sub: return " subi subf negf ";
    case Opcode::Mul: return " muli mulf ";
    case Opcode::And: return " andi ";
    case Opcode::Or: return " ori ";
    case Opcode::AddPtr: return " addptr ";
    case Opcode::Cast: return " extf extsi extui truncf trunci sitofp uitofp fptosi fptoui fp_to_fp cmpi cmpf ";
    case Opcode::Permute: return " trans memdesc_trans ";
    case Opcode::Reduce: return " reduce ";
    case Opcode::Dot: return " dot dot_scaled dot_async warp_group_dot tmem_load tmem_alloc ";
    case Opcode::Load:
    case Opcode::BlockLoad:
      return " load descriptor_load experimental_descriptor_load local_load local_alloc memdesc_index memdesc_subview ";
    default: return ir::is_comparison(opcode) ? " cmpi cmpf " : "";
  }
}

/// Triton's integers have no sign, and its bools are bytes in memory.
std::string triton_element(const ir::Type& type) {
  if (type.dtype == DType::Bool) return type.pointer ? "*i8" : "bool";
  const std::string name =
      is_float(type.dtype) ? std::string(name_of(type.dtype)) : fmt::format("i{}", bit_width(type.dtype));
  return type.pointer ? "*" + name : name;
}

bool spells(const std::string& literal, const ir::AttrValue& constant, DType dtype) {
  if (literal.empty()) return false;
  if (const auto* integer = std::get_if<int64_t>(&constant)) {
    return wrap_integer(dtype, literal == "true" ? 1 : std::strtoll(literal.c_str(), nullptr, 10)) == *integer;
  }
  // MLIR gives the bits of a float that has no short decimal form.
  const uint64_t bits = literal.starts_with("0x") ? std::strtoull(literal.c_str(), nullptr, 16)
                                                  : encode_float(dtype, std::strtod(literal.c_str(), nullptr));
  return bits == encode_float(dtype, std::get<double>(constant));
}

class TtgirTracer {
 public:
  TtgirTracer(ir::Kernel kernel, const triton::Mentions& mentions, const Listing& listing, ListedTiles listed)
      : kernel_(std::move(kernel)),
        dataflow_(kernel_),
        ends_(mentions.ends),
        listing_(listing),
        listed_(std::move(listed)),
        origins_(origins_of(listed_)),
        trace_(through_replacements(kernel_, [this](ir::Value value) { return trace_directly(value); })) {
    for (int i = 0; i < std::ssize(listed_.tiles); ++i) {
      by_type_[{listed_.tiles[i].element, listed_.layout_of(i).shape}].push_back(i);
      versions_[origins_[i]].push_back(i);
    }
    ir::walk(kernel_.body, [&](Op& op) {
      for (const passes::Channel& channel : passes::channels_of(op)) {
        for (const ir::Value target : channel.targets) carried_[target] = {&op, channel};
      }
    });
  }

  std::vector<int> trace(ir::Value value) const { return trace_(value); }

 private:
  std::vector<int> trace_directly(ir::Value value) {
    const auto [known, is_new] = traced_.try_emplace(value);
    if (is_new) known->second = carried_.contains(value) ? trace_carried(value) : trace_result(value);
    return known->second;
  }

  std::vector<int> trace_result(ir::Value value) {
    const Op* op = dataflow_.definition(value);
    if (op == nullptr || op->opcode == Opcode::Hint) return {};
    const ir::Type& type = kernel_.type(value);
    const std::string_view kinds = triton_ops_for(op->opcode);
    const bool is_range = op->opcode == Opcode::Arange;
    const ir::AttrValue* literal =
        is_range || op->opcode == Opcode::Constant ? op->find(is_range ? ir::Attr::Start : ir::Attr::Value) : nullptr;
    std::vector<int> found;
    for (const int index : by_type_[{triton_element(type), type.shape}]) {
      const ListedTile& tile = listed_.tiles[index];
      if (tile.kind == ListedTile::Kind::Argument || tile.kind == ListedTile::Kind::Step) continue;
      // Triton makes ranges and constants anew wherever it wants them, and they lose their places.
      const bool matches =
          literal != nullptr
              ? tile.op == (is_range ? "make_range" : "constant") && spells(tile.literal, *literal, type.dtype)
              : (kinds.empty() ? !is_listed(" convert_layout local_load local_alloc constant for while if ", tile.op)
                               : is_listed(kinds, tile.op)) &&
                    lies_in(listing_.lines[tile.line], op->loc);
      if (matches) found.push_back(index);
    }
    return literal != nullptr ? found : last_of(found, op->loc);
  }

  /// Leaves out those from which the same expression goes on to compute another.
  std::vector<int> last_of(std::vector<int> found, ir::Loc loc) const {
    std::set<int> earlier;
    std::vector<int> pending = found;
    while (!pending.empty()) {
      const int index = pending.back();
      pending.pop_back();
      for (const int operand : listed_.tiles[index].operands) {
        const int origin = origins_[operand];
        if (origin == origins_[index] || !earlier.insert(origin).second) continue;
        for (const int version : versions_.at(origin)) {
          if (lies_in(listing_.lines[listed_.tiles[version].line], loc)) pending.push_back(version);
        }
      }
    }
    std::erase_if(found, [&](int index) { return earlier.contains(origins_[index]); });
    return found;
  }

  std::vector<int> trace_carried(ir::Value value) {
    const auto& [op, channel] = carried_.at(value);
    const auto wanted = value == channel.targets.back() ? ListedTile::Kind::Result : ListedTile::Kind::Argument;
    const std::string_view keyword = name_of(op->opcode);
    std::vector<int> yielded = trace(*channel.sources.back());
    if (op->opcode == Opcode::If && yielded.empty()) yielded = trace(*channel.sources.front());
    std::vector<int> found;
    for (const int source : yielded) {
      for (const int version : versions_.at(origins_[source])) {
        for (const int target : listed_.tiles[version].becomes) {
          const ListedTile& tile = listed_.tiles[target];
          if (tile.kind == wanted && tile.op == keyword) found.push_back(target);
        }
      }
    }
    return found;
  }

  bool covers(ir::Loc loc, const SourcePosition& place) const {
    const SourcePosition& start = kernel_.location(loc).position;
    const auto known = ends_.find(loc);
    const SourcePosition& end = known != ends_.end() ? known->second : start;
    if (place.line < start.line || place.line > end.line || place.file != start.file) return false;
    // Triton counts columns from 0, and some versions from the indentation of the function.
    const int indentation = kernel_.location(kernel_.loc).position.column - 1;
    return place.column == 0 || ((place.line > start.line || place.column + 1 + indentation >= start.column) &&
                                 (place.line < end.line || known == ends_.end() || place.column < end.column));
  }

  /// Older versions leave out some of the calls through which a line was inlined.
  bool lies_in(const ListingLine& line, ir::Loc loc) const {
    return covers(loc, line.source) && std::ranges::all_of(line.callers, [&](const SourcePosition& caller) {
             ir::Loc call = loc;
             while (call != ir::Loc::Unknown && !covers(call, caller)) call = kernel_.location(call).caller;
             return call != ir::Loc::Unknown;
           });
  }

  ir::Kernel kernel_;
  passes::Dataflow dataflow_;
  const std::map<ir::Loc, SourcePosition>& ends_;
  const Listing& listing_;
  ListedTiles listed_;
  std::vector<int> origins_;
  Tracer trace_;
  std::map<int, std::vector<int>> versions_;  ///< By origin.
  std::map<std::pair<std::string, ir::Shape>, std::vector<int>> by_type_;
  std::unordered_map<ir::Value, std::pair<const Op*, passes::Channel>> carried_;
  std::map<ir::Value, std::vector<int>> traced_;
};

}  // namespace

std::vector<int> origins_of(const ListedTiles& listed) {
  std::vector<int> origins(listed.tiles.size());
  std::iota(origins.begin(), origins.end(), 0);
  const auto root = [&](int tile) {
    while (origins[tile] != tile) tile = origins[tile] = origins[origins[tile]];
    return tile;
  };
  for (const auto& [from, to] : listed.moves) {
    const auto [first, second] = std::minmax({root(from), root(to)});
    origins[second] = first;
  }
  for (int& origin : origins) origin = root(origin);
  return origins;
}

std::optional<TracedStage> trace_into_layout_stage(const frontend::Program& program, const Target& target,
                                                   const Listing& listing) {
  // A name's value may be merged with one that expanding block accesses makes, so those need labels too. But that hides
  // them from the TMA. Nor does a listing tell whether its assembler knew tensor maps.
  const bool has_tma = std::ranges::any_of(
      listing.lines, [](const ListingLine& line) { return line.text.find("= tensor_map ") != std::string::npos; });
  for (const bool may_use_tma : {false, true}) {
    if (has_tma && !may_use_tma) continue;
    ir::Kernel labelled = program.kernel;
    if (!may_use_tma) passes::expand_block_accesses(labelled);
    for (size_t index = 0; index < labelled.value_count(); ++index) {
      const auto value = static_cast<ir::Value>(index);
      if (!labelled.type(value).is_scalar()) labelled.set_name(value, fmt::format("v{}", index));
    }
    const Listing again =
        passes::print(passes::lower(labelled, target, program.launch.options, may_use_tma ? INT_MAX : 0));
    const auto bare = [](const ListingLine& line) { return without_names(line.text); };
    if (!std::ranges::equal(again.lines, listing.lines, {}, bare, bare)) continue;

    Tracer trace = [tiles = tiles_by_label(labelled, layout::read_layout_stage(again, target.sm))](ir::Value value) {
      return tiles.contains(value) ? tiles.at(value) : std::vector<int>();
    };
    return TracedStage{layout::read_layout_stage(listing, target.sm), through_replacements(labelled, std::move(trace))};
  }
  return std::nullopt;
}

TracedStage trace_into_ttgir(const frontend::Program& program, const triton::Mentions& mentions,
                             const Listing& listing) {
  ListedTiles listed = layout::read_ttgir(listing);
  const auto tracer = std::make_shared<TtgirTracer>(program.kernel, mentions, listing, listed);
  return {std::move(listed), [tracer](ir::Value value) { return tracer->trace(value); }};
}

}  // namespace tilescope::jobs
