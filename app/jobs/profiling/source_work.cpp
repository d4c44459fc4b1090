#include "app/jobs/profiling/source_work.h"

#include <algorithm>

#include "compiler/interpreter/interpreter.h"
#include "compiler/interpreter/watcher.h"

namespace tilescope::jobs {
namespace {

using interpreter::SeenOp;
using ir::Opcode;

constexpr std::chrono::milliseconds kSampleTime(250);
constexpr std::chrono::seconds kProgramTime(2);
/// The order starts with the grid's corners, which are the least typical.
constexpr int64_t kMostPrograms = 256;

std::string unit_of_dot(const SeenOp& seen) {
  const DType dtype = seen.operands[0].type->dtype;
  if (!is_float(dtype)) return "i8";
  if (bit_width(dtype) < 32) return is_fp8(dtype) ? "f8" : "f16";
  return dtype == DType::F64 ? "f64" : seen.op.text(ir::Attr::Precision).starts_with("tf32") ? "tf32" : "f32";
}

bool is_arithmetic(Opcode opcode) {
  return (opcode >= Opcode::Add && opcode <= Opcode::Max) || (opcode >= Opcode::Fma && opcode <= Opcode::Libdevice);
}

class Tally : public interpreter::Watcher {
 public:
  const interpreter::Interpreter* engine = nullptr;
  std::map<std::string, double> in_dots;
  std::map<std::string, double> elsewhere;
  std::map<std::pair<const Tensor*, bool>, double> bytes;  ///< By tensor, and whether they were written.

  void ran(const SeenOp& seen) override {
    const Opcode opcode = seen.op.opcode;
    if (!seen.addresses.empty()) return add_access(seen);
    if (opcode == Opcode::Dot) {
      in_dots[unit_of_dot(seen)] += 2.0 * seen.results[0].words.size() * seen.operands[0].type->shape.back();
    } else if (is_arithmetic(opcode) || opcode == Opcode::Reduce || opcode == Opcode::Scan) {
      const interpreter::SeenTile& tile = seen.operands.front();
      if (tile.type->pointer || !is_float(tile.type->dtype)) return;
      elsewhere[tile.type->dtype == DType::F64 ? "f64" : "f32"] +=
          (opcode == Opcode::Fma ? 2.0 : 1.0) * tile.words.size();
    }
  }

 private:
  void add_access(const SeenOp& seen) {
    const size_t first = std::ranges::find(seen.mask, 1) - seen.mask.begin();
    const auto place = first < seen.addresses.size() ? engine->locate(seen.addresses[first]) : std::nullopt;
    if (!place) return;
    const size_t lanes = seen.mask.empty() ? seen.addresses.size() : std::ranges::count(seen.mask, 1);
    const bool writes = ir::class_of(seen.op.opcode) == ir::OpClass::Write;
    bytes[{place->tensor, writes}] += static_cast<double>(lanes * byte_size(seen.operands[0].type->dtype));
  }
};

double distinct_bytes(const Tensor& tensor) {
  double bytes = byte_size(tensor.spec.dtype);
  for (size_t axis = 0; axis < tensor.spec.shape.size(); ++axis) {
    if (tensor.spec.strides[axis] != 0) bytes *= static_cast<double>(tensor.spec.shape[axis]);
  }
  return bytes;
}

}  // namespace

Work count_work(const ir::Kernel& kernel, const Report& build, TensorSet& inputs) {
  Tally tally;
  interpreter::Interpreter engine(kernel, build.model ? build.model->abi : build.abi, build.launch->grid, inputs,
                                  {.program_time_limit = kProgramTime, .undoes_writes = true, .watcher = &tally});
  tally.engine = &engine;
  const auto deadline = interpreter::Clock::now() + kSampleTime;
  engine.run(interpreter::Clock::time_point::max(), 2);
  if (interpreter::Clock::now() < deadline) engine.run(deadline, kMostPrograms);
  if (engine.stopped() || engine.programs_run() == 0) {
    throw InputError("limit", "the interpreter did not finish a program, so the source's operations are not known");
  }
  const double scale = static_cast<double>(engine.order().size()) / static_cast<double>(engine.programs_run());
  Work work{"source", "f32"};
  for (const auto& [unit, operations] : tally.in_dots.empty() ? tally.elsewhere : tally.in_dots) {
    if (scale * operations > work.operations) work = {"source", unit, scale * operations};
  }
  for (const auto& [moved, bytes] : tally.bytes) work.bytes += std::min(scale * bytes, distinct_bytes(*moved.first));
  return work;
}

}  // namespace tilescope::jobs
