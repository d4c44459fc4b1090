#include "compiler/ir/builder.h"

#include "core/roundoff.h"

namespace tilescope::ir {

Op& Builder::insert(Op op) { return *block_->ops.insert(before_, std::move(op)); }

Op& Builder::create(Opcode opcode, std::vector<Value> operands, const std::vector<Type>& result_types,
                    std::vector<Attribute> attributes) {
  Op op{.opcode = opcode, .operands = std::move(operands), .attributes = std::move(attributes), .loc = loc};
  for (const Type& result_type : result_types) op.results.push_back(kernel_->add_value(result_type));
  return insert(std::move(op));
}

Value Builder::emit(Opcode opcode, std::vector<Value> operands, const Type& result_type,
                    std::vector<Attribute> attributes) {
  return create(opcode, std::move(operands), {result_type}, std::move(attributes)).result();
}

Value Builder::constant(const Type& result_type, int64_t value) {
  if (is_float(result_type.dtype)) return float_constant(result_type, static_cast<double>(value));
  return emit(Opcode::Constant, {}, result_type, {{Attr::Value, wrap_integer(result_type.dtype, value)}});
}

Value Builder::float_constant(const Type& result_type, double value) {
  const double rounded = rounded_to(result_type.dtype, value);
  return emit(Opcode::Constant, {}, result_type, {{Attr::Value, rounded}});
}

Value Builder::binary(Opcode opcode, Value a, Value b) {
  return emit(opcode, {a, b}, is_comparison(opcode) ? type(a).with_dtype(DType::Bool) : type(a));
}

Value Builder::select(Value condition, Value a, Value b) { return emit(Opcode::Select, {condition, a, b}, type(a)); }

Value Builder::cast(Value value, DType dtype) {
  return type(value).dtype == dtype ? value : emit(Opcode::Cast, {value}, type(value).with_dtype(dtype));
}

Value Builder::reshape(Value value, const Shape& shape) {
  if (type(value).shape == shape) return value;
  return emit(type(value).is_scalar() ? Opcode::Splat : Opcode::Reshape, {value}, type(value).with_shape(shape));
}

Value Builder::broadcast(Value value, const Shape& shape) {
  if (type(value).shape == shape) return value;
  return emit(type(value).is_scalar() ? Opcode::Splat : Opcode::Broadcast, {value}, type(value).with_shape(shape));
}

}  // namespace tilescope::ir
