#include "compiler/interpreter/combination.h"

#include "compiler/interpreter/float_functions.h"
#include "compiler/interpreter/mark_flow.h"
#include "compiler/interpreter/simd.h"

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

  void copy_totals(const Register& tile, Register& result) const {
    for (int64_t i = 0; i < std::ssize(result.words); ++i) {
      const int64_t column = i & (inner_ - 1);
      const int64_t last = (i - column) * extent_ + (extent_ - 1) * inner_ + column;
      result.words[i] = tile.words[last];
      if (tile.marked) result.marks[i] = tile.marks[last];
    }
    result.marked = tile.marked;
  }

  /// The whole reduction or scan of one tile of floats, with `function` in place of the combiner.
  template <typename Function>
  void run_directly(const Step& step, Function function) const {
    if (step.op->opcode == ir::Opcode::Reduce) return fold_halves(step, function);
    const std::span<Word> data = step.out[0]->words;
    std::ranges::copy(step.in[0]->words, data.begin());
    const auto sweep = [&](int64_t distance, int64_t first) {
      const int64_t back = distance * inner_;
      for (int64_t row = 0; row < std::ssize(data); row += extent_ * inner_) {
        for (int64_t column = row; column < row + inner_; ++column) {
          for (int64_t i = column + first * inner_; i < row + extent_ * inner_; i += 2 * back) {
            data[i ^ mirror_] = as_word(function(as_real(data[(i - back) ^ mirror_]), as_real(data[i ^ mirror_])));
          }
        }
      }
    };
    for (int64_t distance = 1; distance < extent_; distance *= 2) sweep(distance, 2 * distance - 1);
    for (int64_t distance = extent_ / 4; distance >= 1; distance /= 2) sweep(distance, 3 * distance - 1);
  }

 private:
  /// A tree too, but one whose every level is a loop over neighbours.
  template <typename Function>
  void fold_halves(const Step& step, Function function) const {
    vectorised([in = step.in[0]->words, work = tiles_[0]->words.data(), out = step.out[0]->words.data(),
                length = extent_ * inner_, inner = inner_, function] {
      for (int64_t row = 0; row * length < std::ssize(in); ++row) {
        const Word* from = in.data() + row * length;
        for (int64_t half = length / 2, free = 0; half >= inner; free += half, half /= 2) {
          Word* to = work + free;
          for (int64_t i = 0; i < half; ++i) to[i] = as_word(function(as_real(from[i]), as_real(from[half + i])));
          from = to;
        }
        for (int64_t i = 0; i < inner; ++i) out[row * inner + i] = from[i];
      }
    });
  }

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
      const auto hand_over = [&](const Word* data, Word* left, Word* right) {
        for (int64_t lane = 0; lane < count; ++lane) {
          const int64_t index = index_of(first + lane);
          left[lane] = data[(skipped(index) ? index : index - back) ^ mirror];
          right[lane] = data[index ^ mirror];
        }
      };
      const auto take_back = [&](Word* data, const Word* combined) {
        for (int64_t lane = 0; lane < count; ++lane) {
          if (const int64_t index = index_of(first + lane); !skipped(index)) data[index ^ mirror] = combined[lane];
        }
      };
      for (size_t t = 0; t < tiles_.size(); ++t) {
        Register& left = *combiner_.arguments[t];
        Register& right = *combiner_.arguments[tiles_.size() + t];
        hand_over(tiles_[t]->words.data(), left.words.data(), right.words.data());
        left.marked = right.marked = false;
        if (!tiles_[t]->marked) continue;
        for (Register* argument : {&left, &right}) ensure_marks(*argument);
        hand_over(tiles_[t]->marks.data(), left.marks.data(), right.marks.data());
      }
      run_combiner_();
      for (size_t t = 0; t < tiles_.size(); ++t) {
        Register& combined = *combiner_.yielded[t];
        take_back(tiles_[t]->words.data(), combined.words.data());
        if (!combined.marked && !tiles_[t]->marked) continue;
        for (Register* held : {tiles_[t], &combined}) ensure_marks(*held);
        take_back(tiles_[t]->marks.data(), combined.marks.data());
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

/// A sum, minimum or maximum of floats with no marks needs no combiner. Returns false for anything else.
bool run_plain(const Step& step, const Tree& tree) {
  const Routine& combiner = step.regions[0];
  const DType dtype = step.in[0]->type->dtype;
  if (step.in.size() != 1 || step.in[0]->marked || !is_float(dtype) || combiner.steps.size() != 1) return false;
  const Step& only = combiner.steps[0];
  if (only.in != combiner.arguments || only.out != combiner.yielded || only.op->has(ir::Attr::PropagateNan))
    return false;
  if (only.op->opcode == ir::Opcode::Max) {
    tree.run_directly(step, [](double a, double b) { return max_number(a, b); });
  } else if (only.op->opcode == ir::Opcode::Min) {
    tree.run_directly(step, [](double a, double b) { return min_number(a, b); });
  } else if (only.op->opcode != ir::Opcode::Add || bit_width(dtype) < 32) {
    return false;
  } else {
    if (step.precision == Precision::Declared && dtype == DType::F32) {
      tree.run_directly(step, [](double a, double b) -> double { return static_cast<float>(a + b); });
    } else {
      tree.run_directly(step, std::plus());
    }
    if (tree.extent() > 1) step.out[0]->numerics.accumulate(dtype, tree.extent());
  }
  return true;
}

}  // namespace

void run_combination(const Step& step, const Options& options, const std::function<void()>& run_combiner) {
  const bool scan = step.op->opcode == ir::Opcode::Scan;
  const Registers& tiles = scan ? step.out : step.scratch;
  const Tree tree(step, tiles, run_combiner);
  if (!options.traces_non_finite && run_plain(step, tree)) return;
  for (size_t t = 0; t < tiles.size(); ++t) {
    copy_elements(*step.in[t], *tiles[t]);
    // A comparison in the combiner must know how exact its operands are.
    for (size_t side = 0; options.nudge != 0 && side < 2; ++side) {
      step.regions[0].arguments[side * tiles.size() + t]->numerics = step.in[t]->numerics;
    }
  }
  tree.sweep_up();
  if (scan) tree.sweep_down();
  for (size_t t = 0; t < tiles.size(); ++t) {
    if (!scan) tree.copy_totals(*tiles[t], *step.out[t]);
    settle_marks(*step.out[t]);
    const Numerics& once = step.regions[0].yielded[t]->numerics;
    step.out[t]->numerics.merge(once);
    if (once.rounded) step.out[t]->numerics.accumulate(once.narrowest, tree.extent());
  }
}

}  // namespace tilescope::interpreter
