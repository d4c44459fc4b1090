// Python's pure built-in functions. Those that return an iterator in Python return a list here.

#include <algorithm>
#include <cmath>

#include "compiler/python/literals.h"
#include "compiler/python/probes.h"
#include "compiler/python/runtime.h"
#include "compiler/python/utf8.h"
#include "core/text.h"

namespace tilescope::python {
namespace {

using Op = BinaryOperator;

/// Builtins that exist, but are not computed here.
constexpr std::string_view kOtherBuiltins =
    " ArithmeticError AssertionError AttributeError BaseException Ellipsis Exception ImportError IndexError KeyError"
    " LookupError ModuleNotFoundError NameError NotImplemented NotImplementedError OSError OverflowError RuntimeError"
    " FileNotFoundError KeyboardInterrupt SystemExit UserWarning DeprecationWarning"
    " StopIteration TypeError ValueError ZeroDivisionError __import__ ascii breakpoint bytearray bytes classmethod"
    " compile complex delattr dir eval exec globals hash id input issubclass iter locals memoryview next object open"
    " print property setattr staticmethod super vars ";

/// The text of a number without blanks, sign and underscores.
std::string unsigned_digits(std::string_view text, bool& is_negative) {
  text = trim(text);
  is_negative = text.starts_with('-');
  std::string digits(text.substr(is_negative || text.starts_with('+') ? 1 : 0));
  if (!digits.starts_with('_') && !digits.ends_with('_')) std::erase(digits, '_');
  return digits;
}

Value parse_integer(const Value& text, Int base) {
  bool is_negative = false;
  std::string digits = unsigned_digits(to_string(text, "the argument of int() with a base"), is_negative);
  for (const auto& [mark, meaning] : {std::pair{'x', 16}, {'o', 8}, {'b', 2}}) {
    if (digits.size() > 1 && digits[0] == '0' && (digits[1] | 32) == mark && (base == 0 || base == meaning)) {
      base = meaning;
      digits.erase(0, 2);
    }
  }
  if (base == 0) base = 10;
  if (base < 2 || base > 36) raise("ValueError", "the base of int() must be 0, or from 2 to 36");
  if (const auto value = parse_digits(digits, static_cast<int>(base))) return is_negative ? -*value : *value;
  const auto is_digit = [&](char c) { return parse_digits({&c, 1}, static_cast<int>(base)).has_value(); };
  if (!digits.empty() && std::ranges::all_of(digits, is_digit)) fail_overflow();
  raise("ValueError", fmt::format("invalid literal for int() with base {}: {}", repr(base), repr(text)));
}

Value builtin_int(const Given& a) {
  const Value value = plain(a.get(0, 0));
  if (a.has(1) || value.is<std::string>()) return parse_integer(value, a.has(1) ? a.integer(1) : 10);
  return value.is<double>() ? float_to_integer(value.as<double>()) : to_integer(value, "the argument of int()");
}

Value builtin_float(const Given& a) {
  const Value value = plain(a.get(0, 0));
  if (!value.is<std::string>()) return to_number(value, "the argument of float()");
  bool is_negative = false;
  const std::optional<double> number = parse_float(unsigned_digits(value.as<std::string>(), is_negative));
  if (!number) raise("ValueError", fmt::format("could not convert string to float: {}", repr(value)));
  return is_negative ? -*number : *number;
}

Value round_integer(Int value, Int places) {
  const Value unit = binary(Op::Pow, 10, places);
  const Int below = binary(Op::FloorDiv, value, unit).as<Int>();
  const Int excess = binary(Op::Mod, value, unit).as<Int>() - unit.as<Int>() / 2;
  return binary(Op::Mult, below + (excess > 0 || (excess == 0 && below % 2 != 0) ? 1 : 0), unit);
}

Value builtin_round(const Given& a) {
  const Int digits = a.get(1).is_none() ? 0 : to_int64(a[1], "the number of digits");
  if (const std::optional<Int> integer = a[0].as_integer())
    return digits < 0 ? round_integer(*integer, -digits) : *integer;
  const double value = a.number(0);
  if (a.get(1).is_none()) return float_to_integer(std::nearbyint(value));
  if (digits < 0) fail_unsupported("rounding a float to a negative number of digits");
  if (!std::isfinite(value) || digits > 400) return value;
  return std::copysign(*parse_float(fmt::format("{:.{}f}", std::abs(value), static_cast<int>(digits))), value);
}

Value builtin_pow(const Given& a) {
  if (a.get(2).is_none()) return binary(Op::Pow, a[0], a[1]);
  if (a.integer(1) < 0) fail_unsupported("a modular inverse");
  const auto multiply = [&](const Value& x, const Value& y) {
    return binary(Op::Mod, binary(Op::Mult, x, y), a.integer(2));
  };
  Value result = multiply(1, 1);
  Value base = multiply(1, a.integer(0));
  for (Int exponent = a.integer(1); exponent > 0; exponent >>= 1) {
    if ((exponent & 1) != 0) result = multiply(result, base);
    base = multiply(base, base);
  }
  return result;
}

Value extreme(const Given& a, CompareOperator beats) {
  const Values& given = *a[0].items();
  const Values items = given.size() == 1 ? members_of(given[0]) : given;
  if (items.empty() && !a.has(2)) raise("ValueError", "min() and max() need at least one item");
  Value best = a.get(2);
  std::optional<Value> best_key;
  for (const Value& item : items) {
    Value key = a.get(1).is_none() ? item : call(a[1], {{item}});
    if (best_key && !truth(compare(beats, key, *best_key))) continue;
    best = item;
    best_key = std::move(key);
  }
  return best;
}

Value builtin_range(const Given& a) {
  const auto bound = [&](size_t i) { return to_int64(a[i], "an argument of range()"); };
  if (!a.has(1)) return Range{0, bound(0), 1};
  if (a.has(2) && bound(2) == 0) raise("ValueError", "the step of range() must not be zero");
  return Range{bound(0), bound(1), a.has(2) ? bound(2) : 1};
}

Values zip(const Value& iterables, bool strict) {
  std::vector<Values> columns;
  for (const Value& iterable : *iterables.items()) columns.push_back(iterate(iterable));
  size_t length = columns.empty() ? 0 : columns[0].size();
  for (const Values& column : columns) {
    if (strict && column.size() != length) raise("ValueError", "the arguments of zip() differ in length");
    length = std::min(length, column.size());
  }
  Values rows;
  for (size_t i = 0; i < length; ++i) {
    Values row;
    for (const Values& column : columns) row.push_back(column[i]);
    rows.push_back(Value::tuple(std::move(row)));
  }
  return rows;
}

bool is_instance(const Value& value, const Value& type) {
  const Recursion recursion;
  require_known(value);
  if (type.is<Tuple>()) {
    return std::ranges::any_of(iterate(type), [&](const Value& option) { return is_instance(value, option); });
  }
  if (!type.is<External>()) fail_unsupported("isinstance() with a class of the program's own");
  const std::string& name = type.as<External>().name;
  if (value.is<Object>() && value.as<Object>().is_instance(name)) return true;
  if (name == "builtins.object" || name == "builtins." + type_name(plain(value))) return true;
  if (name == "builtins.int") return value.is<bool>();
  if (name == "triton.language.tuple") return value.is<Tuple>();
  if (name == "triton.language.constexpr") return !value.is<Object>() && !value.is<Tuple>();
  if (name == "triton.language.dtype" || name == "torch.dtype") return value.is<DType>();
  if (name != "torch.Tensor") require_known(type);
  return false;
}

std::optional<Value> probe_attribute(const Given& a) {
  if (const auto* library = a[0].get_if<External>()) {
    const std::optional<bool> has = library_has(*library, a.text(1));
    if (!has) fail_unknown(fmt::format("whether '{}' has '{}'", library->name, a.text(1)));
    if (!*has) return std::nullopt;
  }
  return find_attribute(a[0], a.text(1));
}

Value builtin_getattr(const Given& a) {
  return a.has(2) ? probe_attribute(a).value_or(a[2]) : attribute(a[0], a.text(1));
}

Value builtin_set(const Given& a) { return make_set(a.has(0) ? members_of(a[0]) : Values{}); }

constexpr Native kBuiltins[]{
    {"int", "x?, base?", builtin_int},
    {"float", "x?", builtin_float},
    {"bool", "x?", [](const Given& a) { return Value(truth(a.get(0))); }},
    {"str", "object?", [](const Given& a) { return Value(str(a.get(0, ""))); }},
    {"repr", "object", [](const Given& a) { return Value(format_field(a[0], 'r', "")); }},
    {"format", "value, spec?", [](const Given& a) { return Value(format(a[0], a.has(1) ? a.text(1) : "")); }},
    {"hex", "x", [](const Given& a) { return Value(format(a.integer(0), "#x")); }},
    {"oct", "x", [](const Given& a) { return Value(format(a.integer(0), "#o")); }},
    {"bin", "x", [](const Given& a) { return Value(format(a.integer(0), "#b")); }},
    {"tuple", "iterable?", [](const Given& a) { return Value::tuple(iterate(a.get(0, ""))); }},
    {"list", "iterable?", [](const Given& a) { return Value::list(iterate(a.get(0, ""))); }},
    {"set", "iterable?", builtin_set},
    {"frozenset", "iterable?", builtin_set},
    {"range", "start, stop?, step?", builtin_range},
    {"slice", "start, stop?, step?",
     [](const Given& a) { return Value(a.has(1) ? Slice{a[0], a[1], a.get(2)} : Slice{{}, a[0], {}}); }},
    {"len", "object", [](const Given& a) { return Value(length_of(a[0])); }},
    {"round", "number, ndigits?", builtin_round},
    {"pow", "base, exp, mod?", builtin_pow},
    {"divmod", "a, b",
     [](const Given& a) { return Value::tuple({binary(Op::FloorDiv, a[0], a[1]), binary(Op::Mod, a[0], a[1])}); }},
    {"abs", "x",
     [](const Given& a) {
       return unary(std::signbit(a.number(0)) ? UnaryOperator::Minus : UnaryOperator::Plus, a[0]);
     }},
    {"min", "*args, key?, default?", [](const Given& a) { return extreme(a, CompareOperator::Lt); }},
    {"max", "*args, key?, default?", [](const Given& a) { return extreme(a, CompareOperator::Gt); }},
    {"all", "iterable", [](const Given& a) { return Value(std::ranges::all_of(members_of(a[0]), truth)); }},
    {"any", "iterable", [](const Given& a) { return Value(std::ranges::any_of(members_of(a[0]), truth)); }},
    {"sorted", "iterable, *, key?, reverse?",
     [](const Given& a) { return Value::list(sorted(members_of(a[0]), a.get(1), truth(a.get(2)))); }},
    {"reversed", "sequence", [](const Given& a) { return subscript(Value::list(iterate(a[0])), Slice{{}, {}, -1}); }},
    {"zip", "*iterables, strict?", [](const Given& a) { return Value::list(zip(a[0], truth(a.get(1)))); }},
    {"isinstance", "object, type", [](const Given& a) { return Value(is_instance(a[0], a[1])); }},
    {"hasattr", "object, name", [](const Given& a) { return Value(probe_attribute(a).has_value()); }},
    {"getattr", "object, name, default?", builtin_getattr},
    {"sum", "iterable, start?",
     [](const Given& a) {
       Value total = a.get(1, 0);
       for (const Value& item : members_of(a[0])) total = binary(Op::Add, total, item);
       return total;
     }},
    {"dict", "*sources, **kwargs",
     [](const Given& a) {
       Dict dict;
       for (const Value& source : *a[0].items()) update_entries(dict, source);
       update_entries(dict, a[1]);
       return Value(std::move(dict));
     }},
    {"enumerate", "iterable, start?",
     [](const Given& a) {
       Values rows;
       for (const Value& item : iterate(a[0]))
         rows.push_back(Value::tuple({binary(Op::Add, a.get(1, 0), rows.size()), item}));
       return Value::list(std::move(rows));
     }},
    {"map", "function, *iterables",
     [](const Given& a) {
       Values rows = zip(a[1], false);
       for (Value& row : rows) row = call(a[0], {*row.items()});
       return Value::list(std::move(rows));
     }},
    {"filter", "function, iterable",
     [](const Given& a) {
       Values items = iterate(a[1]);
       std::erase_if(items, [&](const Value& item) { return !truth(a[0].is_none() ? item : call(a[0], {{item}})); });
       return Value::list(std::move(items));
     }},
    {"type", "object",
     [](const Given& a) {
       if (a[0].is<Object>() || a[0].is<External>()) fail_unsupported(fmt::format("type() of '{}'", type_name(a[0])));
       return Value(External{(a[0].is<DType>() ? "triton.language." : "builtins.") + type_name(a[0])});
     }},
    {"callable", "object",
     [](const Given& a) {
       if (a[0].is<Object>() || a[0].is<External>()) fail_unknown(fmt::format("callable() of '{}'", type_name(a[0])));
       return Value(a[0].is<Function>());
     }},
    {"ord", "c",
     [](const Given& a) {
       if (count_code_points(a.text(0)) != 1) fail_type("ord() takes one character");
       return Value(static_cast<int>(first_code_point(a.text(0)).value));
     }},
    {"chr", "i",
     [](const Given& a) {
       if (a.integer(0) < 0 || a.integer(0) > 0x10FFFF) raise("ValueError", "the argument of chr() is out of range");
       std::string text;
       append_code_point(text, static_cast<char32_t>(a.integer(0)));
       return Value(text);
     }},
};

}  // namespace

std::span<const Native> builtin_functions() { return kBuiltins; }

std::optional<Value> find_builtin(std::string_view name) {
  if (find_native(kBuiltins, name) == nullptr && !is_listed(kOtherBuiltins, name)) {
    return std::nullopt;
  }
  return External{fmt::format("builtins.{}", name)};
}

}  // namespace tilescope::python
