#pragma once

// Compile-time Python values. What can be done with them is in operations.h.

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "compiler/python/ast.h"
#include "core/dtype.h"

namespace tilescope::python {

class Module;
class Object;
class Value;
struct Arguments;
struct Dict;
struct Function;
struct List;
struct Scope;
struct Set;
struct Slice;
struct Tuple;

using Values = std::vector<Value>;

struct None {};

struct Range {
  int64_t start = 0;
  int64_t stop = 0;
  int64_t step = 1;
};

/// Something in a library that is not read, by its canonical dotted name whatever the import alias:
/// "triton.language.load", "triton.language.math.exp", "math.sqrt", "builtins.min", "builtins.Ellipsis".
/// `triton.language.core.x` and `triton.language.standard.x` are "triton.language.x".
struct External {
  std::string name;
};

/// Cheap to copy: containers are shared, as in Python. `tl.constexpr(x)` is just x.
class Value {
 public:
  Value() = default;
  Value(None /*none*/) {}
  template <std::same_as<bool> T>
  Value(T value) : data_(value) {}
  template <std::integral T>
    requires(!std::same_as<T, bool> && !std::same_as<T, Int>)
  Value(T value) : data_(static_cast<Int>(value)) {}
  Value(Int value) : data_(value) {}
  Value(double value) : data_(value) {}
  Value(std::string value);
  Value(const char* value) : Value(std::string(value)) {}
  Value(DType value) : data_(value) {}
  Value(Range value) : data_(value) {}
  Value(External value);
  Value(Tuple value);
  Value(List value);
  Value(Set value);
  Value(Dict value);
  Value(Slice value);
  Value(Function value);
  Value(Module& module) : data_(&module) {}
  template <std::derived_from<Object> T>
  Value(std::shared_ptr<T> object) : data_(std::shared_ptr<const Object>(std::move(object))) {}

  static Value tuple(Values items);
  static Value list(Values items);

  /// The payload if it is exactly a T, else null; a bool is not an Int here (see `as_integer`).
  /// T is None, bool, Int, double, std::string, DType, Range, External, Tuple, List, Set, Dict, Slice, Function,
  /// Module, Object, or a class derived from Object.
  template <typename T>
  const T* get_if() const {
    if constexpr (std::same_as<T, None> || std::same_as<T, bool> || std::same_as<T, Int> || std::same_as<T, double> ||
                  std::same_as<T, DType> || std::same_as<T, Range>) {
      return std::get_if<T>(&data_);
    } else if constexpr (std::same_as<T, Module>) {
      return module();
    } else if constexpr (std::derived_from<T, Object> && !std::same_as<T, Object>) {
      return dynamic_cast<const T*>(get_if<Object>());
    } else {
      const auto* shared = std::get_if<std::shared_ptr<const T>>(&data_);
      return shared == nullptr ? nullptr : shared->get();
    }
  }

  template <typename T>
  bool is() const {
    return get_if<T>() != nullptr;
  }

  template <typename T>
  const T& as() const {
    const T* payload = get_if<T>();
    check(payload != nullptr, "a Python value is not of the expected type");
    return *payload;
  }

  bool is_none() const { return is<None>(); }
  bool is_external(std::string_view name) const;
  Module* module() const;

  /// The items of a tuple or list, else null.
  const Values* items() const;

  /// An int, a bool or a member of an IntEnum.
  std::optional<Int> as_integer() const;

  /// Any of those, or a float.
  std::optional<double> as_number() const;

 private:
  template <typename T>
  using Shared = std::shared_ptr<const T>;
  std::variant<None, bool, Int, double, DType, Range, Module*, Shared<std::string>, Shared<External>, Shared<Tuple>,
               Shared<List>, Shared<Set>, Shared<Dict>, Shared<Slice>, Shared<Function>, Shared<Object>>
      data_;
};

struct Tuple {
  Values items;
  std::vector<std::string> fields;  ///< The items' names, if this is a named tuple.
};

struct List {
  mutable Values items;
};

struct Set {
  mutable Values items;
};

struct Dict {
  mutable std::vector<std::pair<Value, Value>> items;  ///< In insertion order.
};

struct Slice {
  Value start;
  Value stop;
  Value step;
};

struct Arguments {
  Values positional;
  std::vector<std::pair<std::string, Value>> keywords;
};

struct Decorator {
  std::string name;            ///< Canonical ("triton.autotune"), or as written if it is not a library's.
  const Node* node = nullptr;  ///< As written: a Call if it has arguments, which are not evaluated.
  Scope* scope = nullptr;      ///< Where to evaluate them.
};

/// A `def` or lambda of the user's. Valid as long as its Evaluator, which resolves its names and defaults.
struct Function {
  const ast::FunctionDef* definition = nullptr;
  Scope* scope = nullptr;                      ///< Where it was defined.
  std::vector<Decorator> decorators;           ///< Outermost first, with those applied by a call: `k = triton.jit(f)`.
  std::vector<std::optional<Value>> defaults;  ///< By parameter, where known. See `evaluate_at_definition`.

  const std::string& name() const { return definition->name; }
  const Decorator* find_decorator(std::string_view name) const;
  bool is_jit() const { return find_decorator("triton.jit") != nullptr; }
};

/// The extension point: a front end's run-time tile, a launch file's tensor. A hook that returns nullopt does not
/// apply, which gives Python's usual error. A hook may throw an InputError with no position.
class Object {
 public:
  virtual ~Object() = default;

  virtual std::string type_name() const = 0;
  virtual std::string repr() const { return "<" + type_name() + ">"; }
  virtual bool truth() const { return true; }
  virtual std::optional<Value> attribute(std::string_view /*name*/) const { return std::nullopt; }
  virtual std::optional<Value> call(const Arguments& /*arguments*/) const { return std::nullopt; }
  virtual std::optional<Value> subscript(const Value& /*index*/) const { return std::nullopt; }
  virtual std::optional<Values> iterate() const { return std::nullopt; }
  virtual std::optional<Value> unary(UnaryOperator /*op*/) const { return std::nullopt; }

  /// This object is `left` or `right`; the left one is asked first.
  virtual std::optional<Value> binary(BinaryOperator /*op*/, const Value& /*left*/, const Value& /*right*/) const {
    return std::nullopt;
  }

  /// Likewise, for Eq to GtE. Without it, objects are equal if they are the same.
  virtual std::optional<Value> compare(CompareOperator /*op*/, const Value& /*left*/, const Value& /*right*/) const {
    return std::nullopt;
  }

  /// For `isinstance`, with a canonical name such as "triton.language.tensor".
  virtual bool is_instance(std::string_view /*type*/) const { return false; }

  /// The plain value that it stands for in arithmetic and comparisons, as a member of an IntEnum does.
  virtual std::optional<Value> underlying() const { return std::nullopt; }
};

template <std::derived_from<Object> T, typename... Parameters>
Value make_object(Parameters&&... parameters) {
  return Value(std::make_shared<T>(std::forward<Parameters>(parameters)...));
}

}  // namespace tilescope::python
