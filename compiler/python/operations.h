#pragma once

// Python's semantics on compile-time values. Every function here throws an InputError with no position, which
// `located` supplies. The codes: `evaluation` where Python would raise, `unknown-value` where only running Python
// could tell, `undefined-name`, `unsupported` and `limit`.

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "compiler/python/value.h"

namespace tilescope::python {

/// Runs `action`, and gives the place of `node` to an InputError that has none.
template <typename Action>
decltype(auto) located(const Node& node, const Action& action) {
  try {
    return action();
  } catch (InputError& error) {
    if (error.diagnostic().position.line == 0) error.diagnostic().position = node.position();
    throw;
  }
}

Value value_of(const ast::Constant& constant);

/// "int", "tuple", "dtype".
std::string type_name(const Value& value);

bool truth(const Value& value);
Value unary(UnaryOperator op, const Value& operand);
Value binary(BinaryOperator op, const Value& left, const Value& right);

/// A bool, unless an Object's hook gives something else.
Value compare(CompareOperator op, const Value& left, const Value& right);
bool equal(const Value& left, const Value& right);

/// `value[index]`, where the index may be a Slice.
Value subscript(const Value& value, const Value& index);

/// What a `for` loop over `value` would see.
Values iterate(const Value& value);

/// What assigning `value` to a tuple or list of `targets` gives to each. A Starred target gets a list.
Values unpack(const Value& value, const Nodes& targets);

/// `value.name`. Knows the methods of str, list, dict and so on, `.value` of a constexpr, the properties and predicates
/// of a DType (`primitive_bitwidth`, `is_floating()`), modules, and library names: "triton.language.float16" gives a
/// DType, "math.pi" a float, and any other a longer External.
std::optional<Value> find_attribute(const Value& value, std::string_view name);
Value attribute(const Value& value, std::string_view name);

/// Calls a function of the user's by evaluating its body, an Object, or an External that `is_pure_function`.
Value call(const Value& callee, const Arguments& arguments);

/// The value of a canonical dotted name: a constant or DType if it is one, else an External.
Value external(std::string name);

/// Python's builtin of that name, usually External{"builtins.NAME"}.
std::optional<Value> find_builtin(std::string_view name);

/// Whether `call` computes this External: the pure builtins, `math.*`, `triton.cdiv`, `triton.next_power_of_2`,
/// `triton.language.constexpr`, `torch.finfo` and the like.
bool is_pure_function(std::string_view name);

/// A callable value, such as a method for Object::attribute to return.
Value native_function(std::string name, std::function<Value(const Arguments&)> body);

/// `repr(value)`, `str(value)` and `format(value, spec)`. A DType prints as in Triton: "fp16".
std::string repr(const Value& value);
std::string str(const Value& value);
std::string format(const Value& value, std::string_view spec);

/// One field of an f-string. `conversion` is that of ast::FormattedValue.
std::string format_field(const Value& value, char conversion, std::string_view spec);

/// These fail with "`what` must be an integer, not str" and the like.
Int to_integer(const Value& value, std::string_view what);
int64_t to_int64(const Value& value, std::string_view what);
double to_number(const Value& value, std::string_view what);
const std::string& to_string(const Value& value, std::string_view what);

/// One entry for each parameter; nullopt where the default applies. `*args` gets a tuple and `**kwargs` a dict.
using BoundArguments = std::vector<std::optional<Value>>;

BoundArguments bind_arguments(const ast::FunctionDef& definition, const Arguments& arguments);

/// For a function written in C++. In `signature`, "?" marks an optional parameter, and "*" works as in Python:
/// `bind_arguments("tl.load", "pointer, mask?, other?", arguments)`, "input, *dims, can_reorder?", "x, *, y?, **rest".
BoundArguments bind_arguments(std::string_view function, std::string_view signature, const Arguments& arguments);

/// Appends `*value` or `**value` to a call's arguments.
void spread_positional(Arguments& arguments, const Value& value);
void spread_keywords(Arguments& arguments, const Value& value);

}  // namespace tilescope::python
