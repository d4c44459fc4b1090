#pragma once

// The functions of `cuda.tile`, by name. Each family is a table in its own builtins_*.cpp.

#include "compiler/frontend/cutile/arithmetic.h"
#include "compiler/frontend/triton/call.h"

namespace tilescope::cutile {

/// The arguments of one call of a builtin, by their parameters' names. Each accessor fails, naming the function and the
/// parameter, if the argument is of another kind.
class Call : private triton::Call {
  using Base = triton::Call;

 public:
  using Base::Base;
  using Base::e;
  using Base::function;
  using Base::has;
  using Base::items;
  using Base::reject;
  using Base::value;

  /// A tile or a number.
  const Value& numeric(std::string_view name) const;
  /// A number becomes a scalar of its own dtype.
  Tile tile(std::string_view name) const;
  const Array& array(std::string_view name, Array::View view = Array::View::Whole) const;
  Element element(std::string_view name) const;

  int64_t integer(std::string_view name) const { return integer_of(value(name), name); }
  /// From a tuple or a lone integer.
  std::vector<int64_t> integers(std::string_view name) const;
  ir::Shape shape(std::string_view name) const;
  bool flag(std::string_view name, bool absent = false) const { return has(name) ? integer(name) != 0 : absent; }
  /// The name of a member of one of cuTile's enums, out of `members`; "" if the argument is left out.
  std::string member(std::string_view name, std::string_view type,
                     std::initializer_list<std::string_view> members) const;
  /// Integer tiles or numbers, one for each of `rank` axes.
  python::Values indices(std::string_view name, size_t rank) const;
  /// An integer scalar, as `dtype`.
  ir::Value index_of(const Value& argument, std::string_view name, DType dtype) const;

  Value result(ir::Value handle) const { return make_tile(e, handle); }
  [[noreturn]] void fail_unsupported(std::string_view what) const;

 private:
  int64_t integer_of(const Value& argument, std::string_view name) const;
};

/// The signature is written as python::bind_arguments takes it. A method is named as in "array.slice".
struct Builtin {
  std::string_view name;
  std::string_view signature;
  Value (*body)(Call& call);
};

Value call_builtin(Emitter& e, std::string_view name, const python::Arguments& arguments);
/// Calls a library function, such as "cuda.tile.load" or "builtins.min", from a kernel.
Value call_external(Emitter& e, const std::string& name, const python::Arguments& arguments);
/// Fails if `name` lies in `cuda.tile` and is misspelt or unsupported.
void check_external(Emitter& e, const std::string& name);
/// `self.name` as a callable, where `self` is a tile, an array or a view. Fails if it has no such method.
Value find_method(Emitter& e, const Value& self, std::string_view name);

std::span<const Builtin> tile_builtins();
std::span<const Builtin> math_builtins();
std::span<const Builtin> collective_builtins();
std::span<const Builtin> memory_builtins();
std::span<const Builtin> program_builtins();

}  // namespace tilescope::cutile
