#include "compiler/interpreter/combination.h"

namespace tilescope::interpreter {
namespace {

/// Works in place on tiles seen as [outer, extent, inner]. All three are powers of two, so an element's position along
/// the axis is a field of its index.
class Tree {
 public:
  Tree(const Step& step, const Registers& tiles, const std::function<void()>& run_combiner)
      : combiner_(step.regions[0]), tiles_(tiles), run_combiner_(run_combiner) {
    const ir::Shape& shape = step.in[0]->type->shape;
    const int64_t axis = step.op->integer(ir::Attr::Axis);
    extent_ = shape[axis];
    for (size_t later = axis + 1; later < shape.size(); ++later) inner_ *= shape[later];
    if (step.op->integer(ir::Attr::Reverse) != 0) mirror_ = (extent_ - 1) * inner_;
  }

  int64_t extent() const { return extent_; }

  /// Leaves at each position the combination of the longest aligned power-of-two run that ends there.
  void sweep_up() const {
    for (int64_t distance = 1; distance < extent_; distance *= 2) combine<false>(distance);
  }

  /// Then makes each of those a whole prefix.
  void sweep_down() const {
    for (int64_t distance = extent_ / 4; distance >= 1; distance /= 2) combine<true>(distance);
  }

  void copy_totals(const Register& tile, const Register& result) const {
    for (int64_t i = 0; i < std::ssize(result.words); ++i) {
      const int64_t column = i & (inner_ - 1);
      result.words[i] = tile.words[(i - column) * extent_ + (extent_ - 1) * inner_ + column];
    }
  }

 private:
  /// Combines one position in every 2 * distance with the one `distance` before it: on the way up the last, and on
  /// the way down the middle one.
  template <bool Down>
  void combine(int64_t distance) const {
    const int64_t lanes = std::ssize(combiner_.arguments[0]->words);
    const int64_t pairs = std::ssize(tiles_[0]->words) / (2 * distance);
    const int64_t columns = inner_ - 1;
    const int64_t positions = (extent_ - 1) * inner_;
    const int64_t back = distance * inner_;
    const int64_t mirror = mirror_;
    const auto index_of = [=](int64_t pair) {
      return (pair & ~columns) * 2 * distance + (Down ? back : 2 * back) - columns - 1 + (pair & columns);
    };
    // On the way down, the first run of each row has nothing before it.
    const auto skipped = [=](int64_t index) { return Down && (index & positions) < back; };
    for (int64_t first = 0; first < pairs; first += lanes) {
      const int64_t count = std::min(lanes, pairs - first);
      if (count == 1 && skipped(index_of(first))) continue;
      for (size_t t = 0; t < tiles_.size(); ++t) {
        const Word* data = tiles_[t]->words.data();
        Word* left = combiner_.arguments[t]->words.data();
        Word* right = combiner_.arguments[tiles_.size() + t]->words.data();
        for (int64_t lane = 0; lane < count; ++lane) {
          const int64_t index = index_of(first + lane);
          left[lane] = data[(skipped(index) ? index : index - back) ^ mirror];
          right[lane] = data[index ^ mirror];
        }
      }
      run_combiner_();
      for (size_t t = 0; t < tiles_.size(); ++t) {
        Word* data = tiles_[t]->words.data();
        const Word* combined = combiner_.yielded[t]->words.data();
        for (int64_t lane = 0; lane < count; ++lane) {
          if (const int64_t index = index_of(first + lane); !skipped(index)) data[index ^ mirror] = combined[lane];
        }
      }
    }
  }

  const Routine& combiner_;
  const Registers& tiles_;
  const std::function<void()>& run_combiner_;
  int64_t extent_ = 1;
  int64_t inner_ = 1;
  int64_t mirror_ = 0;  ///< Flips an index's position, for a reverse scan.
};

}  // namespace

void run_combination(const Step& step, const std::function<void()>& run_combiner) {
  const bool scan = step.op->opcode == ir::Opcode::Scan;
  const Registers& tiles = scan ? step.out : step.scratch;
  for (size_t t = 0; t < tiles.size(); ++t) std::ranges::copy(step.in[t]->words, tiles[t]->words.begin());
  const Tree tree(step, tiles, run_combiner);
  tree.sweep_up();
  if (scan) tree.sweep_down();
  for (size_t t = 0; t < tiles.size(); ++t) {
    if (!scan) tree.copy_totals(*tiles[t], *step.out[t]);
    const Numerics& once = step.regions[0].yielded[t]->numerics;
    step.out[t]->numerics.merge(once);
    if (once.rounded) step.out[t]->numerics.accumulate(once.narrowest, tree.extent());
  }
}

}  // namespace tilescope::interpreter
