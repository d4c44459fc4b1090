#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "compiler/ir/builder.h"
#include "core/override.h"

namespace tilescope::triton {

/// The kernel under construction, the place where its next op goes, and the source location to blame.
class Emitter {
 public:
  explicit Emitter(ir::Kernel& kernel) : kernel_(kernel), block_(&kernel.body) {}

  ir::Loc loc = ir::Loc::Unknown;
  bool in_combiner = false;  ///< Inside the region of a reduction or scan, which must be straight-line arithmetic.
  bool debug = false;        ///< Whether assertions are checked.
  int64_t warps = 4;
  std::string dot_precision = "tf32";  ///< Where a dot names none.
  int call_depth = 0;
  int nesting = 0;  ///< Of expressions, statements and regions, through all calls.

  ir::Kernel& kernel() const { return kernel_; }
  const ir::Type& type(ir::Value value) const { return kernel_.type(value); }
  DType dtype(ir::Value value) const { return type(value).dtype; }
  const ir::Shape& shape(ir::Value value) const { return type(value).shape; }

  ir::Block& block() const { return *block_; }
  void append_to(ir::Block& block) { block_ = &block; }
  /// Appends to the current block.
  ir::Builder builder();
  ir::Value emit(ir::Opcode opcode, std::vector<ir::Value> operands, const ir::Type& result,
                 std::vector<ir::Attribute> attributes = {});
  void yield(ir::Block& block, std::vector<ir::Value> values);

  ir::Value integer(const ir::Type& result, int64_t value);
  ir::Value floating(const ir::Type& result, double value);
  /// The value of a constant op: an int64_t or a double. Null for anything else.
  const ir::AttrValue* constant_of(ir::Value value) const;
  std::optional<int64_t> integer_of(ir::Value value) const;

  /// Attaches a promise to `value`.
  ir::Value hint(ir::Value value, ir::Attr promise, std::vector<int64_t> by_axis);
  /// `value` without the hints that were attached after the kernel had `since` values.
  ir::Value without_hints(ir::Value value, size_t since = 0) const;

  /// What the launch passes for a parameter: an integer's value, or a pointer's offset in bytes from aligned storage.
  /// Only for checking promises; the code must not depend on it.
  std::unordered_map<ir::Value, int64_t> launch_values;

  /// Holds an object until the whole kernel is lowered.
  template <typename T>
  T& keep(T object) {
    return *static_cast<T*>(kept_.emplace_back(std::make_shared<T>(std::move(object))).get());
  }

  /// Counts work done, and fails when there has been too much.
  void count_steps(size_t steps);

  [[noreturn]] void fail(std::string code, std::string message) const;
  /// Reported once for each place and message.
  void warn(std::string code, std::string message, Severity severity = Severity::Warning);
  const std::vector<Diagnostic>& warnings() const { return warnings_; }

 private:
  ir::Value remember_constant(ir::Value value);

  ir::Kernel& kernel_;
  ir::Block* block_;
  std::unordered_map<ir::Value, ir::AttrValue> constants_;
  std::unordered_map<ir::Value, ir::Value> hinted_;
  std::vector<Diagnostic> warnings_;
  std::vector<std::shared_ptr<void>> kept_;
  size_t steps_ = 0;
};

/// Sends ops to a region until the end of the scope.
class InRegion {
 public:
  InRegion(Emitter& emitter, ir::Block& region) : emitter_(emitter), outer_(emitter.block()) {
    emitter.append_to(region);
  }
  InRegion(const InRegion&) = delete;
  InRegion& operator=(const InRegion&) = delete;
  ~InRegion() { emitter_.append_to(outer_); }

 private:
  Emitter& emitter_;
  ir::Block& outer_;
};

/// A dtype as Triton prints it: "fp16", "int1".
std::string triton_name(DType dtype);
/// "[128, 64]".
std::string describe(const ir::Shape& shape);
/// "fp32", "pointer<fp16>[128, 64]".
std::string describe(const ir::Type& type);

/// Erases the pure ops that `results` do not need, such as a tile that was made only to ask for its dtype.
void drop_unused(ir::Block& block, const std::vector<ir::Value>& results);

}  // namespace tilescope::triton
