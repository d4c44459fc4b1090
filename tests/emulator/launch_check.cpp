#include "tests/emulator/launch_check.h"

#include <algorithm>

#include "app/jobs/running/check.h"
#include "app/jobs/running/reference.h"
#include "compiler/codegen/backend.h"
#include "compiler/toolchain/assembler.h"
#include "compiler/toolchain/listings.h"
#include "core/fill.h"
#include "core/report_text.h"
#include "tests/emulator/emulator.h"

namespace tilescope::emulator {
namespace {

using interpreter::Precision;

codegen::DeviceCode compile(const frontend::Program& program, const Target& target) {
  const toolchain::Tool ptxas = toolchain::find_ptxas(target);
  codegen::BackendOptions options{
      .target = target, .compile = program.launch.options, .find_libdevice = toolchain::find_libdevice};
  options.ptx_version = std::min(options.ptx_version, toolchain::newest_ptx_version(ptxas));
  codegen::DeviceCode code = codegen::compile_to_ptx(program.kernel, options);
  // Only ptxas checks the registers of inline PTX, and that the target has each instruction. It need not optimise.
  toolchain::assemble(ptxas, toolchain::ptx_listing(code.ptx), {.arch = target.chip_name(), .flags = {"-O0"}});
  return code;
}

std::vector<uint64_t> bits_of(const TensorSet& tensors, const Tensor& tensor) {
  std::vector<uint64_t> bits(tensor.element_count());
  tensors.read_bits(tensor, 0, bits);
  return bits;
}

/// Each element of a blank output starts far from the result of the interpreter, so one that is left unwritten
/// shows, and one run is enough.
profiler::GpuOutputs run_poisoned(const codegen::DeviceCode& code, const Abi& abi, const jobs::Evidence& evidence) {
  profiler::GpuOutputs outputs{evidence.inputs};
  std::map<std::string, std::vector<uint64_t>> poisons;
  for (const Tensor& tensor : evidence.inputs.tensors()) {
    if (!evidence.roles.at(tensor.name).blank) continue;
    std::vector<uint64_t> poison = bits_of(evidence.declared->tensors(), tensor);
    for (uint64_t& bits : poison) bits ^= 0xa5a5a5a5a5a5a5a5;
    outputs.tensors.write_bits(tensor, 0, poison);
    poisons[tensor.name];
  }
  for (auto& [name, poison] : poisons) poison = bits_of(outputs.tensors, evidence.inputs.at(name));

  run({code.llvm, code.threads, code.shared_bytes}, abi, evidence.launch.grid, outputs.tensors);

  for (const auto& [name, poison] : poisons) {
    const Tensor& tensor = evidence.inputs.at(name);
    profiler::Mask& written = outputs.written[name];
    for (int64_t i = 0; i < tensor.element_count(); ++i) {
      written.push_back(static_cast<uint8_t>(outputs.tensors.bits(tensor, i) != poison[i]));
      if (written.back() == 0) outputs.tensors.set_bits(tensor, i, evidence.inputs.bits(tensor, i));
    }
  }
  return outputs;
}

std::map<std::string, Array> interpreted_outputs(const jobs::Evidence& evidence) {
  std::map<std::string, Array> arrays;
  for (const Tensor& tensor : evidence.inputs.tensors()) {
    if (!evidence.roles.at(tensor.name).written) continue;
    Array array(tensor.name, tensor.spec.dtype, tensor.spec.shape);
    array.memory.write_bits(array.tensor(), 0, bits_of(evidence.declared->tensors(), tensor));
    arrays.emplace(tensor.name, std::move(array));
  }
  return arrays;
}

void add_errors(const std::vector<Diagnostic>& diagnostics, const std::string& prefix, CheckResult& result) {
  for (const Diagnostic& diagnostic : diagnostics) {
    // Narrow indices wrap on purpose in random kernels, and the code must wrap alike.
    if (diagnostic.code == "offset-overflow") continue;
    if (diagnostic.severity == Severity::Error) result.failures.push_back(prefix + diagnostic_text(diagnostic));
  }
}

void check_program(const frontend::Program& program, const CheckOptions& options, CheckResult& result) {
  const codegen::DeviceCode code = compile(program, parse_target(options.arch));

  jobs::Evidence evidence{program.launch, &program.kernel, TensorSet(tensors_of(program.launch))};
  evidence.roles = jobs::infer_roles(evidence.inputs, &program.kernel, program.abi);
  fill_tensors(evidence.inputs, options.seed);
  const auto interpret = [&](Precision precision) {
    return std::make_unique<jobs::Interpretation>(program.kernel, program.abi, program.launch, evidence.inputs,
                                                  precision, jobs::Effort{.seconds_for_one_program = 600},
                                                  JobObserver{});
  };
  evidence.declared = interpret(Precision::Declared);
  evidence.wide = interpret(Precision::Float64);
  add_errors(evidence.declared->engine().diagnostics(), "in the interpreter: ", result);
  if (!result.failures.empty()) return;

  evidence.gpu = run_poisoned(code, codegen::abi_of(code, program.abi), evidence);
  evidence.expected = interpreted_outputs(evidence);
  const jobs::Assessment assessment = jobs::assess(evidence);
  result.outputs = assessment.outputs;
  add_errors(assessment.findings, "against the interpreter: ", result);
  if (std::ranges::none_of(result.outputs, [](const OutputResult& output) { return output.compared > 0; })) {
    result.failures.emplace_back("nothing was compared");
  }
  if (options.own_reference && program.launch.reference.kind != ReferenceSpec::Kind::Interpreter) {
    evidence.expected = jobs::UserReference(program.launch, "").compute(evidence.inputs, evidence.roles);
    add_errors(jobs::assess(evidence).findings, "against the launch's reference: ", result);
  }
}

}  // namespace

CheckResult check_launch(const frontend::Request& request, const CheckOptions& options) {
  CheckResult result;
  try {
    check_program(frontend::load_program(request), options, result);
  } catch (const Failure& failure) {
    result.failures.push_back(diagnostic_text(failure.diagnostic()));
  } catch (const Error& error) {
    result.failures.push_back(std::string("in the emulator: ") + error.what());
  }
  return result;
}

}  // namespace tilescope::emulator
