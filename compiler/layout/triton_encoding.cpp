#include "compiler/layout/triton_encoding.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "compiler/layout/layout.h"
#include "compiler/layout/listing_syntax.h"
#include "core/text.h"

namespace tilescope::layout {
namespace {

using Numbers = std::vector<int64_t>;

/// Aliases may be cyclic.
constexpr int kDeepestParent = 16;
/// The longest side of one copy by the tensor memory accelerator, which Hopper's buffers are cut to suit.
constexpr int64_t kLongestBox = 256;

class Unreadable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

void require(bool holds, std::string_view otherwise) {
  if (!holds) throw Unreadable(std::string(otherwise));
}

int64_t number_in(std::string_view text) {
  const std::optional<int64_t> number = read_count(text);
  require(number && *number <= kMostTileElements, fmt::format("'{}' is not a size", text));
  return *number;
}

Numbers numbers_in(std::string_view list, size_t count) {
  Numbers numbers;
  for (const std::string_view item : split_outside(enclosed(list, '['))) numbers.push_back(number_in(item));
  require(numbers.size() == count, fmt::format("{} does not have {} entries", list, count));
  return numbers;
}

/// The axes from the one that varies fastest in row-major order.
Numbers last_first(size_t rank) {
  Numbers order(rank);
  std::iota(order.rbegin(), order.rend(), 0);
  return order;
}

std::string_view resolved(std::string_view text, const Aliases& aliases) {
  const auto alias = aliases.find(text);
  return alias != aliases.end() ? alias->second : text;
}

/// "#ttg.kind<{key = value, ...}>".
class Encoding {
 public:
  Encoding(std::string_view text, const Aliases& aliases, int depth = 0) : aliases_(aliases), depth_(depth) {
    text = resolved(text, aliases);
    require(depth < kDeepestParent, "it is its own parent");
    kind = text.substr(0, text.find('<'));
    kind.remove_prefix(std::min(kind.rfind('.') + 1, kind.size()));
    for (const std::string_view field : split_outside(enclosed(text, '{'))) {
      const size_t equals = field.find('=');
      fields_[trim(field.substr(0, equals))] = trim(field.substr(equals + 1));
    }
  }

  std::string_view kind;

  /// A field that is new to us may well move elements.
  void allow(std::string_view keys) const {
    for (const auto& [key, value] : fields_) {
      require(is_listed(keys, key) || is_listed(" CTAsPerCGA CTASplitNum CTAOrder CGALayout ", key),
              fmt::format("the field '{}' is not known", key));
    }
  }
  bool has(std::string_view key) const { return fields_.contains(key); }
  std::string_view text(std::string_view key) const {
    require(has(key), fmt::format("it has no '{}'", key));
    return fields_.at(key);
  }
  bool flag(std::string_view key) const { return has(key) && text(key) == "true"; }
  int64_t number(std::string_view key) const { return number_in(text(key)); }
  Numbers numbers(std::string_view key, size_t rank) const { return numbers_in(text(key), rank); }
  Numbers order(std::string_view key, size_t rank) const {
    Numbers axes = numbers(key, rank);
    require(std::ranges::is_permutation(axes, last_first(rank)), fmt::format("'{}' is no order of the axes", key));
    return axes;
  }
  std::vector<Numbers> bases(std::string_view key, size_t rank) const {
    std::vector<Numbers> all;
    for (const std::string_view basis : split_outside(enclosed(has(key) ? text(key) : "", '['))) {
      all.push_back(numbers_in(basis, rank));
    }
    return all;
  }
  Encoding parent() const { return {text("parent"), aliases_, depth_ + 1}; }

 private:
  const Aliases& aliases_;
  int depth_;
  std::map<std::string_view, std::string_view> fields_;
};

int bits_of(int64_t count) {
  require(is_tile_shape({count}), fmt::format("{} is not a power of two", count));
  return log2_exact(count);
}

/// For each bit of a block's number in its cluster, which part of the tile it steps to, counted in parts.
std::vector<Numbers> cluster_of(const Encoding& encoding, size_t rank) {
  if (!encoding.has("CTAsPerCGA")) return encoding.bases("CGALayout", rank);
  std::vector<Numbers> bases;
  for (const int64_t axis : encoding.order("CTAOrder", rank)) {
    for (int i = 0; i < bits_of(encoding.numbers("CTAsPerCGA", rank)[axis]); ++i) {
      bases.emplace_back(rank)[axis] = bit(i) < encoding.numbers("CTASplitNum", rank)[axis] ? bit(i) : 0;
    }
  }
  return bases;
}

/// Builds a layout from its innermost step outward. Steps that pass the edge of a block's part of the tile make copies.
class Tiling {
 public:
  Tiling(TileLayout& layout, const std::vector<Numbers>& cluster)
      : layout_(layout), part_(layout.shape), covered_(layout.shape.size(), 1) {
    for (const Numbers& basis : cluster) {
      for (size_t axis = 0; axis < part_.size(); ++axis) {
        if (basis[axis] != 0 && basis[axis] < layout.shape[axis]) part_[axis] = std::max<int64_t>(1, part_[axis] / 2);
      }
    }
    for (const Numbers& basis : cluster) {
      Bits column = 0;
      for (size_t axis = 0; axis < part_.size(); ++axis) {
        const int64_t start = basis[axis] * part_[axis];
        if (start < layout.shape[axis]) column |= start * stride(axis);
      }
      layout[Level::Block].push_back(column);
    }
  }

  int64_t extent(size_t axis) const { return part_[axis]; }
  int64_t covered(size_t axis) const { return covered_[axis]; }
  Bits index(size_t axis, int64_t coordinate) const { return coordinate < part_[axis] ? coordinate * stride(axis) : 0; }

  void step(Level level, size_t axis, int64_t count) {
    for (int i = 0; i < bits_of(count); ++i) {
      layout_[level].push_back(index(axis, covered_[axis]));
      covered_[axis] = std::min(covered_[axis] * 2, kMostTileElements);
    }
  }
  /// Along `copied`, if that is an axis, the steps make copies.
  void steps(Level level, const Numbers& counts, const Numbers& order, int64_t copied = -1) {
    for (const int64_t axis : order) {
      if (axis != copied) step(level, axis, counts[axis]);
      if (axis == copied) layout_[level].resize(layout_[level].size() + bits_of(counts[axis]));
    }
  }
  void reach(Level level, size_t axis, int64_t length) {
    step(level, axis, std::max<int64_t>(1, std::min(length, part_[axis]) / covered_[axis]));
  }
  void fill(Level level, const Numbers& order) {
    for (const int64_t axis : order) reach(level, axis, part_[axis]);
  }
  /// One more bit of the offset, along `axis`, which also moves the elements by `shift` along `fast`.
  void swizzled_step(size_t axis, size_t fast, int64_t shift) {
    step(Level::Offset, axis, 2);
    layout_[Level::Offset].back() ^= index(fast, shift);
  }

 private:
  int64_t stride(size_t axis) const {
    return std::accumulate(layout_.shape.begin() + axis + 1, layout_.shape.end(), int64_t{1}, std::multiplies());
  }

  TileLayout& layout_;
  Numbers part_;
  Numbers covered_;
};

/// With a `depth` axis, for an operand of a dot off the tensor cores: each thread holds the whole of that axis.
void read_blocked(const Encoding& blocked, TileLayout& layout, int64_t depth = -1) {
  blocked.allow(" sizePerThread threadsPerWarp warpsPerCTA order ");
  const size_t rank = layout.shape.size();
  const Numbers order = blocked.order("order", rank);
  Numbers sizes = blocked.numbers("sizePerThread", rank);
  std::vector<Numbers> cluster = cluster_of(blocked, rank);
  if (depth >= 0) {
    sizes[depth] = layout.shape[depth];
    for (Numbers& basis : cluster) basis[depth] = 0;
  }
  Tiling tiling(layout, cluster);
  tiling.steps(Level::Register, sizes, order);
  tiling.steps(Level::Lane, blocked.numbers("threadsPerWarp", rank), order, depth);
  tiling.steps(Level::Warp, blocked.numbers("warpsPerCTA", rank), order, depth);
  tiling.fill(Level::Register, order);
}

/// The order in which warps are numbered. The four warps of a wgmma lie down the rows.
Numbers mma_warp_order(const Encoding& mma, size_t rank) {
  mma.allow(" versionMajor versionMinor warpsPerCTA instrShape ");
  const int64_t version = mma.number("versionMajor");
  require(version == 2 || version == 3, fmt::format("version {} of nvidia_mma is not known", version));
  require(rank >= 2, "a matrix needs two axes");
  Numbers order = last_first(rank);
  if (version == 3) std::swap(order[0], order[1]);
  return order;
}

void read_mma(const Encoding& mma, TileLayout& layout) {
  const size_t rank = layout.shape.size();
  const Numbers warp_order = mma_warp_order(mma, rank);
  const bool is_wgmma = mma.number("versionMajor") == 3;
  const Numbers instruction = mma.numbers("instrShape", is_wgmma ? 3 : rank);
  const size_t first = is_wgmma ? 0 : rank - 2;
  const size_t rows = rank - 2;
  const size_t columns = rank - 1;
  Tiling tiling(layout, cluster_of(mma, rank));
  tiling.step(Level::Register, columns, 2);
  tiling.step(Level::Lane, columns, 4);
  tiling.step(Level::Lane, rows, 8);
  tiling.step(Level::Register, rows, instruction[first] / 8);
  tiling.step(Level::Register, columns, instruction[first + 1] / 8);
  tiling.steps(Level::Warp, mma.numbers("warpsPerCTA", rank), warp_order);
  tiling.fill(Level::Register, last_first(rank));
}

void read_dot_operand(const Encoding& operand, TileLayout& layout) {
  operand.allow(" opIdx parent kWidth ");
  const size_t rank = layout.shape.size();
  require(rank >= 2, "a matrix needs two axes");
  const bool is_a = operand.number("opIdx") == 0;
  const int64_t depth = static_cast<int64_t>(rank) - (is_a ? 1 : 2);
  const int64_t side = static_cast<int64_t>(rank) - (is_a ? 2 : 1);
  const Encoding parent = operand.parent();
  if (parent.kind == "blocked") return read_blocked(parent, layout, depth);
  require(parent.kind == "nvidia_mma", fmt::format("operands for '{}' are not known", parent.kind));

  const Numbers warp_order = mma_warp_order(parent, rank);
  std::vector<Numbers> cluster = cluster_of(parent, rank);
  for (Numbers& basis : cluster) basis[depth] = 0;
  // Until 3.2, an operand of wgmma has no width, and is packed as the instruction takes it.
  const int64_t width = operand.has("kWidth") ? operand.number("kWidth") : 0;
  Tiling tiling(layout, cluster);
  tiling.step(Level::Register, depth, width > 0 ? width : std::max(1, 4 / layout.element_bytes));
  tiling.step(Level::Lane, depth, 4);
  tiling.step(Level::Lane, side, 8);
  if (is_a) tiling.step(Level::Register, side, 2);
  tiling.step(Level::Register, depth, 2);
  tiling.steps(Level::Warp, parent.numbers("warpsPerCTA", rank), warp_order, depth);
  Numbers order = last_first(rank);
  if (!is_a) std::swap(order[0], order[1]);
  tiling.fill(Level::Register, order);
}

void read_linear(const Encoding& linear, TileLayout& layout) {
  linear.allow(" register lane warp block offset ");
  const size_t rank = layout.shape.size();
  Tiling tiling(layout, {});
  Numbers covered(rank, 1);
  Numbers order;
  for (const auto& [level, key] : {std::pair{Level::Register, "register"},
                                   {Level::Lane, "lane"},
                                   {Level::Warp, "warp"},
                                   {Level::Offset, "offset"},
                                   {Level::Block, "block"}}) {
    for (const Numbers& basis : linear.bases(key, rank)) {
      Bits column = 0;
      bool is_cut = false;
      for (size_t axis = 0; axis < rank; ++axis) {
        if (basis[axis] == 0) continue;
        column |= tiling.index(axis, basis[axis]);
        is_cut |= basis[axis] >= layout.shape[axis];
        covered[axis] = std::max<int64_t>(covered[axis], 2 * std::bit_floor<Bits>(basis[axis]));
        if (level == Level::Register && std::ranges::count(order, axis) == 0) order.push_back(axis);
      }
      if (level != Level::Register || column != 0 || !is_cut) layout[level].push_back(column);
    }
  }
  // A larger tile repeats the pattern in more registers, first along the axes that registers already step along.
  for (const int64_t axis : last_first(rank)) {
    if (std::ranges::count(order, axis) == 0) order.push_back(axis);
  }
  for (const int64_t axis : order) {
    for (int64_t at = covered[axis]; at < layout.shape[axis] && !layout.shared; at *= 2) {
      layout[Level::Register].push_back(tiling.index(axis, at));
    }
  }
}

/// Rows of `width` elements, in which the 16-byte pieces of every eight are permuted, as wgmma and TMA want them.
void step_through_core_matrix(Tiling& tiling, size_t fast, const Numbers& slow, int64_t swizzle_bytes,
                              int element_bytes) {
  const int64_t width = swizzle_bytes / element_bytes;
  require(width >= 1 && width <= tiling.extent(fast), "the tile is narrower than its swizzle");
  tiling.step(Level::Offset, fast, width);
  int64_t row = 1;
  for (const int64_t axis : slow) {
    for (; tiling.covered(axis) < std::min(kLongestBox, tiling.extent(axis)); row *= 2) {
      tiling.swizzled_step(axis, fast, row < 8 ? row * swizzle_bytes / 128 * 16 / element_bytes : 0);
    }
  }
  require(row >= 8, "the tile has fewer than the 8 rows of its swizzle");
}

void read_swizzled(const Encoding& shared, TileLayout& layout) {
  shared.allow(" vec perPhase maxPhase order hasLeadingOffset ");
  const size_t rank = layout.shape.size();
  const Numbers order = shared.order("order", rank);
  const int64_t rows_per_phase = bit(bits_of(shared.number("perPhase")));
  const int64_t phases = bit(bits_of(shared.number("maxPhase")));
  const int64_t piece = bit(bits_of(shared.number("vec")));
  Tiling tiling(layout, cluster_of(shared, rank));
  if (shared.flag("hasLeadingOffset")) {
    require(rank == 2 && rows_per_phase * phases == 8, "its swizzle is none of wgmma's");
    step_through_core_matrix(tiling, order[0], {order[1]}, 16 * phases, layout.element_bytes);
    return tiling.fill(Level::Offset, {order[1], order[0]});
  }
  tiling.fill(Level::Offset, {order[0]});
  for (int64_t row = 1; rank > 1 && row < tiling.extent(order[1]); row *= 2) {
    tiling.swizzled_step(order[1], order[0], piece * (row / rows_per_phase % phases));
  }
  tiling.fill(Level::Offset, order);
}

void read_nvmma(const Encoding& shared, TileLayout& layout) {
  shared.allow(" swizzlingByteWidth transposed elementBitWidth fp4Padded rank ");
  require(!shared.flag("fp4Padded"), "it has padding between its elements");
  require(shared.number("elementBitWidth") == 8 * layout.element_bytes, "it is for elements of another size");
  const size_t rank = layout.shape.size();
  require(rank <= 2 || !shared.flag("transposed"), "it is transposed, and has more than two axes");
  Tiling tiling(layout, cluster_of(shared, rank));
  Numbers order = last_first(rank);
  if (const int64_t swizzle_bytes = shared.number("swizzlingByteWidth")) {
    const int64_t fast = shared.flag("transposed") ? 0 : order.front();
    Numbers slow = order;
    std::erase(slow, fast);
    step_through_core_matrix(tiling, fast, slow, swizzle_bytes, layout.element_bytes);
    std::ranges::reverse(order);
  } else {
    for (const int64_t axis : order) tiling.reach(Level::Offset, axis, kLongestBox);
  }
  tiling.fill(Level::Offset, order);
}

void read(const Encoding& encoding, TileLayout& layout) {
  const std::string_view kind = encoding.kind;
  layout.shared = kind.find("shared") != std::string_view::npos;
  require(!kind.starts_with("tensor_memory"), "it is in tensor memory, which this view does not draw");
  require(is_tile_shape(layout.shape) && !layout.shape.empty(), "its extents are not powers of two, or are too large");
  if (kind == "blocked") return read_blocked(encoding, layout);
  if (kind == "nvidia_mma") return read_mma(encoding, layout);
  if (kind == "dot_op") return read_dot_operand(encoding, layout);
  if (kind == "linear" || kind == "shared_linear") return read_linear(encoding, layout);
  if (kind == "shared" || kind == "swizzled_shared") return read_swizzled(encoding, layout);
  if (kind == "nvmma_shared") return read_nvmma(encoding, layout);
  require(kind == "slice", fmt::format("'{}' is not a kind that Tilescope knows", kind));
  encoding.allow(" dim parent ");
  const int64_t axis = encoding.number("dim");
  require(axis <= std::ssize(layout.shape), "it has no such axis");
  // An axis of extent 1 changes no element's index.
  TileLayout whole = layout;
  whole.shape.insert(whole.shape.begin() + axis, 1);
  read(encoding.parent(), whole);
  layout.columns = std::move(whole.columns);
  std::erase(layout[Level::Register], 0);
}

}  // namespace

TileLayout read_triton_encoding(std::string_view encoding, const Aliases& aliases, const std::vector<int64_t>& shape,
                                int element_bytes) {
  TileLayout layout{.shape = shape, .element_bytes = element_bytes};
  const std::string_view spelling = resolved(encoding, aliases);
  layout.encoding = spelling == encoding ? std::string(encoding) : fmt::format("{} = {}", encoding, spelling);
  try {
    read(Encoding(encoding, aliases), layout);
    require(is_well_formed(layout), "it does not fit the tile");
    if (spelling.starts_with("#triton_gpu.dot_op")) {
      layout.caveat =
          "Registers are numbered as in Triton 3.6; this older one may order a thread's elements otherwise.";
    }
  } catch (const Unreadable& reason) {
    layout.columns = {};
    layout.problem = fmt::format("This encoding cannot be shown: {}.", reason.what());
  }
  return layout;
}

}  // namespace tilescope::layout
