#pragma once

#include <variant>

#include "compiler/frontend/triton/emitter.h"

/// Triton's rules for the dtypes of literals and results, and for casts.
namespace tilescope::triton {

/// Wide enough for every int64 and uint64.
using WideInt = __int128;

/// A run-time value, or a Python number. A number is weakly typed: it takes the dtype of the value it meets, unless it
/// is of a higher kind (bool, then integer, then float).
using Operand = std::variant<ir::Value, bool, WideInt, double>;

inline bool is_unsigned(DType dtype) { return !is_float(dtype) && !is_signed_integer(dtype); }
DType integer_dtype(int bits, bool is_signed);
WideInt lowest_of(DType dtype);
WideInt highest_of(DType dtype);

/// The dtype of a value, or the one that a number has on its own.
DType dtype_of(Emitter& e, const Operand& operand);
/// A value as it is, or a number as a scalar of its own dtype.
ir::Value to_tensor(Emitter& e, const Operand& operand);
/// A value cast to `dtype`, or a number as a scalar of it.
ir::Value to_dtype(Emitter& e, const Operand& operand, DType dtype);

DType promote_integers(DType a, DType b);

enum class Promotion { Usual, Division };
/// Both operands in the dtype and shape that an operator computes in. Neither may be a pointer.
std::pair<ir::Value, ir::Value> promote(Emitter& e, const Operand& a, const Operand& b,
                                        Promotion promotion = Promotion::Usual);

/// Converts by value to the elements of `target`, whose shape is ignored.
ir::Value cast(Emitter& e, ir::Value value, const ir::Type& target, Rounding rounding = Rounding::NearestEven);
inline ir::Value cast(Emitter& e, ir::Value value, DType dtype) { return cast(e, value, ir::Type{dtype}); }
ir::Value bitcast(Emitter& e, ir::Value value, const ir::Type& target);

/// bf16 becomes f32, as for minimum, maximum and scans.
ir::Value widen_bf16(Emitter& e, ir::Value value);

}  // namespace tilescope::triton
