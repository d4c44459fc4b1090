#include "app/jobs/causes/false_hint.h"

#include <fmt/core.h>

#include "compiler/interpreter/watcher.h"

namespace tilescope::jobs {
namespace {

using interpreter::Word;
using ir::Attr;

/// What is untrue of the tile along one axis, or "".
std::string broken_promise(const ir::Op& hint, const interpreter::SeenTile& tile, size_t axis, size_t stride) {
  const auto promised = [&](Attr key) -> size_t { return axis < hint.list(key).size() ? hint.list(key)[axis] : 1; };
  const size_t extent = tile.type->is_scalar() ? 1 : tile.type->shape[axis];
  const Word unit = tile.type->pointer ? byte_size(tile.type->dtype) : 1;
  for (size_t i = 0; i < tile.words.size(); ++i) {
    const size_t position = i / stride % extent;
    const Word step = position > 0 ? tile.words[i] - tile.words[i - stride] : 0;
    if (const size_t run = promised(Attr::Contiguous); run > 1 && position % run != 0 && step != unit) {
      return fmt::format("consecutive in runs of {}", run);
    }
    if (const size_t run = promised(Attr::Constant); run > 1 && position % run != 0 && step != 0) {
      return fmt::format("equal in runs of {}", run);
    }
    // In a tile, the promise is only about the start of a run, and along one axis about the tile's first row.
    const bool starts_run = position == 0 ? i == 0 : step != unit && i < stride * extent && i % stride == 0;
    const auto divisor = static_cast<int64_t>(promised(Attr::MultipleOf));
    if (starts_run && divisor > 1 && interpreter::as_signed(tile.words[i]) % divisor != 0) {
      return fmt::format("a multiple of {}", divisor);
    }
  }
  return "";
}

struct HintChecker : interpreter::Watcher {
  void ran(const interpreter::SeenOp& seen) override {
    if (seen.op.opcode != ir::Opcode::Hint || !broken.empty()) return;
    const interpreter::SeenTile& tile = seen.results[0];
    size_t stride = 1;
    for (size_t axis = std::max(1, tile.type->rank()); axis-- > 0 && broken.empty();) {
      broken = broken_promise(seen.op, tile, axis, stride);
      stride *= tile.type->is_scalar() ? 1 : tile.type->shape[axis];
    }
    loc = seen.op.loc;
  }

  std::string broken;
  ir::Loc loc = ir::Loc::Unknown;
};

}  // namespace

std::optional<Diagnostic> find_false_hint(const Replay& replay) {
  HintChecker checker;
  replay.run({.watcher = &checker});
  if (checker.broken.empty()) return std::nullopt;
  return replay.kernel().diagnostic_at(
      checker.loc, "false-hint",
      fmt::format(
          "this promises that the value is {}, which is not so where '{}' goes wrong; the compiler believes it, "
          "so correct the hint or drop it",
          checker.broken, replay.output().name));
}

}  // namespace tilescope::jobs
