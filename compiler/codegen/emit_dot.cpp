#include <fmt/core.h>

#include "compiler/codegen/emitter.h"
#include "compiler/layout/dot_layout.h"

namespace tilescope::codegen {
namespace {

using layout::Bits;
using llvm::Value;

/// Scalar multiply-adds take a line of code each, and ptxas takes minutes over far fewer than a kernel can ask for.
constexpr int64_t kMaxMultiplyAddsPerThread = 1 << 15;

std::string mma_intrinsic(DType a, DType b, DType c) {
  const auto fp8_name = [](DType dtype) { return name_of(dtype).substr(2); };
  switch (a) {
    case DType::F16: return fmt::format("nvvm.mma.m16n8k16.row.col.{0}.{0}", name_of(c));
    case DType::BF16: return "nvvm.mma.m16n8k16.row.col.bf16";
    case DType::F32: return "nvvm.mma.m16n8k8.row.col.tf32";
    case DType::I8: return "nvvm.mma.m16n8k32.row.col.s8";
    case DType::U8: return "nvvm.mma.m16n8k32.row.col.u8";
    default: return fmt::format("nvvm.mma.m16n8k32.row.col.f32.{}.{}.f32", fp8_name(a), fp8_name(b));
  }
}

/// The `count` registers of `value` from the one that holds `element`.
Registers fragment(Emitter& emitter, ir::Value value, Bits element, int count) {
  const auto first = emitter.registers[value].begin() + register_of(emitter.layout_of(value), element);
  return {first, first + count};
}

void multiply_with_mma(Emitter& emitter, const ir::Op& op, const layout::DotIndexing& indexing, Registers& sums) {
  constexpr int kSumsPerInstruction = 4;
  const ir::Type& a = emitter.type_of(op.operands[0]);
  const DType c = emitter.type_of(op.result()).dtype;
  const std::string name = mma_intrinsic(a.dtype, emitter.type_of(op.operands[1]).dtype, c);
  const int depth_step = layout::mma_depth(a.element_bytes());
  const std::array counts{layout::kMmaRows * depth_step / layout::kWarpSize,
                          layout::kMmaColumns * depth_step / layout::kWarpSize};
  // Depth outermost: neighbouring instructions are independent, and only one step's operands need be live.
  for (Bits depth = 0; depth < indexing.depth(); depth += depth_step) {
    std::array<std::map<Bits, Registers>, 2> packed;
    for (size_t first = 0; first < sums.size(); first += kSumsPerInstruction) {
      const Bits corner = layout::multiply(emitter.layout_of(op.result()).registers, first);
      Registers arguments;
      for (size_t side : {0, 1}) {
        const Bits element = side == 0 ? indexing.in_a(corner, depth) : indexing.in_b(corner, depth);
        Registers& words = packed[side][element];
        if (words.empty()) words = emitter.pack(fragment(emitter, op.operands[side], element, counts[side]));
        arguments.insert(arguments.end(), words.begin(), words.end());
      }
      Registers running(sums.begin() + first, sums.begin() + first + kSumsPerInstruction);
      if (c == DType::F16) running = emitter.pack(running);
      arguments.insert(arguments.end(), running.begin(), running.end());
      Value* result = emitter.call_intrinsic(name, arguments);
      for (unsigned i = 0; i < running.size(); ++i) {
        running[i] = emitter.build.CreateBitCast(emitter.build.CreateExtractValue(result, i), running[i]->getType());
      }
      std::ranges::copy(c == DType::F16 ? emitter.unpack(running, emitter.llvm_type(c)) : running,
                        sums.begin() + first);
    }
  }
}

void multiply_with_fma(Emitter& emitter, const ir::Op& op, const layout::DotIndexing& indexing, Registers& sums) {
  llvm::IRBuilder<>& build = emitter.build;
  const int64_t count = static_cast<int64_t>(sums.size()) * indexing.depth();
  if (count > kMaxMultiplyAddsPerThread) {
    throw InputError(emitter.lowered.kernel.diagnostic_at(
        op.loc, "limit",
        fmt::format("this dot cannot use tensor cores, and would take {} multiply-adds in each thread where the limit "
                    "is {}; use smaller tiles or raise num_warps",
                    count, kMaxMultiplyAddsPerThread)));
  }
  for (Bits depth = 0; depth < indexing.depth(); ++depth) {
    for (size_t i = 0; i < sums.size(); ++i) {
      const Bits element = layout::multiply(emitter.layout_of(op.result()).registers, i);
      Value* a = fragment(emitter, op.operands[0], indexing.in_a(element, depth), 1)[0];
      Value* b = fragment(emitter, op.operands[1], indexing.in_b(element, depth), 1)[0];
      sums[i] = a->getType()->isIntegerTy() ? build.CreateAdd(build.CreateMul(a, b), sums[i])
                                            : build.CreateFMA(a, b, sums[i]);
    }
  }
}

}  // namespace

void emit_dot(Emitter& emitter, const ir::Op& op) {
  const layout::DotIndexing indexing(emitter.type_of(op.operands[0]).shape, emitter.type_of(op.operands[1]).shape);
  Registers sums = emitter.registers[op.operands[2]];
  if (op.text(ir::Attr::Via) == "mma") {
    multiply_with_mma(emitter, op, indexing, sums);
  } else {
    multiply_with_fma(emitter, op, indexing, sums);
  }
  emitter.registers[op.result()] = std::move(sums);
}

}  // namespace tilescope::codegen
