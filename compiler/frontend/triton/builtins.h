#pragma once

// Finds the functions of `triton.language` by name. Each family is a table in its own builtins_*.cpp.

#include "compiler/frontend/triton/call.h"

namespace tilescope::triton {

/// Calls a library function, such as "triton.language.load" or "builtins.min", from a kernel.
Value call_external(Emitter& e, const std::string& name, const python::Arguments& arguments);

/// Fails if `name` lies in `triton.language` and is misspelt or unsupported.
void check_external(Emitter& e, const std::string& name);

/// `self.name` as a callable, where `self` is a tensor, block pointer or descriptor.
std::optional<Value> find_method(Emitter& e, const Value& self, std::string_view name);
std::vector<std::string> method_names(const Value& self);

std::span<const Builtin> core_builtins();
std::span<const Builtin> shape_builtins();
std::span<const Builtin> math_builtins();
std::span<const Builtin> collective_builtins();
std::span<const Builtin> dot_builtins();
std::span<const Builtin> device_builtins();
std::span<const Builtin> memory_builtins();
std::span<const Builtin> random_builtins();
std::span<const Builtin> descriptor_methods();

/// Nullopt if libdevice has no supported function of that name.
std::optional<Value> call_libdevice(Emitter& e, std::string_view name, const python::Arguments& arguments);
std::vector<std::string> libdevice_names();
/// `tl.extern_elementwise`, for the symbols of libdevice.
Value call_extern(Call& call);

}  // namespace tilescope::triton
