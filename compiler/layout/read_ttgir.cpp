#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/layout/listed_tiles.h"
#include "compiler/layout/listing_syntax.h"
#include "compiler/layout/triton_encoding.h"
#include "core/dtype.h"
#include "core/text.h"

namespace tilescope::layout {
namespace {

using Kind = ListedTile::Kind;
using Views = std::vector<std::string_view>;

constexpr size_t kNowhere = std::string_view::npos;
constexpr int64_t kMostResults = 4096;

/// "tensor<64x32xf16, #blocked>" or "!ttg.memdesc<2x64x32xf16, #shared, #smem, mutable>".
struct TileType {
  std::vector<int64_t> shape;
  std::string element;
  std::string_view encoding;
  bool is_part = false;  ///< Of a larger buffer, whose swizzle it has.
};

std::string element_named(std::string_view type) {
  if (type.starts_with("!tt.ptr<")) {
    const std::string_view pointee = enclosed(type, '<');
    return "*" + element_named(pointee.substr(0, pointee.find(',')));
  }
  if (type == "i1") return "bool";
  if (type == "f8E5M2") return "f8e5m2";
  return std::string(type == "f8E4M3FN" || type == "f8E4M3FNUZ" ? "f8e4m3" : type);
}

int bytes_of(const std::string& element) {
  if (const std::optional<DType> dtype = parse_dtype(element)) return byte_size(*dtype);
  return element.starts_with('*') ? 8 : 1;
}

/// Leaves what follows the extents.
std::vector<int64_t> take_extents(std::string_view& text) {
  std::vector<int64_t> extents;
  while (const std::optional<int64_t> extent = read_count(text.substr(0, text.find('x')))) {
    extents.push_back(*extent);
    text.remove_prefix(std::min(text.find('x'), text.size() - 1) + 1);
  }
  return extents;
}

std::optional<TileType> read_type(std::string_view text) {
  const std::string_view head = text.substr(0, text.find('<'));
  if (head != "tensor" && !head.ends_with(".memdesc")) return std::nullopt;
  Views fields = split_outside(enclosed(text, '<'));
  if (fields.size() < 2) return std::nullopt;
  TileType type{.shape = take_extents(fields[0]), .element = element_named(fields[0]), .encoding = fields[1]};
  const std::vector<int64_t> whole = take_extents(fields.back());
  type.is_part =
      whole.size() >= type.shape.size() && !std::equal(type.shape.rbegin(), type.shape.rend(), whole.rbegin());
  return type;
}

/// What follows the last `mark`, up to the next " : " or " {".
std::optional<Views> types_after(std::string_view text, std::string_view mark) {
  const Views parts = split_outside(text, mark);
  if (parts.size() < 2) return std::nullopt;
  std::string_view list = parts.back();
  list = list.substr(0, std::min(find_outside(list, " : "), find_outside(list, " {")));
  return split_outside(list.starts_with('(') ? enclosed(list, '(') : list);
}

/// MLIR lets each op spell its types in its own way. These are those of the results, or none if that is not clear.
std::vector<std::optional<TileType>> result_types(std::string_view op, std::string_view rest, size_t count) {
  std::optional<Views> spelled = types_after(rest, "->");
  if (!spelled && op != "for") spelled = types_after(rest, " to ");
  if (!spelled) spelled = types_after(rest, " : ");
  Views types = spelled.value_or(Views());
  if (types.size() == 2 && op == "addptr") types.pop_back();
  if (types.size() == 2 && op == "select") types.erase(types.begin());
  if (types.size() == 1 && op == "split") types.push_back(types.front());
  if (types.size() == 1 && op == "load" && types[0].starts_with("!tt.ptr<")) types[0] = enclosed(types[0], '<');
  // A token may follow the results, and have no type in the text.
  if (types.size() > count) types.clear();
  std::vector<std::optional<TileType>> results(count);
  std::ranges::transform(types, results.begin(), read_type);
  if (count == 1 && results[0]) {
    if (op == "load" && results[0]->element.starts_with('*')) results[0]->element.erase(0, 1);
    if (op == "cmpi" || op == "cmpf") results[0]->element = "bool";
  }
  return results;
}

/// "%a, %b", or "%r:2" for "%r#0" and "%r#1".
std::vector<std::string> result_names(std::string_view text) {
  std::vector<std::string> names;
  for (const std::string_view group : split_outside(text)) {
    const size_t colon = group.find(':');
    if (colon == kNowhere) names.emplace_back(group);
    const int64_t count = colon == kNowhere ? 0 : read_count(group.substr(colon + 1)).value_or(0);
    for (int64_t i = 0; i < std::min(count, kMostResults); ++i) {
      names.push_back(fmt::format("{}#{}", group.substr(0, colon), i));
    }
  }
  return names;
}

std::string how_of(std::string_view op) {
  if (is_listed(" load descriptor_load experimental_descriptor_load ", op)) return "loaded";
  if (is_listed(" dot dot_scaled dot_async warp_group_dot ", op)) return "the result of a dot";
  if (op == "convert_layout") return "converted";
  if (op == "local_load") return "read from shared memory";
  if (op == "tmem_load") return "read from tensor memory";
  if (op == "local_alloc" || op == "tmem_alloc") return "a buffer";
  return op.starts_with("memdesc_") ? "a view of a buffer" : "";
}

std::string literal_of(std::string_view op, std::string_view rest) {
  if (op == "constant") return std::string(enclosed(rest, '<'));
  const size_t start = op == "make_range" ? rest.find("start = ") : kNowhere;
  if (start == kNowhere) return "";
  rest.remove_prefix(start + std::string_view("start = ").size());
  return std::string(rest.substr(0, rest.find(' ')));
}

class TtgirReader : TileReader {
 public:
  ListedTiles read(const Listing& listing) {
    for (line_ = 0; line_ < std::ssize(listing.lines); ++line_) {
      const std::string_view text = trim(listing.lines[line_].text);
      if (text.starts_with('#')) {
        const Views sides = split_outside(text, " = ");
        if (sides.size() != 2) continue;
        aliases_[sides[0]] = sides[1];
        alias_lines_[sides[0]] = line_;
      } else if (text.starts_with('}')) {
        close_region(text);
      } else {
        read_statement(Statement(text));
      }
    }
    return std::move(read_);
  }

 private:
  struct Op {
    int line = 0;
    std::string_view name;
    std::vector<std::string> result_names;
    std::vector<int> operands;
    std::vector<int> results;
    std::vector<int> arguments;
  };

  void read_statement(const Statement& statement) {
    const std::string_view rest = statement.rest;
    Op op{line_, statement.op.substr(statement.op.rfind('.') + 1), result_names(statement.results), operands_in(rest)};
    const bool opens = rest.ends_with('{');
    if (op.name == "func" || op.name.starts_with('^') || op.name.starts_with("partition")) {
      declare_arguments(op, rest);
    } else if (!rest.ends_with("({")) {  // Else the types follow the regions.
      define_results(op, rest);
      if (op.name == "for" || op.name == "while") define_carried(op, rest);
      link(op);
    }
    if (op.name == "warp_specialize") captured_ = op.operands;
    if (opens) open_.push_back(std::move(op));
  }

  void close_region(std::string_view text) {
    if (open_.empty() || text.ends_with('{')) return;
    Op op = std::move(open_.back());
    open_.pop_back();
    if (!text.starts_with("})")) return;
    const int last = std::exchange(line_, op.line);
    define_results(op, text.substr(2));
    link(op);
    line_ = last;
  }

  void define_results(Op& op, std::string_view rest) {
    const auto types = result_types(op.name, rest, op.result_names.size());
    const bool is_control = is_listed(" for while if ", op.name);
    for (size_t i = 0; i < types.size(); ++i) {
      op.results.push_back(define(types[i], {.name = op.result_names[i],
                                             .op = std::string(op.name),
                                             .how = how_of(op.name),
                                             .literal = literal_of(op.name, rest),
                                             .operands = is_control ? std::vector<int>() : op.operands}));
    }
  }

  /// "iter_args(%a = %first, ...) -> (types)", or "(%a = %first, ...) : (types) -> (...)".
  void define_carried(Op& op, std::string_view rest) {
    const Views pairs = split_outside(enclosed(rest, '('));
    const size_t list = find_outside(rest, op.name == "for" ? "->" : " : ");
    const Views types = split_outside(enclosed(rest.substr(std::min(list, rest.size())), '('));
    for (size_t i = 0; i < std::min(pairs.size(), types.size()); ++i) {
      const std::vector<int> ends = operands_in(pairs[i]);
      op.arguments.push_back(define_argument(op, pairs[i].substr(0, pairs[i].find(' ')), types[i]));
      if (!ends.empty()) pass_buffer(ends.back(), op.arguments.back());
    }
  }

  /// "(%a: type, ...)".
  void declare_arguments(const Op& op, std::string_view rest) {
    const Views arguments = split_outside(enclosed(rest, '('));
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Views parts = split_outside(arguments[i], ": ");
      if (parts.size() < 2) continue;
      const int argument = define_argument(op, parts[0], parts[1]);
      if (op.name.starts_with("partition") && i < captured_.size()) pass_buffer(captured_[i], argument);
    }
  }

  int define_argument(const Op& op, std::string_view name, std::string_view type) {
    return define(read_type(type), {.kind = Kind::Argument, .name = std::string(name), .op = std::string(op.name)});
  }

  int define(const std::optional<TileType>& type, ListedTile made) {
    if (!type) {
      shadow(made.name);
      return kNoTile;
    }
    made.element = type->element;
    const int bytes = bytes_of(type->element);
    const auto [known, is_new] = layouts_.try_emplace({type->encoding, type->shape, bytes});
    if (is_new) known->second = add_layout(read_triton_encoding(type->encoding, aliases_, type->shape, bytes));
    made.layout = known->second;
    if (type->is_part) made.kind = Kind::View;
    const int index = add(std::move(made));
    if (alias_lines_.contains(type->encoding)) read_.by_line.try_emplace(alias_lines_[type->encoding], index);
    return index;
  }

  /// A buffer that control flow hands on is still that buffer.
  void pass_buffer(int from, int to) {
    if (from == kNoTile || to == kNoTile || !read_.layout_of(to).shared) return;
    note_move(from, to);
    tile(to).kind = Kind::View;
    stands_for_.try_emplace(to, from);
  }

  void link(const Op& op) {
    const auto at = [](const std::vector<int>& tiles, size_t i) { return i < tiles.size() ? tiles[i] : kNoTile; };
    const int first = at(op.operands, 0);
    if (is_listed(" convert_layout local_load local_alloc tmem_load tmem_alloc ", op.name)) {
      move_data(first, at(op.results, 0));
    } else if (is_listed(" memdesc_index memdesc_subview memdesc_subslice tmem_subslice ", op.name)) {
      take_view(first, at(op.results, 0));
    } else if (op.name == "local_store" || op.name == "tmem_store") {
      move_data(first, at(op.operands, 1));
      if (first != kNoTile) read_.by_line[line_] = first;
    } else if (op.name.ends_with("dot_wait")) {
      for (size_t i = 0; i < op.results.size(); ++i) {
        note_move(at(op.operands, i), op.results[i]);
        if (op.results[i] != kNoTile) tile(op.results[i]).operands.clear();
      }
    } else if (op.name == "yield" && !open_.empty()) {
      for (size_t i = 0; i < op.operands.size(); ++i) {
        for (const int target : {at(open_.back().results, i), at(open_.back().arguments, i)}) {
          if (op.operands[i] != kNoTile && target != kNoTile) tile(op.operands[i]).becomes.push_back(target);
          pass_buffer(op.operands[i], target);
        }
      }
    } else if (op.name == "init_barrier" && first != kNoTile) {
      tile(first).kind = Kind::Barrier;
    } else if (!is_listed(" for while condition local_dealloc warp_specialize ", op.name)) {
      note_uses(op.operands);
      if (op.name == "async_copy_global_to_local") note_copy(first, at(op.operands, 1));
      if (op.name == "store" && at(op.operands, 1) != kNoTile) read_.by_line[line_] = op.operands[1];
    }
  }

  /// One constant may clear several buffers, which stay apart all the same.
  void move_data(int from, int to) {
    if (from == kNoTile || to == kNoTile) return;
    if (tile(from).op != "constant" || tile(to).op == "convert_layout") note_move(from, to);
  }

  void take_view(int whole, int view) {
    if (whole == kNoTile || view == kNoTile) return;
    note_move(whole, view);
    const std::vector<int64_t>& outer = read_.layout_of(whole).shape;
    const std::vector<int64_t>& inner = read_.layout_of(view).shape;
    if (outer.size() != inner.size() + 1 || !std::equal(inner.begin(), inner.end(), outer.begin() + 1)) {
      tile(view).kind = Kind::View;
      return;
    }
    // The first axis counts the stages of a pipeline.
    tile(view).how = outer[0] == 1 ? "a buffer" : fmt::format("one of {} buffers", outer[0]);
    while (stands_for_.contains(whole) && stands_for_[whole] < whole) whole = stands_for_[whole];
    tile(whole).kind = Kind::View;
  }

  Aliases aliases_;
  std::map<std::string_view, int> alias_lines_;
  std::map<std::tuple<std::string_view, std::vector<int64_t>, int>, int> layouts_;
  std::map<int, int> stands_for_;  ///< From an argument to the buffer that is passed for it.
  std::vector<Op> open_;           ///< Those whose regions are being read.
  std::vector<int> captured_;      ///< By the last warp_specialize, for its partitions.
};

}  // namespace

ListedTiles read_ttgir(const Listing& listing) { return TtgirReader().read(listing); }

}  // namespace tilescope::layout
