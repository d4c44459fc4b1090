#pragma once

#include <gmock/gmock.h>

#include "compiler/interpreter/interpreter.h"
#include "compiler/ir/parser.h"
#include "compiler/ir/verifier.h"

namespace tilescope::interpreter {

using Values = std::vector<double>;

/// A launch of a kernel in IR text, whose parameters are the tensors of the same names.
class Trial {
 public:
  Trial(const std::string& text, const std::vector<NamedTensor>& specs) : kernel(ir::parse(text)), tensors(specs) {
    ir::verify(kernel);
  }

  Trial& set(std::string_view name, const Values& values) {
    for (size_t i = 0; i < values.size(); ++i) tensors.set_value(tensors.at(name), i, values[i]);
    return *this;
  }

  Interpreter& start(const Options& options = {}, const Grid& grid = {1, 1, 1}) {
    Abi abi;
    for (ir::Value parameter : kernel.body.arguments) {
      abi.push_back({.pointer = true, .tensor = kernel.name_of(parameter)});
    }
    return interpreter.emplace(kernel, abi, grid, tensors, options);
  }

  Trial& run(Precision precision = Precision::Declared, const Grid& grid = {1, 1, 1}) {
    start({precision}, grid).run();
    return *this;
  }

  Values get(std::string_view name) const {
    Values values(tensors.at(name).element_count());
    interpreter->read_values(tensors.at(name), 0, values);
    return values;
  }

  ir::Kernel kernel;
  TensorSet tensors;
  std::optional<Interpreter> interpreter;
};

inline NamedTensor vector_of(const std::string& name, DType dtype, int64_t size) {
  return {name, {dtype, {size}, {1}}};
}

}  // namespace tilescope::interpreter
