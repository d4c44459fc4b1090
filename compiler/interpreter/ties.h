#pragma once

#include <vector>

#include "compiler/interpreter/word.h"
#include "compiler/ir/kernel.h"

namespace tilescope::interpreter {

struct Step;

/// Whether the op's result jumps as its first operand, a float, crosses a threshold: a comparison, or a rounding to an
/// integer or to fp8.
bool jumps(const ir::Kernel& kernel, const ir::Op& op);
bool has_jumps(const ir::Kernel& kernel);

/// While it lives, the first operand of a step that jumps is moved in `direction` by the error that it may have.
class Nudge {
 public:
  Nudge(const Step& step, int direction);
  Nudge(const Nudge&) = delete;
  Nudge& operator=(const Nudge&) = delete;
  ~Nudge();

 private:
  std::span<Word> words_;
  std::vector<Word> before_;
};

}  // namespace tilescope::interpreter
