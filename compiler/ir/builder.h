#pragma once

#include "compiler/ir/kernel.h"

namespace tilescope::ir {

/// Inserts ops before one place in a block. It checks nothing: that is the verifier's job.
class Builder {
 public:
  /// Appends to `block`.
  Builder(Kernel& kernel, Block& block, Loc at = Loc::Unknown) : Builder(kernel, block, block.ops.end(), at) {}
  Builder(Kernel& kernel, Block& block, std::list<Op>::iterator before, Loc at)
      : loc(at), kernel_(&kernel), block_(&block), before_(before) {}

  Loc loc;  ///< Given to each new op.

  Kernel& kernel() const { return *kernel_; }
  const Type& type(Value value) const { return kernel_->type(value); }

  Op& insert(Op op);
  Op& create(Opcode opcode, std::vector<Value> operands, const std::vector<Type>& result_types = {},
             std::vector<Attribute> attributes = {});
  /// An op with one result.
  Value emit(Opcode opcode, std::vector<Value> operands, const Type& result_type,
             std::vector<Attribute> attributes = {});

  /// A constant of any dtype and shape; `value` is wrapped or rounded to the dtype.
  Value constant(const Type& result_type, int64_t value);
  Value float_constant(const Type& result_type, double value);
  /// The result has the type of `a`, or is bool for a comparison.
  Value binary(Opcode opcode, Value a, Value b);
  Value select(Value condition, Value a, Value b);

  // These give `value` itself where there is nothing to do.
  Value cast(Value value, DType dtype);
  Value reshape(Value value, const Shape& shape);
  /// Splats a scalar, or broadcasts a tile of the same rank.
  Value broadcast(Value value, const Shape& shape);

 private:
  Kernel* kernel_;
  Block* block_;
  std::list<Op>::iterator before_;
};

}  // namespace tilescope::ir
