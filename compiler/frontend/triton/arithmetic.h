#pragma once

#include "compiler/frontend/triton/promotion.h"

/// Triton's operators on run-time values.
namespace tilescope::triton {

ir::Value add(Emitter& e, const Operand& a, const Operand& b);
ir::Value subtract(Emitter& e, const Operand& a, const Operand& b);
ir::Value multiply(Emitter& e, const Operand& a, const Operand& b);
/// `/`: integers become f32.
ir::Value divide(Emitter& e, const Operand& a, const Operand& b);
/// `//`: integers only, and truncating, as in C.
ir::Value floor_divide(Emitter& e, const Operand& a, const Operand& b);
ir::Value remainder(Emitter& e, const Operand& a, const Operand& b);
/// And, Or, Xor, Shl or Shr.
ir::Value bitwise(Emitter& e, ir::Opcode opcode, const Operand& a, const Operand& b);
/// Unlike in arithmetic, a number keeps its own dtype here.
ir::Value compare(Emitter& e, ir::Opcode opcode, const Operand& a, const Operand& b);
/// Min or Max. A number keeps its own dtype, and bf16 becomes f32.
ir::Value extremum(Emitter& e, ir::Opcode opcode, const Operand& a, const Operand& b, bool propagate_nan = false);

ir::Value negate(Emitter& e, ir::Value value);
ir::Value invert(Emitter& e, ir::Value value);
ir::Value where(Emitter& e, ir::Value condition, const Operand& a, const Operand& b);

/// An elementwise op on operands of one type. Dtypes that have no arithmetic of their own, bool and fp8, compute in a
/// wider one.
ir::Value elementwise(Emitter& e, ir::Opcode opcode, std::vector<ir::Value> operands,
                      std::vector<ir::Attribute> attributes = {});

}  // namespace tilescope::triton
