#pragma once

#include <initializer_list>
#include <span>

#include "compiler/frontend/triton/objects.h"

namespace tilescope::triton {

class Call;

/// A function of Triton's language. The signature is written as python::bind_arguments takes it.
struct Builtin {
  std::string_view name;
  std::string_view signature;
  Value (*body)(Call& call);
};

/// The arguments of one call of a builtin, by their parameters' names. Each accessor fails, naming the function and the
/// parameter, if the argument is of another kind.
class Call {
 public:
  Call(Emitter& emitter, std::string function, std::string_view signature, const python::Arguments& arguments);

  Emitter& e;

  /// "tl.load".
  const std::string& function() const { return function_; }

  /// None if the argument was left out.
  const Value& value(std::string_view name) const;
  bool has(std::string_view name) const { return !value(name).is_none(); }

  Operand operand(std::string_view name) const { return operand_of(value(name), name); }
  /// A number becomes a scalar of its own dtype.
  ir::Value tensor(std::string_view name) const { return to_tensor(e, operand(name)); }
  /// A tensor that does not hold pointers.
  ir::Value numbers(std::string_view name) const;
  ir::Value pointers(std::string_view name) const;
  const Window& window(std::string_view name, bool descriptor) const;

  int64_t integer(std::string_view name) const { return integer_of(value(name), name); }
  /// From a tuple or a lone integer. A `*dims` parameter may hold the integers or one tuple of them.
  std::vector<int64_t> integers(std::string_view name) const;
  ir::Shape shape(std::string_view name) const;
  bool flag(std::string_view name, bool absent = false) const;
  /// One of `choices`; "" if the argument is left out, None or empty.
  std::string choice(std::string_view name, std::initializer_list<std::string_view> choices) const;
  /// The element of a dtype, pointer type or block type.
  ir::Type element_type(std::string_view name) const;
  DType dtype(std::string_view name) const;

  /// The items of a tuple, or the lone value.
  python::Values items(std::string_view name) const;
  /// The same as tensors, stretched to their common shape.
  std::vector<ir::Value> broadcast_items(std::string_view name) const;
  Operand operand_of(const Value& argument, std::string_view name) const;
  int64_t integer_of(const Value& argument, std::string_view name) const;

  Value result(ir::Value handle) const { return wrap(e, handle); }
  /// "`name` of tl.f must be `expected`, not ...; `cure`".
  [[noreturn]] void reject(std::string_view name, std::string_view expected, const Value& argument,
                           std::string_view cure = {}) const;

 private:
  std::string function_;
  std::vector<std::pair<std::string_view, Value>> arguments_;
};

}  // namespace tilescope::triton
