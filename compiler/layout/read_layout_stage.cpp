#include <fmt/core.h>

#include <set>

#include "compiler/layout/conversion.h"
#include "compiler/layout/listed_tiles.h"
#include "compiler/layout/listing_syntax.h"
#include "compiler/layout/shared_access.h"
#include "core/text.h"

namespace tilescope::layout {
namespace {

using Kind = ListedTile::Kind;

/// Of "register [(0,1) (8,0)] lane [...]". A column that cannot be read lies outside every tile.
Columns columns_in(std::string_view description, std::string_view level, const ir::Shape& shape) {
  Columns columns;
  description.remove_prefix(std::min(description.find(level), description.size()));
  for (const std::string_view entry : split_outside(enclosed(description, '['), " ")) {
    const auto coordinates = split_outside(entry.starts_with('(') ? enclosed(entry, '(') : entry);
    int64_t index = coordinates.size() == shape.size() ? 0 : kMostTileElements;
    for (size_t axis = 0; axis < shape.size() && index < kMostTileElements; ++axis) {
      const int64_t coordinate = read_count(coordinates[axis]).value_or(shape[axis]);
      index = coordinate < shape[axis] ? index * shape[axis] + coordinate : kMostTileElements;
    }
    columns.push_back(index);
  }
  return columns;
}

Layout as_planned(const TileLayout& layout) {
  return {layout[Level::Register], layout[Level::Lane], layout[Level::Warp], layout[Level::Offset]};
}

std::string_view attribute(std::string_view rest, std::string_view key) {
  for (const std::string_view field : split_outside(enclosed(rest, '{'))) {
    if (field.starts_with(key) && field.substr(key.size()).starts_with('=')) return field.substr(key.size() + 1);
  }
  return {};
}

std::string how_of(const Statement& statement) {
  const std::string_view via = attribute(statement.rest, "via");
  if (statement.op == "load") return "loaded";
  if (statement.op == "shared_load") return "read from shared memory";
  if (statement.op == "shared_view") return "another view of a buffer, read by wgmma where it lies";
  if (statement.op == "dot_wait") return "the result of wgmma";
  if (statement.op == "dot" && via == "wgmma") return "the result of wgmma";
  if (statement.op == "dot") return via == "mma" ? "the result of mma.sync" : "the result of multiply-adds";
  if (statement.op == "shared_ring") {
    const std::string_view slots = attribute(statement.rest, "slots");
    return slots == "1" ? "a buffer" : fmt::format("one of {} buffers", slots);
  }
  if (statement.op != "convert") return "";
  return via == "rename"    ? "converted within each thread"
         : via == "shuffle" ? "converted by shuffles"
                            : "converted through shared memory";
}

class LayoutStageReader : TileReader {
 public:
  LayoutStageReader(const Listing& listing, std::optional<int> built_for_sm)
      : listing_(listing), built_for_sm_(built_for_sm) {}

  ListedTiles read() {
    for (line_ = 0; line_ < std::ssize(listing_.lines); ++line_) {
      const std::string_view text = listing_.lines[line_].text;
      if (text.starts_with('#')) table_[text.substr(0, text.find(' '))] = line_;
    }
    for (line_ = 0; line_ < std::ssize(listing_.lines); ++line_) read_line(listing_.lines[line_].text);
    return std::move(read_);
  }

 private:
  void read_line(std::string_view text) {
    if (trim(text).starts_with('}')) text = trim(text).substr(1);
    const Statement statement(text);
    const std::string_view rest = statement.rest;
    const size_t end = std::min(find_outside(rest, "("), rest.ends_with('{') ? rest.size() - 1 : rest.size());
    const size_t colon = std::min(find_outside(rest, ": "), end);
    const std::vector<int> operands = operands_in(rest.substr(0, colon));
    const std::vector<std::string_view> names = value_names(statement.results);
    const std::vector<std::string_view> types =
        split_outside(colon < end ? rest.substr(colon + 1, end - colon - 1) : "");
    const bool is_control = is_listed(" for while if ", statement.op);
    int result = kNoTile;
    for (size_t i = 0; i < std::min(names.size(), types.size()); ++i) {
      result = define(types[i], {.name = std::string(names[i]),
                                 .op = std::string(statement.op),
                                 .how = how_of(statement),
                                 .operands = is_control ? std::vector<int>() : operands});
      if (statement.op == "dot_wait" && i < operands.size()) note_move(operands[i], result);
    }
    for (const std::string_view argument : split_outside(enclosed(rest.substr(end), '('))) {
      const std::vector<std::string_view> parts = split_outside(argument, ": ");
      if (parts.size() != 2) continue;
      define(parts[1], {.kind = Kind::Argument, .name = std::string(parts[0]), .op = std::string(statement.op)});
    }
    link(statement, operands, result);
  }

  void link(const Statement& statement, const std::vector<int>& operands, int result) {
    const std::string_view op = statement.op;
    if (op == "convert" || op == "shared_load") {
      if (operands.empty() || operands[0] == kNoTile || result == kNoTile) return;
      if (stored_in_bulk_.contains(operands[0])) {
        tile(result).how = "read back only where the TMA cannot store it";
        return;
      }
      note_move(operands[0], result);
      if (!built_for_sm_) return;
      op == "convert" ? add_scratch(operands[0], result) : describe_reading(read_.layout_of(operands[0]), result);
      return;
    }
    if (is_listed(" shared_view shared_store bulk_copy bulk_store ", op)) {
      if (!operands.empty() && operands[0] != kNoTile) link_buffer(op, operands, result);
      return;
    }
    if (op == "async_copy" && operands.size() > 2) note_copy(operands[2], operands[0]);
    if (op == "store" && operands.size() > 1 && operands[1] != kNoTile) read_.by_line[line_] = operands[1];
    if (!is_listed(" for while yield async_wait dot_wait bulk_wait signals_end ", op)) note_uses(operands);
  }

  void link_buffer(std::string_view op, const std::vector<int>& operands, int result) {
    const int ring = operands[0];
    read_.by_line.try_emplace(line_, ring);
    if (op == "shared_store") {
      tile(ring).line = line_;  // It may have been set aside long before the tile was made.
      return note_move(operands.back(), ring);
    }
    if (op == "bulk_store") {
      stored_in_bulk_.insert(ring);
      note_uses({ring});
    }
    // A transposed view has other coordinates, and so is a value of its own.
    if (result != kNoTile && tile(result).layout == tile(ring).layout) note_move(ring, result);
    const char* remark = op == "shared_view" ? ", read by wgmma where it lies"
                         : op == "bulk_copy" ? ", filled by the TMA"
                                             : ", written out by the TMA";
    if (tile(ring).how.find(remark) == std::string::npos) tile(ring).how += remark;
  }

  /// `type` is "f32[64,16] #6", or a scalar's.
  int define(std::string_view type, ListedTile made) {
    const size_t mark = type.find('#');
    const auto row = table_.find(type.substr(std::min(mark, type.size())));
    if (row == table_.end()) return kNoTile;
    made.element = type.substr(0, type.find('['));
    const auto [known, is_new] = layouts_.try_emplace(type);
    if (is_new) known->second = add_layout(read_layout(type, made.element, listing_.lines[row->second].text));
    made.layout = known->second;
    const int index = add(std::move(made));
    read_.by_line.try_emplace(row->second, index);
    return index;
  }

  static TileLayout read_layout(std::string_view type, std::string_view element, const std::string& row) {
    const std::optional<DType> dtype = parse_dtype(element);
    TileLayout layout{.element_bytes = dtype ? byte_size(*dtype) : 8, .encoding = row};
    for (const std::string_view extent : split_outside(enclosed(type, '['))) {
      layout.shape.push_back(read_count(extent).value_or(0));
    }
    layout.shared = row.find("offset") != std::string::npos;
    if (is_tile_shape(layout.shape)) {
      layout[Level::Register] = columns_in(row, "register", layout.shape);
      layout[Level::Lane] = columns_in(row, "lane", layout.shape);
      layout[Level::Warp] = columns_in(row, "warp", layout.shape);
      layout[Level::Offset] = columns_in(row, "offset", layout.shape);
    }
    if (!is_well_formed(layout)) {
      layout.columns = {};
      layout.problem = "This layout cannot be shown: it does not fit its tile, or the tile is too large.";
    }
    return layout;
  }

  void add_scratch(int from, int to) {
    const TileLayout source = read_.layout_of(from);
    if (!source.problem.empty()) return;
    const Conversion plan = plan_conversion(as_planned(source), as_planned(read_.layout_of(to)), source.element_bytes,
                                            has_stmatrix(built_for_sm_.value_or(0)));
    if (plan.kind != Conversion::Kind::Shared) return;
    TileLayout scratch{.shape = source.shape, .element_bytes = source.element_bytes, .shared = true};
    // The plan is for one round: the tile without the bits that count rounds.
    const Columns kept = unit_columns((source.elements() - 1) & ~plan.round_bits);
    for (const Bits column : plan.shared.offsets) scratch[Level::Offset].push_back(multiply(kept, column));
    scratch[Level::Round] = unit_columns(plan.round_bits);
    note_move(from, add({.kind = Kind::Step,
                         .op = "convert",
                         .element = tile(from).element,
                         .layout = add_layout(std::move(scratch)),
                         .how = "on its way to another layout"}));
  }

  void describe_reading(const TileLayout& buffer, int result) {
    if (!buffer.problem.empty()) return;
    const SharedAccess access =
        plan_load(as_planned(read_.layout_of(result)), as_planned(buffer), buffer.element_bytes);
    tile(result).how += fmt::format(" by {}, with {} bank conflicts",
                                    access.kind == SharedAccess::Kind::Vector ? "ld.shared" : "ldmatrix",
                                    access.conflicts == 1 ? "no" : fmt::format("{}-way", access.conflicts));
  }

  const Listing& listing_;
  std::optional<int> built_for_sm_;
  std::set<int> stored_in_bulk_;
  std::map<std::string_view, int> table_;    ///< The line of each "#6".
  std::map<std::string_view, int> layouts_;  ///< By type.
};

}  // namespace

ListedTiles read_layout_stage(const Listing& listing, std::optional<int> built_for_sm) {
  return LayoutStageReader(listing, built_for_sm).read();
}

}  // namespace tilescope::layout
