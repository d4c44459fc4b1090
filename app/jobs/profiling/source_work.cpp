#include "app/jobs/profiling/source_work.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_map>

#include "compiler/interpreter/interpreter.h"
#include "compiler/interpreter/watcher.h"

namespace tilescope::jobs {
namespace {

using interpreter::SeenOp;
using ir::Opcode;

constexpr std::chrono::seconds kProgramTime(2);
/// The sample is bounded by its elements and not by time, so that it is the same on every run.
constexpr double kMostElements = 1.5e8;
constexpr double kProductsPerElement = 8;
constexpr size_t kFewestPrograms = 2;
constexpr size_t kMostPrograms = 128;

std::string unit_of_dot(const SeenOp& seen) {
  const DType dtype = seen.operands[0].type->dtype;
  if (!is_float(dtype)) return "i8";
  if (bit_width(dtype) < 32) return is_fp8(dtype) ? "f8" : "f16";
  return dtype == DType::F64 ? "f64" : seen.op.text(ir::Attr::Precision).starts_with("tf32") ? "tf32" : "f32";
}

bool is_arithmetic(Opcode opcode) {
  return (opcode >= Opcode::Add && opcode <= Opcode::Max) || (opcode >= Opcode::Fma && opcode <= Opcode::Libdevice);
}

/// Which elements of a tensor the sampled programs read, or write.
class Footprint {
 public:
  /// Programs count from 1.
  void add(int64_t offset, uint8_t program) {
    if (page_ == nullptr || offset >> kPageShift != page_number_) page_ = &pages_[page_number_ = offset >> kPageShift];
    uint8_t& owner = (*page_)[offset & ((1 << kPageShift) - 1)];
    if (owner == program || owner == kSeveral) return;
    private_ += owner == 0 ? 1 : -1;
    shared_ += owner == 0 ? 0 : 1;
    owner = owner == 0 ? program : kSeveral;
  }

  /// What several programs of the sample share, the others are taken to share too.
  double elements(double scale) const { return static_cast<double>(shared_) + scale * static_cast<double>(private_); }

 private:
  static constexpr int kPageShift = 8;
  static constexpr uint8_t kSeveral = UINT8_MAX;
  using Page = std::array<uint8_t, 1 << kPageShift>;

  std::unordered_map<int64_t, Page> pages_;
  Page* page_ = nullptr;
  int64_t page_number_ = 0;
  int64_t private_ = 0;
  int64_t shared_ = 0;
};

class Tally : public interpreter::Watcher {
 public:
  const interpreter::Interpreter* engine = nullptr;
  uint8_t program = 0;
  double elements = 0;  ///< A measure of the interpreter's effort.
  std::map<std::string, double> in_dots;
  std::map<std::string, double> elsewhere;
  std::map<std::pair<const Tensor*, bool>, Footprint> footprints;  ///< By tensor, and whether it was written.

  void ran(const SeenOp& seen) override {
    const Opcode opcode = seen.op.opcode;
    elements += 64 + (seen.results.empty() ? 0 : seen.results[0].words.size()) + 4.0 * seen.addresses.size();
    if (!seen.addresses.empty()) add_access(seen);
    if (opcode == Opcode::Dot) {
      const double products = 1.0 * seen.results[0].words.size() * seen.operands[0].type->shape.back();
      in_dots[unit_of_dot(seen)] += 2 * products;
      elements += products / kProductsPerElement;
    } else if (is_arithmetic(opcode) || opcode == Opcode::Reduce || opcode == Opcode::Scan ||
               opcode == Opcode::Atomic) {
      const interpreter::SeenTile& tile = seen.operands[opcode == Opcode::Atomic ? 1 : 0];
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
    Footprint& footprint = footprints[{place->tensor, ir::class_of(seen.op.opcode) == ir::OpClass::Write}];
    const int own_bytes = byte_size(place->tensor->spec.dtype);
    const int shift = std::countr_zero(static_cast<unsigned>(own_bytes));
    const int spanned = std::max(1, byte_size(seen.operands[0].type->dtype) / own_bytes);
    for (size_t lane = first; lane < seen.addresses.size(); ++lane) {
      if (!seen.mask.empty() && seen.mask[lane] == 0) continue;
      const int64_t offset =
          place->offset + (static_cast<int64_t>(seen.addresses[lane] - seen.addresses[first]) >> shift);
      for (int i = 0; i < spanned; ++i) footprint.add(offset + i, program);
    }
  }
};

/// Distinct programs, of which any first few are spread evenly along each axis: steps of irrational shares of the grid.
std::vector<interpreter::ProgramId> spread_programs(const interpreter::Grid& grid) {
  constexpr std::array<double, 3> kSteps{0.6180339887, 0.4142135624, 0.7320508076};
  std::vector<interpreter::ProgramId> programs;
  if (std::ranges::count(grid, 0) > 0) return programs;
  for (size_t turn = 0; turn < 32 * kMostPrograms && programs.size() < kMostPrograms; ++turn) {
    interpreter::ProgramId id{};
    for (size_t axis = 0; axis < id.size(); ++axis) {
      id[axis] = static_cast<int64_t>(std::fmod(0.25 + turn * kSteps[axis], 1) * static_cast<double>(grid[axis]));
    }
    if (std::ranges::count(programs, id) == 0) programs.push_back(id);
  }
  return programs;
}

double distinct_bytes(const Tensor& tensor) {
  double bytes = byte_size(tensor.spec.dtype);
  for (size_t axis = 0; axis < tensor.spec.shape.size(); ++axis) {
    if (tensor.spec.strides[axis] != 0) bytes *= static_cast<double>(tensor.spec.shape[axis]);
  }
  return bytes;
}

}  // namespace

Work count_work(const ir::Kernel& kernel, const Abi& abi, const std::array<int64_t, 3>& grid, TensorSet& inputs) {
  Tally tally;
  interpreter::Interpreter engine(kernel, abi, grid, inputs,
                                  {.program_time_limit = kProgramTime, .undoes_writes = true, .watcher = &tally});
  tally.engine = &engine;
  for (const interpreter::ProgramId& id : spread_programs(grid)) {
    if (engine.stopped() || (tally.program >= kFewestPrograms && tally.elements > kMostElements)) break;
    ++tally.program;
    engine.run_program(id);
  }
  if (engine.stopped() || tally.program == 0) {
    throw InputError("limit", "the interpreter did not finish a program, so the source's operations are not known");
  }
  const double scale = static_cast<double>(engine.order().size()) / tally.program;
  Work work{"source", "f32"};
  for (const auto& [unit, operations] : tally.in_dots.empty() ? tally.elsewhere : tally.in_dots) {
    if (scale * operations > work.operations) work = {"source", unit, scale * operations};
  }
  for (const auto& [moved, footprint] : tally.footprints) {
    const Tensor& tensor = *moved.first;
    work.bytes += std::min(footprint.elements(scale) * byte_size(tensor.spec.dtype), distinct_bytes(tensor));
  }
  return work;
}

}  // namespace tilescope::jobs
