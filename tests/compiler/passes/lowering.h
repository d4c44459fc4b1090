#pragma once

#include "compiler/passes/lower.h"
#include "tests/compiler/frontend/project.h"

namespace tilescope::passes {

inline LoweredKernel lower_program(const frontend::Program& program, std::string_view target = "sm_90") {
  return lower(program.kernel, parse_target(target), program.launch.options, 90);
}

inline LoweredKernel lower_bench(const std::string& name, std::vector<std::string> settings = {},
                                 std::string_view target = "sm_90") {
  frontend::Findings findings;
  return lower_program(
      frontend::load_program({.file = "resources/examples/bench/" + name + ".toml", .settings = std::move(settings)},
                             findings),
      target);
}

/// `body` is the lines of a kernel on f16 tensors x and y, and integers n = 64 and odd = 65.
inline LoweredKernel lower_body(const std::string& body, std::string_view target = "sm_90") {
  return lower_program(frontend::Project("@triton.jit\ndef k(x, y, n, odd):\n" + body, R"(
    source = "k.py"
    grid = [1]
    [args]
    x = { dtype = "f16", shape = [65536] }
    y = { dtype = "f16", shape = [65536] }
    n = 64
    odd = 65)")
                           .load(),
                       target);
}

inline std::vector<const ir::Op*> find(const ir::Block& block, ir::Opcode opcode) {
  std::vector<const ir::Op*> found;
  ir::walk(block, [&](const ir::Op& op) {
    if (op.opcode == opcode) found.push_back(&op);
  });
  return found;
}

inline size_t count(const LoweredKernel& lowered, ir::Opcode opcode) {
  return find(lowered.kernel.body, opcode).size();
}

}  // namespace tilescope::passes
