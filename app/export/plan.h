#pragma once

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "app/export/formula.h"
#include "core/report.h"

// What a launcher takes, checks and passes, in no language yet.

namespace tilescope::exporting {

/// Of the launcher.
struct Parameter {
  enum class Kind { Tensor, Integer, Real, Flag };

  Kind kind = Kind::Tensor;
  std::string name;  ///< As the launch has it.
  std::string identifier;
  /// Set for an argument of the kernel that the launcher works out. A caller may still state it, to have it checked.
  std::optional<Formula> implied;
};

struct TensorParameter {
  std::string name;
  std::string identifier;
  DType dtype = DType::F32;
  std::vector<Formula> shape;
  std::vector<Formula> strides;
  int alignment = 1;  ///< Of its first element, in bytes.
  bool is_written = false;
  bool needs_distinct_elements = false;  ///< The caller chooses a stride, which must not fold it onto itself.
};

/// A variable that is read from a tensor.
struct Size {
  std::string identifier;
  size_t tensor = 0;
  size_t axis = 0;
  bool is_stride = false;
};

struct Condition {
  enum class Kind { Equals, MultipleOf, AtMost, Within };

  Kind kind = Kind::Equals;
  std::string subject;
  Formula value;
  int64_t first = 0;
  int64_t last = 0;  ///< Of a range.

  /// "a multiple of 16".
  std::string demand() const;
};

/// A parameter of the compiled kernel, or one member of it.
struct Field {
  enum class Kind { Bits, Number, Address, TensorMap, Scratch };

  Kind kind = Kind::Bits;
  DType dtype = DType::I32;  ///< Of bits or a number.
  uint64_t bits = 0;
  Formula number;
  size_t tensor = 0;
  TensorMap map;
  Scratch scratch;

  size_t bytes() const;
};

struct Plan {
  std::string name;  ///< An identifier.
  std::string kernel;
  std::string origin;  ///< The source's name and the toolchain.
  Binary binary;
  int sm = 0;
  bool runs_on_later_minors = false;

  std::vector<Parameter> parameters;  ///< In the kernel's order.
  std::vector<TensorParameter> tensors;
  std::vector<Size> sizes;
  std::vector<Condition> conditions;
  std::vector<std::pair<size_t, size_t>> apart;  ///< Tensors that must not overlap.
  std::vector<std::string> constants;            ///< "BLOCK = 128", for people.

  std::array<Formula, 3> grid;  ///< In programs, each of which is one cluster.
  Formula shared_bytes;
  std::vector<std::vector<Field>> kernel_parameters;

  std::array<int, 3> block() const { return binary.block.value_or(std::array{binary.threads, 1, 1}); }
  /// The driver gives cuTile's kernels their block, cluster and shared memory, if it loads them as a library.
  bool is_tile_kernel() const { return binary.block == std::array{1, 1, 1}; }
};

struct PlanOptions {
  std::string name;
  std::vector<std::string> settings;  ///< The `--set`s that the report was built with.
  bool fixed_sizes = false;
  bool exact = false;  ///< Fix the other numbers too.
};

/// Throws InputError for a build that no launcher can run. `notes` gains what users would not expect of this one.
Plan plan_launcher(const Report& report, const PlanOptions& options, std::vector<Diagnostic>& notes);

/// What a caller must know, as rows of a label and a text: each tensor, the conditions, the constants and the grid.
std::vector<std::pair<std::string, std::string>> contract_of(const Plan& plan);

}  // namespace tilescope::exporting
