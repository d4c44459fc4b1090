#pragma once

#include <chrono>
#include <functional>
#include <map>

#include "compiler/interpreter/numerics.h"
#include "compiler/ir/kernel.h"

namespace tilescope::interpreter {

class Watcher;

struct Options {
  Precision precision = Precision::Declared;
  /// A program that is still looping after this long stops the run.
  std::chrono::duration<double> program_time_limit{20.0};
  /// How many programs may run at once. Those of a kernel with atomics, volatile loads or prints always take turns.
  int threads = 1;

  /// By parameter: floats that stand in for the Abi's, which are rounded to their dtype.
  std::map<size_t, double> exact_arguments;

  // The rest is for a closer look at a few programs.

  /// At Float64: the ops that round as declared all the same. A reduction or scan decides for its combiner.
  std::function<bool(const ir::Op&)> rounds;
  /// 1 or -1: each computed float that a comparison or a rounding step decides on is first moved that way by its
  /// possible error, so that every near tie falls to one side.
  int nudge = 0;
  bool traces_non_finite = false;
  /// The tensors get their old contents back when the interpreter ends. Needs one thread, as does a watcher.
  bool undoes_writes = false;
  Watcher* watcher = nullptr;
};

}  // namespace tilescope::interpreter
