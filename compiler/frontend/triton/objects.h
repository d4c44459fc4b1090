#pragma once

// What a kernel's variables hold besides compile-time Python values.

#include <span>

#include "compiler/frontend/triton/promotion.h"
#include "compiler/python/operations.h"

namespace tilescope::triton {

using python::Value;

/// A run-time scalar or tile: Triton's `tensor`. Its operators emit ops.
class Tensor : public python::Object {
 public:
  Tensor(Emitter& emitter, ir::Value handle) : value(handle), e_(emitter) {}

  ir::Value value;

  std::string type_name() const override { return "tensor"; }
  std::string repr() const override { return describe(e_.type(value)); }
  bool truth() const override;
  std::optional<Value> attribute(std::string_view name) const override;
  std::optional<Value> subscript(const Value& index) const override;
  std::optional<Value> unary(python::UnaryOperator op) const override;
  std::optional<Value> binary(python::BinaryOperator op, const Value& left, const Value& right) const override;
  std::optional<Value> compare(python::CompareOperator op, const Value& left, const Value& right) const override;
  bool is_instance(std::string_view type) const override { return type == "triton.language.tensor"; }

  /// The same kind of tensor with another value, and whether `other` is of this kind, shape and dtype.
  virtual Value holding(ir::Value handle) const { return python::make_object<Tensor>(e_, handle); }
  virtual bool is_like(const Tensor& other) const { return e_.type(value) == e_.type(other.value); }

 protected:
  Emitter& e_;
};

/// A run-time object of another tile language, which says itself what control flow has to carry.
class Composite : public python::Object {
 public:
  virtual std::vector<ir::Value> parts() const = 0;
  virtual Value holding(std::span<const ir::Value> parts) const = 0;
  virtual bool is_like(const Composite& other) const = 0;
};

/// A block of a strided array in memory. Extents, strides and offsets are i64 scalars.
struct Window {
  ir::Value base{};
  std::vector<ir::Value> extents;
  std::vector<ir::Value> strides;
  std::vector<ir::Value> offsets;  ///< Empty in a descriptor, which is given them at each access.
  ir::Shape block;
  bool pads_with_nan = false;

  bool is_descriptor() const { return offsets.empty(); }
};

/// A block pointer or a tensor descriptor. Only its scalars exist in the IR.
class WindowObject : public python::Object {
 public:
  WindowObject(Emitter& emitter, Window parts) : window(std::move(parts)), e_(emitter) {}

  Window window;

  std::string type_name() const override { return window.is_descriptor() ? "tensor descriptor" : "block pointer"; }
  std::string repr() const override;
  std::optional<Value> attribute(std::string_view name) const override;
  bool is_instance(std::string_view type) const override;

 private:
  Emitter& e_;
};

/// A pointer type, a block type, or a pointer to a block. Plain dtypes are DType values.
class CompoundType : public python::Object {
 public:
  explicit CompoundType(ir::Type described, bool of_block_pointer = false)
      : type(std::move(described)), points_to_block(of_block_pointer) {}

  ir::Type type;
  bool points_to_block;

  std::string type_name() const override { return "dtype"; }
  std::string repr() const override;
  std::optional<Value> attribute(std::string_view name) const override;
  std::optional<Value> compare(python::CompareOperator op, const Value& left, const Value& right) const override;
  bool is_instance(std::string_view name) const override;
};

/// `range`, `tl.range` or `tl.static_range`.
class LoopRange : public python::Object {
 public:
  Operand start;
  Operand stop;
  Operand step;
  bool unrolled = false;
  std::optional<int64_t> stages;

  std::string type_name() const override { return "range"; }
  std::optional<python::Values> iterate() const override;
};

Value wrap(Emitter& e, ir::Value value);
Value wrap_all(Emitter& e, const std::vector<ir::Value>& values);
Value wrap_type(const ir::Type& type);
/// A tensor or a number; nullopt for anything else.
std::optional<Operand> as_operand(const Value& value);
/// "a run-time fp32[128]", "the int 3", for messages.
std::string describe(const Value& value);

/// Numbers become scalars, in tuples too, as they do when assigned or returned.
Value materialize(Emitter& e, const Value& value);

/// The IR values inside `value`, through tuples and windows.
std::vector<ir::Value> parts_of(const Value& value);
/// `value` with its parts replaced by the first of `parts`, which are consumed.
Value with_parts(Emitter& e, const Value& value, std::span<const ir::Value>& parts);
/// Whether the two differ in nothing but their IR values, so that control flow can choose between them.
bool same_type(Emitter& e, const Value& a, const Value& b);
/// Gives `name` to the parts that have none yet.
void name_parts(Emitter& e, const Value& value, const std::string& name);

}  // namespace tilescope::triton
