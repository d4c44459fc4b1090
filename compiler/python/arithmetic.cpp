// Unary and binary operators.

#include <algorithm>
#include <cmath>

#include "compiler/python/cycles.h"
#include "compiler/python/runtime.h"

namespace tilescope::python {
namespace {

using Op = BinaryOperator;

Int checked(Op op, Int a, Int b) {
  Int result = 0;
  const bool overflows = op == Op::Add   ? __builtin_add_overflow(a, b, &result)
                         : op == Op::Sub ? __builtin_sub_overflow(a, b, &result)
                                         : __builtin_mul_overflow(a, b, &result);
  if (overflows) fail_overflow();
  return result;
}

Int integer_power(Int base, Int exponent) {
  Int result = 1;
  for (; exponent > 0; exponent >>= 1) {
    if ((exponent & 1) != 0) result = checked(Op::Mult, result, base);
    if (exponent > 1) base = checked(Op::Mult, base, base);
  }
  return result;
}

double float_power(double base, double exponent) {
  const bool finite = std::isfinite(base) && std::isfinite(exponent);
  if (finite && base == 0 && exponent < 0) raise("ZeroDivisionError", "zero cannot be raised to a negative power");
  if (finite && base < 0 && exponent != std::floor(exponent)) fail_unsupported("a complex number");
  const double result = std::pow(base, exponent);
  if (finite && std::isinf(result)) raise("OverflowError", "the power is too large for a float");
  return result;
}

void require_divisor(bool nonzero) {
  if (!nonzero) raise("ZeroDivisionError", "division by zero");
}

std::optional<Value> float_binary(Op op, double a, double b) {
  if (op == Op::Div || op == Op::FloorDiv || op == Op::Mod) require_divisor(b != 0);
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mult: return a * b;
    case Op::Div: return a / b;
    case Op::Pow: return float_power(a, b);
    case Op::FloorDiv:
    case Op::Mod: {
      const double remainder = std::fmod(a, b);
      const bool wraps = remainder != 0 && (remainder < 0) != (b < 0);
      if (op == Op::Mod) return wraps ? remainder + b : std::copysign(remainder, b);
      const double quotient = std::round((a - remainder) / b - (wraps ? 1 : 0));
      return quotient == 0 ? std::copysign(0.0, a / b) : quotient;
    }
    default: return std::nullopt;
  }
}

double integer_quotient(Int a, Int b) {
  constexpr Int kExact = Int{1} << 53;
  if (a > -kExact && a < kExact && b > -kExact && b < kExact) return static_cast<double>(a) / static_cast<double>(b);
  return static_cast<double>(static_cast<long double>(a) / static_cast<long double>(b));
}

std::optional<Value> integer_binary(Op op, Int a, Int b) {
  if (op == Op::Div || op == Op::FloorDiv || op == Op::Mod) require_divisor(b != 0);
  if ((op == Op::LShift || op == Op::RShift) && b < 0) raise("ValueError", "negative shift count");
  switch (op) {
    case Op::Add:
    case Op::Sub:
    case Op::Mult: return checked(op, a, b);
    case Op::Div: return integer_quotient(a, b);
    case Op::FloorDiv: return b == -1 ? checked(Op::Sub, 0, a) : a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
    case Op::Mod: return b == -1 ? 0 : a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0);
    case Op::Pow:
      return b < 0 ? Value(float_power(static_cast<double>(a), static_cast<double>(b))) : integer_power(a, b);
    case Op::LShift: return a == 0 ? a : checked(Op::Mult, a, integer_power(2, b));
    case Op::RShift: return a >> std::min<Int>(b, 127);
    case Op::BitAnd: return a & b;
    case Op::BitOr: return a | b;
    case Op::BitXor: return a ^ b;
    default: return std::nullopt;
  }
}

Value like(const Value& sequence, Values items) {
  return sequence.is<List>() ? Value::list(std::move(items)) : Value::tuple(std::move(items));
}

std::optional<Value> repeat(const Value& sequence, Int count) {
  const auto* text = sequence.get_if<std::string>();
  if (text == nullptr && sequence.items() == nullptr) return std::nullopt;
  count = length_of(sequence) == 0 ? 0 : std::max<Int>(count, 0);
  if (text != nullptr) {
    reserve_text(checked(Op::Mult, count, text->size()));
    std::string result;
    for (; count > 0; --count) result += *text;
    return result;
  }
  reserve_items(checked(Op::Mult, count, sequence.items()->size()));
  Values items;
  for (; count > 0; --count) items.insert(items.end(), sequence.items()->begin(), sequence.items()->end());
  return like(sequence, std::move(items));
}

std::optional<Value> set_binary(Op op, const Value& left, const Value& right) {
  if (op != Op::BitOr && op != Op::BitAnd && op != Op::BitXor && op != Op::Sub) return std::nullopt;
  Set result;
  for (const Value& item : left.as<Set>().items) {
    if (op == Op::BitOr || contains(right, item) == (op == Op::BitAnd)) result.items.push_back(item);
  }
  for (const Value& item : right.as<Set>().items) {
    if ((op == Op::BitOr || op == Op::BitXor) && !contains(left, item)) result.items.push_back(item);
  }
  return result;
}

std::optional<Value> container_binary(Op op, const Value& left, const Value& right) {
  if (op == Op::Mult && right.as_integer()) return repeat(left, *right.as_integer());
  if (op == Op::Mult && left.as_integer()) return repeat(right, *left.as_integer());
  if (op == Op::Mod && left.is<std::string>()) return percent_format(left.as<std::string>(), right);
  if (op == Op::Add && left.is<std::string>() && right.is<std::string>()) {
    reserve_text(left.as<std::string>().size() + right.as<std::string>().size());
    return left.as<std::string>() + right.as<std::string>();
  }
  // A kernel's lists are tuples, so the two may be joined.
  if (op == Op::Add && left.items() != nullptr && right.items() != nullptr) {
    reserve_items(left.items()->size() + right.items()->size());
    Values items = *left.items();
    items.insert(items.end(), right.items()->begin(), right.items()->end());
    return like(left, std::move(items));
  }
  if (op == Op::BitOr && left.is<Dict>() && right.is<Dict>()) {
    Dict merged = left.as<Dict>();
    update_entries(merged, right);
    return merged;
  }
  return left.is<Set>() && right.is<Set>() ? set_binary(op, left, right) : std::nullopt;
}

std::optional<Value> plain_binary(Op op, const Value& left, const Value& right) {
  if (left.as_integer() && right.as_integer()) {
    const std::optional<Value> result = integer_binary(op, *left.as_integer(), *right.as_integer());
    return op >= Op::BitAnd && left.is<bool>() && right.is<bool>() ? truth(*result) : result;
  }
  if (left.as_number() && right.as_number()) return float_binary(op, *left.as_number(), *right.as_number());
  return container_binary(op, left, right);
}

}  // namespace

bool truth(const Value& value) {
  if (const auto* object = value.get_if<Object>()) return object->truth();
  if (const std::optional<double> number = value.as_number()) return *number != 0;
  if (const auto* text = value.get_if<std::string>()) return !text->empty();
  if (value.items() != nullptr || value.is<Set>() || value.is<Dict>() || value.is<Range>()) return length_of(value) > 0;
  require_known(value);
  return !value.is_none();
}

Value unary(UnaryOperator op, const Value& operand) {
  if (const auto* object = operand.get_if<Object>()) {
    if (std::optional<Value> result = object->unary(op)) return *result;
  }
  if (op == UnaryOperator::Not) return !truth(operand);
  if (const std::optional<Int> integer = operand.as_integer()) {
    return op == UnaryOperator::Plus ? *integer : checked(Op::Sub, op == UnaryOperator::Minus ? 0 : -1, *integer);
  }
  if (operand.is<double>() && op != UnaryOperator::Invert) {
    return op == UnaryOperator::Plus ? operand : Value(-operand.as<double>());
  }
  require_known(operand);
  fail_type(fmt::format("bad operand type for unary {}: '{}'", spelling(op), type_name(operand)));
}

Value binary(BinaryOperator op, const Value& left, const Value& right) {
  for (const Value* side : {&left, &right}) {
    if (!side->is<Object>()) continue;
    if (std::optional<Value> result = side->as<Object>().binary(op, left, right)) return *result;
  }
  if (std::optional<Value> result = plain_binary(op, plain(left), plain(right))) return *result;
  require_known(left);
  require_known(right);
  fail_type(
      fmt::format("unsupported operand types for {}: '{}' and '{}'", spelling(op), type_name(left), type_name(right)));
}

Value binary_in_place(BinaryOperator op, const Value& left, const Value& right) {
  note_change(left);
  if (const auto* list = left.get_if<List>(); list != nullptr && op == Op::Add) {
    const Values more = iterate(right);
    list->items.insert(list->items.end(), more.begin(), more.end());
    return left;
  }
  Value result = binary(op, left, right);
  if (left.is<List>() && result.is<List>()) {
    left.as<List>().items = result.as<List>().items;
  } else if (left.is<Set>() && result.is<Set>()) {
    left.as<Set>().items = result.as<Set>().items;
  } else if (left.is<Dict>() && result.is<Dict>()) {
    left.as<Dict>().items = result.as<Dict>().items;
  } else {
    return result;
  }
  return left;
}

}  // namespace tilescope::python
