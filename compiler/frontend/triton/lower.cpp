#include "compiler/frontend/triton/lower.h"

#include "compiler/frontend/triton/function.h"
#include "compiler/frontend/triton/signature.h"

namespace tilescope::triton {
namespace {

void erase_unused_constants(ir::Block& block, const std::vector<bool>& used) {
  block.ops.remove_if(
      [&](const ir::Op& op) { return op.opcode == ir::Opcode::Constant && !used[ir::index_of(op.result())]; });
  for (ir::Op& op : block.ops) {
    for (ir::Block& region : op.regions) erase_unused_constants(region, used);
  }
}

/// A literal is remade for each cast and broadcast, which leaves its earlier forms behind.
void erase_unused_constants(ir::Kernel& kernel) {
  std::vector<bool> used(kernel.value_count());
  ir::walk(kernel.body, [&](const ir::Op& op) {
    for (ir::Value operand : op.operands) used[ir::index_of(operand)] = true;
  });
  erase_unused_constants(kernel.body, used);
}

/// An error from compile-time Python has no place, or lies in module-level code that the kernel led to.
void add_call_stack(Diagnostic& diagnostic, const ir::Kernel& kernel, ir::Loc loc) {
  const SourcePosition& here = kernel.location(loc).position;
  if (diagnostic.position.line == 0) diagnostic.position = here;
  if (diagnostic.position == here) {
    diagnostic.callers.clear();
  } else {
    diagnostic.callers.push_back(here);
  }
  for (SourcePosition& caller : kernel.callers(loc)) diagnostic.callers.push_back(std::move(caller));
}

void apply_options(Emitter& e, const CompileOptions& options) {
  e.warps = options.num_warps;
  for (const NamedValue& option : options.others) {
    if (option.name == "debug") e.debug = option.value == LaunchValue{true};
    if (option.name != "default_dot_input_precision") continue;
    for (const char* mode : {"ieee", "tf32x3", "bf16x3", "bf16x6"}) {
      if (option.value == LaunchValue{std::string(mode)}) e.dot_precision = mode;
    }
  }
}

void offer_toolchain(Diagnostic& diagnostic, const python::Function& kernel) {
  std::string& message = diagnostic.message;
  if (diagnostic.code != "unsupported" || message.find("--toolchain") != std::string::npos) return;
  message += message.find("; ") == std::string::npos ? "; try" : ", or try";
  message += kernel.is_jit() ? " the installed Triton, with --toolchain triton"
                             : " the installed cuTile, with --toolchain cutile";
}

}  // namespace

Lowered lower_kernel(const python::Function& function, const Launch& launch) {
  return lower_with(function, [&](Emitter& e) {
    apply_options(e, launch.options);
    Signature signature = specialize(e, function, launch);
    e.loc = ir::Loc::Unknown;
    Frame(e, function).run(signature.arguments);
    return std::move(signature.abi);
  });
}

Lowered lower_with(const python::Function& function, const std::function<Abi(Emitter&)>& body) {
  Lowered lowered;
  ir::Kernel& kernel = lowered.kernel;
  kernel.name = function.name();
  kernel.loc = kernel.add_location({function.definition->position(), function.name()});
  Emitter e(kernel);
  try {
    lowered.abi = body(e);
  } catch (InputError& error) {
    add_call_stack(error.diagnostic(), kernel, e.loc);
    offer_toolchain(error.diagnostic(), function);
    throw;
  }
  e.loc = kernel.loc;
  e.yield(kernel.body, {});
  erase_unused_constants(kernel);
  lowered.warnings = e.warnings();
  return lowered;
}

}  // namespace tilescope::triton
