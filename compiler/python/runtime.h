#pragma once

// What the files behind operations.h share: errors, limits and a few operations that only the evaluator needs.

#include <fmt/core.h>

#include <span>

#include "compiler/python/operations.h"

namespace tilescope::python {

/// An exception that Python itself would raise.
class PythonError : public InputError {
 public:
  PythonError(std::string type, std::string message, bool is_certain = false)
      : InputError("evaluation", std::move(message)), type_(std::move(type)), is_certain_(is_certain) {}

  /// Such as "KeyError".
  const std::string& type() const { return type_; }

  /// These two may come from a gap in our model of Python, which a handler must not hide.
  bool may_be_caught() const { return is_certain_ || (type_ != "TypeError" && type_ != "AttributeError"); }

 private:
  std::string type_;
  bool is_certain_;
};

/// Ends every `unknown-value` message until the evaluator can name the global that needs a value.
constexpr std::string_view kUnknownCure =
    "; give the name that holds it a value with --set NAME=... or under [globals], or record it with `tilescope "
    "capture`";

[[noreturn]] void raise(const char* type, std::string_view message);
[[noreturn]] void fail_type(std::string_view message);
[[noreturn]] void fail_unknown(std::string_view what);
[[noreturn]] void fail_unsupported(std::string_view what);
[[noreturn]] void fail_overflow();

/// Whether an External has a value that only its library knows, unlike a function or dtype, which just is itself.
bool is_opaque(const External& external);

/// Fails with `unknown-value` on an opaque External.
void require_known(const Value& value);

/// Bounds the work of one evaluation. Work that may fail without failing its caller needs a budget of its own; all
/// those within one outermost budget have a common cap.
class Budget {
 public:
  enum class Share : uint8_t { None, Outer };

  explicit Budget(Share share = Share::None);
  ~Budget();
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;

 private:
  std::optional<int64_t> outer_left_;
};

/// The cost of evaluating one node or making one item. Comparing two values costs 1.
constexpr int kStepCost = 10;

/// Fails with `limit` when the innermost Budget, if there is one, runs out.
void spend(int64_t cost);

/// Call before making a container or string of this size.
void reserve_items(Int count);
void reserve_text(Int bytes);

/// Bounds recursion, which input can drive through calls, names and nested containers.
class Recursion {
 public:
  Recursion();
  ~Recursion();
  Recursion(const Recursion&) = delete;
  Recursion& operator=(const Recursion&) = delete;
};

/// An IntEnum's member as its int, and anything else as it is.
Value plain(const Value& value);

/// The address of a container, function, module or object; otherwise null.
const void* identity_of(const Value& value);

Int length_of(const Range& range);
Int length_of(const Value& value);
bool contains(const Value& container, const Value& item);

/// As `iterate`, for callers to whom the order of a set does not matter.
Values members_of(const Value& value);

Value* find_entry(const Dict& dict, const Value& key);
void set_entry(const Dict& dict, const Value& key, const Value& value);
void update_entries(const Dict& dict, const Value& source);
Value make_set(const Values& items);
void set_item(const Value& container, const Value& index, const Value& item);
void delete_item(const Value& container, const Value& index);
Values sorted(Values items, const Value& key, bool reverse);

/// `left op= right`, which changes a list, set or dict in place.
Value binary_in_place(BinaryOperator op, const Value& left, const Value& right);

/// `text % values` and `text.format(...)`.
std::string percent_format(std::string_view text, const Value& values);
std::string brace_format(std::string_view text, const Arguments& arguments);

/// An object with fixed attributes, such as the result of `torch.finfo`.
Value make_record(std::string type, std::vector<std::pair<std::string, Value>> fields);

/// What `collections.namedtuple` returns. `defaults` belong to the last fields.
Value make_tuple_type(const std::string& name, const std::vector<std::string>& fields, const Values& defaults);

/// The arguments of a native function, by the position of their parameter in its signature.
class Given {
 public:
  explicit Given(BoundArguments bound) : bound_(std::move(bound)) {}

  const Value& operator[](size_t index) const { return bound_[index].value(); }
  bool has(size_t index) const { return bound_[index].has_value(); }
  Value get(size_t index, const Value& fallback = {}) const { return bound_[index].value_or(fallback); }
  Int integer(size_t index) const { return to_integer((*this)[index], "the argument"); }
  double number(size_t index) const { return to_number((*this)[index], "the argument"); }
  const std::string& text(size_t index) const { return to_string((*this)[index], "the argument"); }

 private:
  BoundArguments bound_;
};

/// A row of a table of functions or methods. A method's first parameter is its receiver.
struct Native {
  std::string_view name;
  std::string_view signature;  ///< As for `bind_arguments`.
  Value (*body)(const Given&);
};

const Native* find_native(std::span<const Native> table, std::string_view name);
Value call_native(const Native& native, const Arguments& arguments);

std::span<const Native> builtin_functions();

/// A method of a str, list, tuple, dict, set or number.
const Native* find_method(const Value& receiver, std::string_view name);

/// Nullopt unless `is_pure_function(name)`.
std::optional<Value> call_library(std::string_view name, const Arguments& arguments);

/// Whether a top-level package can be taken to be installed, and never to be one of the user's own.
bool is_known_library(std::string_view package);

std::optional<Value> find_dtype_attribute(DType dtype, std::string_view name);
std::string_view triton_name_of(DType dtype);

/// Rounds toward zero. Fails on what no Int holds.
Int float_to_integer(double value);

}  // namespace tilescope::python
