#include <fmt/core.h>

#include <algorithm>

#include "compiler/codegen/hopper.h"
#include "compiler/layout/dot_layout.h"
#include "compiler/layout/panels.h"
#include "core/text.h"

namespace tilescope::codegen {
namespace {

using layout::Bits;
using llvm::Value;

/// Inline PTX whose outputs are `sums`, which stay in the registers that they came in. Without `are_read`, only their
/// types matter.
InlinePtx code_on_sums(Emitter& emitter, const Registers& sums, bool are_read) {
  InlinePtx code(emitter, InlinePtx::Threads::Together);
  for (Value* sum : sums) code.output(sum->getType(), are_read ? sum : nullptr);
  return code;
}

/// `a` or `b` of a dot, in registers or in shared memory.
class Operand {
 public:
  Operand(Emitter& emitter, const ir::Op& dot, int side, const layout::DotIndexing& indexing)
      : emitter_(emitter),
        value_(dot.operands[side]),
        type_(emitter.type_of(value_)),
        held_(emitter.layout_of(value_)),
        side_(side),
        indexing_(indexing) {
    if (!is_shared()) return;
    const int axis = held_.offsets[0] == 1 ? 1 : 0;
    is_transposed_ = axis == side;
    describe(layout::Panels(type_, axis), emitter.layout_of(dot.result()).warps);
  }

  bool is_shared() const { return held_.lanes.empty(); }
  /// Whether the depth is not the contiguous axis.
  bool is_transposed() const { return is_transposed_; }

  std::string type_name() const {
    if (is_fp8(type_.dtype)) return std::string(name_of(type_.dtype).substr(2));
    return type_.dtype == DType::F32 ? "tf32" : type_.dtype == DType::I8 ? "s8" : std::string(name_of(type_.dtype));
  }

  /// The operand of the instruction whose sums start at `corner`.
  std::string pass(InlinePtx& code, Bits corner, Bits depth) {
    llvm::IRBuilder<>& build = emitter_.build;
    const Bits element = element_at(corner, depth);
    std::string& text = passed_[element];
    if (!text.empty()) return text;
    if (is_shared()) {
      Value* low = build.CreateAdd(low_word_, build.getInt32(units_to(element)));
      return text = code.input(build.CreateOr(build.CreateZExt(low, build.getInt64Ty()), high_word_ << 32));
    }
    const auto first = emitter_.registers[value_].begin() + register_of(held_, element);
    const int count = layout::kMmaRows * layout::mma_depth(type_.element_bytes()) / layout::kWarpSize;
    std::vector<std::string> words;
    for (Value* word : emitter_.pack({first, first + count})) words.push_back(code.input(word));
    return text = "{" + join(words, ", ") + "}";
  }

 private:
  /// Descriptors count in these.
  static constexpr int kUnitBytes = 16;

  Bits element_at(Bits corner, Bits depth) const {
    return side_ == 0 ? indexing_.in_a(corner, depth) : indexing_.in_b(corner, depth);
  }

  /// For an element of the first row of a group, which the swizzle leaves where it is.
  uint32_t units_to(Bits element) const {
    return *layout::solve(held_.offsets, element) * type_.element_bytes() / kUnitBytes;
  }

  /// The descriptor of this warpgroup's first element. Its low word has the address and the distance between panels,
  /// its high word the distance between groups of rows and the swizzle.
  void describe(const layout::Panels& panels, const layout::Columns& warps) {
    llvm::IRBuilder<>& build = emitter_.build;
    Value* address = build.CreatePtrToInt(emitter_.scalar(value_), build.getInt32Ty());
    low_word_ = build.CreateLShr(address, layout::log2_exact(kUnitBytes));
    for (size_t i = layout::log2_exact(layout::kWarpgroupWarps); i < warps.size(); ++i) {
      const uint32_t units = units_to(element_at(warps[i], 0));
      if (units == 0) continue;
      Value* is_set = build.CreateAnd(build.CreateLShr(warp_index(emitter_), i), 1);
      low_word_ = build.CreateAdd(low_word_, build.CreateMul(is_set, build.getInt32(units)));
    }
    const int64_t between_panels = is_transposed_ ? panels.panel_bytes() / kUnitBytes : 1;
    low_word_ = build.CreateAdd(low_word_, build.getInt32(between_panels << 16));
    const uint64_t swizzle = panels.row_bytes == 128 ? 1 : panels.row_bytes == 64 ? 2 : 3;
    high_word_ = swizzle << 30 | layout::Panels::kGroupRows * panels.row_bytes / kUnitBytes;
  }

  Emitter& emitter_;
  ir::Value value_;
  const ir::Type& type_;
  const layout::Layout& held_;
  int side_;
  const layout::DotIndexing& indexing_;
  bool is_transposed_ = false;
  Value* low_word_ = nullptr;
  uint64_t high_word_ = 0;
  std::map<Bits, std::string> passed_;
};

/// What follows the flag that says whether to accumulate: the signs of floats, and the transposes of 16-bit ones.
std::string immediates(const ir::Type& operands, const Operand& a, const Operand& b) {
  std::string text = is_float(operands.dtype) ? ", 1, 1" : "";
  for (const Operand* operand : {&a, &b}) {
    if (operands.element_bytes() == 2 && operand->is_shared()) text += operand->is_transposed() ? ", 1" : ", 0";
  }
  return text;
}

bool is_zero(const Value* value) {
  const auto* constant = llvm::dyn_cast<llvm::Constant>(value);
  return constant != nullptr && constant->isNullValue();
}

}  // namespace

// One piece of inline PTX, so that LLVM can put nothing that touches the registers after the fence.
void emit_wgmma(Emitter& emitter, const ir::Op& op) {
  const ir::Type& operands = emitter.type_of(op.operands[0]);
  const ir::Type& result = emitter.type_of(op.result());
  const layout::Layout& held = emitter.layout_of(op.result());
  const layout::DotIndexing indexing(operands.shape, emitter.type_of(op.operands[1]).shape);
  Operand a(emitter, op, 0, indexing);
  Operand b(emitter, op, 1, indexing);
  const Bits own_columns = layout::axis_mask(result.shape, 1) & ~layout::support(held.warps);
  const int columns = std::min<int>(own_columns + 1, layout::kMostWarpgroupColumns);
  const int depth_step = layout::mma_depth(operands.element_bytes());
  const std::string name =
      fmt::format("wgmma.mma_async.sync.aligned.m{}n{}k{}.{}.{}.{}", layout::kWarpgroupRows, columns, depth_step,
                  is_float(result.dtype) ? "f32" : "s32", a.type_name(), b.type_name());

  const Registers& sums = emitter.registers[op.operands[2]];
  const bool accumulates = !std::ranges::all_of(sums, is_zero);
  const size_t sums_per_instruction = layout::kMmaRows * columns / layout::kWarpSize;
  InlinePtx code = code_on_sums(emitter, sums, accumulates);
  std::string text = "wgmma.fence.sync.aligned;";
  for (size_t first = 0; first < sums.size(); first += sums_per_instruction) {
    std::vector<std::string> names;
    for (size_t i = 0; i < sums_per_instruction; ++i) names.push_back(fmt::format("${}", first + i));
    const Bits corner = layout::multiply(held.registers, first);
    for (Bits depth = 0; depth < indexing.depth(); depth += depth_step) {
      const std::string left = a.pass(code, corner, depth);
      text += fmt::format("\n\t{} {{{}}}, {}, {}, {}{};", name, join(names, ","), left, b.pass(code, corner, depth),
                          accumulates || depth > 0 ? 1 : 0, immediates(operands, a, b));
    }
  }
  emitter.registers[op.result()] = code.emit(text + "\n\twgmma.commit_group.sync.aligned;");
}

// The sums pass through the wait, which is all that keeps their uses after it.
void emit_dot_wait(Emitter& emitter, const ir::Op& op) {
  Registers sums;
  for (size_t i = 0; i < op.results.size(); ++i) {
    sums.insert(sums.end(), emitter.registers[op.operands[i]].begin(), emitter.registers[op.operands[i]].end());
  }
  sums = code_on_sums(emitter, sums, true)
             .emit(fmt::format("wgmma.wait_group.sync.aligned {};", op.integer(ir::Attr::Pending)));
  auto next = sums.begin();
  for (ir::Value result : op.results) {
    const int count = emitter.layout_of(result).register_count();
    emitter.registers[result].assign(next, next + count);
    next += count;
  }
}

}  // namespace tilescope::codegen
