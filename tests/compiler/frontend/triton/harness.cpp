#include "tests/compiler/frontend/triton/harness.h"

#include "compiler/interpreter/interpreter.h"
#include "compiler/ir/verifier.h"
#include "compiler/python/evaluator.h"
#include "core/text.h"

namespace tilescope::triton {

NamedValue tensor_argument(std::string name, DType dtype, int64_t size, int64_t offset, std::string view_of) {
  return {std::move(name), {TensorSpec{dtype, {size}, {1}, offset, std::move(view_of)}}};
}

Lowered lower_source(const std::string& source, const std::vector<NamedValue>& arguments) {
  python::SourceProvider sources({{kSourcePath, source}});
  python::Evaluator evaluator(sources);
  const python::Value function = evaluator.find_global(evaluator.load(kSourcePath), "kernel").value();
  Lowered lowered = lower_kernel(function.as<python::Function>(), {.args = arguments});
  ir::verify(lowered.kernel);
  return lowered;
}

Diagnostic error_of(const std::string& source, const std::vector<NamedValue>& arguments) {
  try {
    lower_source(source, arguments);
  } catch (const InputError& error) {
    return error.diagnostic();
  }
  return {};
}

std::vector<double> run_source(const std::string& source, const std::vector<NamedValue>& arguments, int programs) {
  const Lowered lowered = lower_source(source, arguments);
  TensorSet tensors(tensors_of({.args = arguments}));
  for (const Tensor& tensor : tensors.tensors()) {
    if (tensor.name == "out") continue;
    for (int64_t i = 0; i < tensor.element_count(); ++i) tensors.set_value(tensor, i, static_cast<double>(i));
  }
  interpreter::Interpreter interpreter(lowered.kernel, lowered.abi, {programs, 1, 1}, tensors);
  interpreter.run();
  if (!interpreter.diagnostics().empty()) throw InputError(interpreter.diagnostics().front());
  std::vector<double> values(tensors.at("out").element_count());
  interpreter.read_values(tensors.at("out"), 0, values);
  return values;
}

std::string module_with(const std::string& parameters, const std::string& body, const std::string& helpers) {
  std::string text = "import triton\nimport triton.language as tl\nfrom triton.language.extra import libdevice\n";
  text += helpers + "\n@triton.jit\ndef kernel(" + parameters + "):\n";
  for (std::string_view line : split_lines(body)) text += "    " + std::string(line) + "\n";
  return text;
}

std::vector<const ir::Op*> ops_of(const ir::Kernel& kernel, ir::Opcode opcode) {
  std::vector<const ir::Op*> found;
  ir::walk(kernel.body, [&](const ir::Op& op) {
    if (op.opcode == opcode) found.push_back(&op);
  });
  return found;
}

}  // namespace tilescope::triton
