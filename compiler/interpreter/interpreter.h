#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "compiler/interpreter/options.h"
#include "compiler/interpreter/program_order.h"
#include "core/binary.h"
#include "core/tensor.h"

namespace tilescope::interpreter {

using Clock = std::chrono::steady_clock;

struct Writer {
  ir::Loc store;
  ProgramId program;
};

/// Where an address points, in elements from the tensor's first. It may be outside the tensor.
struct Place {
  const Tensor* tensor = nullptr;
  int64_t offset = 0;
  bool inside = false;
};

/// Runs one launch of a kernel on the CPU, changing `tensors` in place.
///
/// An access outside the tensor that its pointer came from is reported and skipped; such a load gives zero.
class Interpreter {
 public:
  /// `kernel` must verify and hold no lowered ops. It and `tensors` must outlive the interpreter.
  /// Throws InputError: `unsupported` for an unknown libdevice function, `limit` for tiles too large to hold.
  Interpreter(const ir::Kernel& kernel, const Abi& abi, const Grid& grid, TensorSet& tensors,
              const Options& options = {});
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  ~Interpreter();

  /// Runs programs in `order()`, from where the last call ended, until `total` have run, none is left, or `deadline`
  /// has passed; it starts at least one. To repeat a sample in another interpreter, pass it this one's
  /// `programs_run()`.
  void run(Clock::time_point deadline = Clock::time_point::max(), int64_t total = INT64_MAX);
  /// Runs one chosen program, which does not count towards `programs_run()`.
  void run_program(const ProgramId& id);

  const ProgramOrder& order() const;
  /// The first this many programs of `order()` have run to their end.
  int64_t programs_run() const;
  bool finished() const { return programs_run() == order().size(); }
  /// Whether a loop was cut short, which `diagnostics` explains. Nothing more runs after that.
  bool stopped() const;
  /// Whether programs that ran at once raced, or one was stopped. Nothing more runs, and the results mean nothing: to
  /// learn the same on every try, start again on fresh tensors with one thread.
  bool needs_one_thread() const;

  /// Once for each code and line: `out-of-bounds`, `offset-overflow`, `misaligned`, `race`, `device-assert`,
  /// `endless-loop`, and the time's `limit`.
  std::vector<Diagnostic> diagnostics() const;
  /// An `undefined-value` for each load whose masked-off or padded lanes are now in the tensor.
  std::vector<Diagnostic> undefined_values(const Tensor& tensor) const;

  // An `index` or `first` counts a tensor's elements in row-major order. `tensor` may come from any copy of the set.

  /// Consecutive elements as numbers: those stored in float64 come back unrounded, while `tensors` holds them rounded.
  void read_values(const Tensor& tensor, int64_t first, std::span<double> values) const;
  /// For consecutive elements, 1 where a store or an atomic has written and otherwise 0.
  void read_written(const Tensor& tensor, int64_t first, std::span<uint8_t> written) const;
  /// The last store or atomic that wrote an element. For one that none wrote, see `ParameterUse::store`.
  std::optional<Writer> writer_of(const Tensor& tensor, int64_t index) const;
  /// With `Options::traces_non_finite`: a `non-finite` at the op that first made what the element now holds. Its
  /// message is only the start of one: "in program 3, exp(93.2) overflows f32".
  std::optional<Diagnostic> origin_of_non_finite(const Tensor& tensor, int64_t index) const;
  /// The worst over everything written so far to the tensor's storage.
  Numerics numerics_of(const Tensor& tensor) const;
  /// Nothing for an address that is far from every tensor.
  std::optional<Place> locate(uint64_t address) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tilescope::interpreter
