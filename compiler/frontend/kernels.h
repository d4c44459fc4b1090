#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/frontend/launch_evaluation.h"
#include "compiler/python/evaluator.h"

namespace tilescope::frontend {

/// The decorator that makes a function a cuTile kernel, or null.
const python::Decorator* cutile_decorator(const python::Function& function);

/// Whether a function is decorated as a kernel of Triton, cuTile, or a dialect such as Gluon.
bool is_kernel(const python::Function& function);

/// The module's own functions of that kind, in order.
std::vector<python::NamedFunction> kernel_functions(python::Evaluator& evaluator, python::Module& module);

/// `name = async_compile.triton(..., source)`, as Inductor's wrappers hold their kernels.
struct KernelString {
  std::string name;
  const python::ast::Constant* source = nullptr;
};

std::vector<KernelString> kernel_strings(const python::Module& module);

/// Explains the nearest thing to a kernel that the module has.
[[noreturn]] void fail_for_no_kernel(const python::Module& module);

/// The names of the functions that are launched rather than called: those that no other calls and that return
/// nothing, and any that the module launches. All of them if that leaves none.
std::vector<std::string> entry_kernels(const std::vector<python::NamedFunction>& functions,
                                       const python::Module& module);

/// Whether the function returns a value, as no kernel can.
bool gives_result(const python::ast::FunctionDef& function);

/// The names that a function calls, or passes to a call as `tl.reduce` takes its combiner.
std::set<std::string> names_called(const python::ast::FunctionDef& function);

/// The language of a function whose decorator is spelt as a kernel's usually is, whatever that name means here.
std::optional<Language> apparent_language(const python::ast::FunctionDef& function);

/// Throws InputError if the module spells out a kernel that importing it does not define: one called `name`, or any
/// if that is "".
void refuse_undefined_kernel(const python::Module& module, const std::string& name);

/// Whether `node` is `name[grid](...)`, or the same through a wrapper: `wrap(name)[grid](...)`.
bool is_launch_of(const python::Node& node, const std::string& name);

KernelSignature signature_of(const python::NamedFunction& kernel, python::Evaluator& evaluator, python::Module& module);

}  // namespace tilescope::frontend
