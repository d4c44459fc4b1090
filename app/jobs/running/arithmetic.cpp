#include "app/jobs/running/arithmetic.h"

#include <algorithm>
#include <vector>

#include "compiler/ir/inline_ptx.h"
#include "compiler/ir/predicates.h"
#include "core/roundoff.h"

namespace tilescope::jobs {
namespace {

using ir::OpClass;
using ir::Opcode;
using profiler::Arithmetic;

DType coarser(DType a, DType b) { return unit_roundoff(a) >= unit_roundoff(b) ? a : b; }
DType finer(DType a, DType b) { return unit_roundoff(a) <= unit_roundoff(b) ? a : b; }

/// The longest sum that tensors of these shapes suggest.
int64_t likely_terms(const TensorSet& tensors, const Tensor& output) {
  constexpr int64_t kLongestLikelyAxis = 1 << 14;
  int64_t terms = 1;
  for (const Tensor& tensor : tensors.tensors()) {
    terms = std::max(terms, tensor.element_count() / std::max<int64_t>(output.element_count(), 1));
    for (const int64_t extent : tensor.spec.shape) terms = std::max(terms, std::min(extent, kLongestLikelyAxis));
  }
  return terms;
}

Arithmetic guess_from_tensors(const TensorSet& tensors, const Tensor& output) {
  DType coarsest = DType::F64;
  for (const Tensor& tensor : tensors.tensors()) {
    if (is_float(tensor.spec.dtype)) coarsest = coarser(coarsest, tensor.spec.dtype);
  }
  const DType working = finer(coarsest, DType::F32);
  return {.working = working,
          .intermediate = finer(coarsest, DType::BF16),
          .accumulator = working,
          .terms = likely_terms(tensors, output),
          .approximate = true,
          .dot = true,
          .fp8_dot = is_fp8(coarsest)};
}

bool rounds(const ir::Kernel& kernel, const ir::Op& op) {
  if (op.results.empty() || !holds_floats(kernel.type(op.result()))) return false;
  switch (op.opcode) {
    case Opcode::Add:
    case Opcode::Sub:
    case Opcode::Mul:
    case Opcode::Div:
    case Opcode::Fma:
    case Opcode::Dot:
    case Opcode::Atomic: return true;
    default: return false;
  }
}

/// The coarsest format that arithmetic is done in, or that a value is narrowed to and then computed with.
DType coarsest_intermediate(const ir::Kernel& kernel) {
  DType coarsest = DType::F64;
  std::vector<bool> narrowed(kernel.value_count());
  ir::walk(kernel.body, [&](const ir::Op& op) {
    if (rounds(kernel, op)) coarsest = coarser(coarsest, kernel.type(op.result()).dtype);
    if (op.has(ir::Attr::Constraints)) coarsest = coarser(coarsest, ir::coarsest_format(op));
    const OpClass kind = ir::class_of(op.opcode);
    for (const ir::Value operand : op.operands) {
      if (!narrowed[ir::index_of(operand)] || kind == OpClass::Write) continue;
      if (kind != OpClass::Shaping) coarsest = coarser(coarsest, kernel.type(operand).dtype);
      for (const ir::Value result : op.results) narrowed[ir::index_of(result)] = kind == OpClass::Shaping;
    }
    if (op.opcode != Opcode::Cast) return;
    const ir::Type& from = kernel.type(op.operands.front());
    const ir::Type& to = kernel.type(op.result());
    narrowed[ir::index_of(op.result())] =
        holds_floats(from) && holds_floats(to) && unit_roundoff(to.dtype) > unit_roundoff(from.dtype);
  });
  return coarsest;
}

/// A Python float becomes an f32 argument or constant, rounded before the interpreter sees it.
bool has_f32_scalars(const ir::Kernel& kernel) {
  const auto is_f32 = [&](ir::Value value) {
    return holds_floats(kernel.type(value)) && kernel.type(value).dtype == DType::F32;
  };
  bool found = std::ranges::any_of(kernel.body.arguments, is_f32);
  ir::walk(kernel.body, [&](const ir::Op& op) { found |= op.opcode == Opcode::Constant && is_f32(op.result()); });
  return found;
}

void add_dots(Arithmetic& arithmetic, const ir::Kernel& kernel) {
  arithmetic.dot = arithmetic.fp8_dot = false;
  ir::walk(kernel.body, [&](const ir::Op& op) {
    if (op.opcode != Opcode::Dot) return;
    arithmetic.dot = true;
    arithmetic.fp8_dot |= is_fp8(kernel.type(op.operands.front()).dtype);
    arithmetic.tf32_dot |= op.text(ir::Attr::Precision) == "tf32" || op.text(ir::Attr::Precision) == "bf16x3";
  });
}

}  // namespace

Arithmetic describe_arithmetic(const ir::Kernel* kernel, const std::optional<interpreter::Numerics>& seen,
                               const TensorSet& tensors, const Tensor& output) {
  Arithmetic arithmetic = guess_from_tensors(tensors, output);
  if (kernel == nullptr) return arithmetic;
  add_dots(arithmetic, *kernel);
  const DType narrowest = seen ? seen->narrowest : DType::F8E5M2;
  const DType intermediate = finer(coarsest_intermediate(*kernel), narrowest);
  arithmetic.working = has_f32_scalars(*kernel) ? DType::F32 : finer(narrowest, DType::F32);
  arithmetic.intermediate = coarser(intermediate, arithmetic.working);
  if (!seen) return arithmetic;
  arithmetic.accumulator = seen->accumulator;
  arithmetic.terms = seen->terms;
  arithmetic.approximate = seen->approximate;
  arithmetic.tf32_dot = seen->tf32;
  arithmetic.exact = !seen->rounded && !has_f32_scalars(*kernel);
  return arithmetic;
}

}  // namespace tilescope::jobs
