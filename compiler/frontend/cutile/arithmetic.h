#pragma once

// cuTile's rules for dtypes, and its operators. A numeric value is a Tile or a Python number. A number is loosely
// typed: it takes the dtype of the tile it meets, unless it is of a higher category (bool, then integer, then float).

#include "compiler/frontend/cutile/objects.h"

namespace tilescope::cutile {

inline bool is_numeric(const Value& value) { return value.is<Tile>() || value.as_number(); }
inline bool is_integer(Element element) {
  return !element.is_restricted() && !is_float(element.dtype) && element.dtype != DType::Bool;
}

/// The dtype of a tile, or the one that a number has on its own.
Element element_of(Emitter& e, const Value& value);
/// Converts a numeric value as `astype` does.
ir::Value convert(Emitter& e, const Value& value, Element target, Rounding rounding = Rounding::NearestEven);
/// Converts as a store does: only where promotion would give `target`. `what` names the value in the error.
ir::Value convert_implicitly(Emitter& e, const Value& value, Element target, std::string_view what);
/// Numbers become scalars of their own dtype, in tuples too.
Value materialize(Emitter& e, const Value& value);

/// The reverse: integer scalars that are known at compile time become numbers.
Value as_constant(Emitter& e, const Value& value);

/// The dtypes that an operation takes.
enum class Domain : uint8_t {
  Any,
  Numbers,  ///< Neither bool nor a restricted float.
  Floats,   ///< Likewise, and integers become float32.
  Bits,     ///< Bool and the integers.
};

Element common_element(Emitter& e, const Value& a, const Value& b, Domain domain);

struct Operands {
  ir::Value left;
  ir::Value right;
  Element element;
};
/// Both in the dtype and shape that an operator computes in.
Operands promote(Emitter& e, const Value& a, const Value& b, Domain domain);

/// An elementwise op on operands of one type, in float32 where the IR lacks it for a narrower float.
ir::Value compute(Emitter& e, ir::Opcode opcode, Handles operands, std::vector<ir::Attribute> attributes = {});
/// The function of libdevice with the symbol `single` for float32 and `wide` for float64.
ir::Value library_call(Emitter& e, const std::string& single, const std::string& wide, Handles operands);

// These fold where every operand is a number or a constant integer scalar.
Value operate(Emitter& e, python::BinaryOperator op, const Value& a, const Value& b);
Value divide_up(Emitter& e, const Value& a, const Value& b);
/// Min or Max.
Value extremum(Emitter& e, ir::Opcode opcode, const Value& a, const Value& b, bool propagate_nan = false);
Value negate(Emitter& e, const Value& value);
Value invert(Emitter& e, const Value& value);

}  // namespace tilescope::cutile
