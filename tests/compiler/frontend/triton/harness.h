#pragma once

#include <string>
#include <vector>

#include "compiler/frontend/triton/lower.h"

namespace tilescope::triton {

constexpr const char* kSourcePath = "/kernels/test.py";

NamedValue tensor_argument(std::string name, DType dtype, int64_t size, int64_t offset = 0, std::string view_of = {});

/// Lowers and verifies the function `kernel` of `source`.
Lowered lower_source(const std::string& source, const std::vector<NamedValue>& arguments);
/// The error that lowering gives; a diagnostic with no code if there is none.
Diagnostic error_of(const std::string& source, const std::vector<NamedValue>& arguments);
/// Runs `programs` programs in the interpreter and gives the tensor `out`. Every other tensor starts as 0, 1, 2...
std::vector<double> run_source(const std::string& source, const std::vector<NamedValue>& arguments, int programs = 1);

/// A module whose `kernel(parameters)` has the lines of `body`, after the module-level `helpers`.
std::string module_with(const std::string& parameters, const std::string& body, const std::string& helpers = {});
std::vector<const ir::Op*> ops_of(const ir::Kernel& kernel, ir::Opcode opcode);

}  // namespace tilescope::triton
