#include <algorithm>
#include <numbers>

#include "compiler/codegen/packed.h"

namespace tilescope::codegen {
namespace {

using ir::Attr;
using ir::Opcode;
using llvm::CmpInst;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

CmpInst::Predicate predicate_of(Opcode opcode, DType dtype) {
  using Row = std::array<CmpInst::Predicate, 6>;
  constexpr Row kFloat{CmpInst::FCMP_OEQ, CmpInst::FCMP_UNE, CmpInst::FCMP_OLT,
                       CmpInst::FCMP_OLE, CmpInst::FCMP_OGT, CmpInst::FCMP_OGE};
  constexpr Row kSigned{CmpInst::ICMP_EQ,  CmpInst::ICMP_NE,  CmpInst::ICMP_SLT,
                        CmpInst::ICMP_SLE, CmpInst::ICMP_SGT, CmpInst::ICMP_SGE};
  constexpr Row kUnsigned{CmpInst::ICMP_EQ,  CmpInst::ICMP_NE,  CmpInst::ICMP_ULT,
                          CmpInst::ICMP_ULE, CmpInst::ICMP_UGT, CmpInst::ICMP_UGE};
  const Row& row = is_float(dtype) ? kFloat : is_signed_integer(dtype) ? kSigned : kUnsigned;
  return row[static_cast<int>(opcode) - static_cast<int>(Opcode::Eq)];
}

Value* integer_op(llvm::IRBuilder<>& build, Opcode opcode, bool is_signed, Value* a, Value* b) {
  llvm::Type* type = a->getType();
  const unsigned width = type->getIntegerBitWidth();
  const auto constant = [&](uint64_t value) { return llvm::ConstantInt::get(type, value); };
  // Masked-off lanes often divide by zero, which LLVM would take as proof that they do not exist.
  const auto divisor = [&] { return build.CreateSelect(build.CreateIsNull(b), constant(1), b); };
  const auto shifted = [&](Value* inside, Value* outside) {
    return build.CreateSelect(build.CreateICmpULT(b, constant(width)), inside, outside);
  };
  switch (opcode) {
    case Opcode::Add: return build.CreateAdd(a, b);
    case Opcode::Sub: return build.CreateSub(a, b);
    case Opcode::Mul: return build.CreateMul(a, b);
    case Opcode::Div: return is_signed ? build.CreateSDiv(a, divisor()) : build.CreateUDiv(a, divisor());
    case Opcode::Rem: return is_signed ? build.CreateSRem(a, divisor()) : build.CreateURem(a, divisor());
    case Opcode::MulHigh: {
      llvm::Type* wide = build.getIntNTy(2 * width);
      return build.CreateTrunc(
          build.CreateLShr(build.CreateMul(build.CreateZExt(a, wide), build.CreateZExt(b, wide)), width), type);
    }
    case Opcode::Min: return build.CreateBinaryIntrinsic(is_signed ? intrinsic::smin : intrinsic::umin, a, b);
    case Opcode::Max: return build.CreateBinaryIntrinsic(is_signed ? intrinsic::smax : intrinsic::umax, a, b);
    case Opcode::And: return build.CreateAnd(a, b);
    case Opcode::Or: return build.CreateOr(a, b);
    case Opcode::Xor: return build.CreateXor(a, b);
    case Opcode::Shl: return shifted(build.CreateShl(a, b), constant(0));
    case Opcode::Shr:
      return is_signed ? build.CreateAShr(a, shifted(b, constant(width - 1)))
                       : shifted(build.CreateLShr(a, b), constant(0));
    case Opcode::Abs: return is_signed ? build.CreateBinaryIntrinsic(intrinsic::abs, a, build.getFalse()) : a;
    default: throw InternalError(std::string(name_of(opcode)) + " on integers");
  }
}

/// The functions that take f32 or f64. In f32 they are as fast, and as approximate, as Triton's.
Value* math_function(Emitter& emitter, const ir::Op& op, const Registers& arguments) {
  llvm::IRBuilder<>& build = emitter.build;
  Value* x = arguments[0];
  llvm::Type* type = x->getType();
  if (type->isFloatTy()) {
    const bool approximate = op.has(Attr::Approximate);
    if (op.opcode == Opcode::Exp) {
      return emitter.call_intrinsic("nvvm.ex2.approx",
                                    {build.CreateFMul(x, llvm::ConstantFP::get(type, std::numbers::log2e))}, {type});
    }
    if (op.opcode == Opcode::Exp2) return emitter.call_intrinsic("nvvm.ex2.approx.ftz", {x}, {type});
    if (op.opcode == Opcode::Rsqrt) return emitter.call_intrinsic("nvvm.rsqrt.approx.f", {x});
    if (op.opcode == Opcode::Sqrt && approximate) return emitter.call_intrinsic("nvvm.sqrt.approx.f", {x});
    if (op.opcode == Opcode::Div && approximate) return emitter.call_intrinsic("nvvm.div.full", arguments);
  }
  switch (op.opcode) {
    case Opcode::Div: return build.CreateFDiv(x, arguments[1]);
    case Opcode::Sqrt: return build.CreateUnaryIntrinsic(intrinsic::sqrt, x);
    case Opcode::Floor: return build.CreateUnaryIntrinsic(intrinsic::floor, x);
    case Opcode::Ceil: return build.CreateUnaryIntrinsic(intrinsic::ceil, x);
    default: {
      const std::string name(op.opcode == Opcode::Rem ? "fmod" : name_of(op.opcode));
      return emitter.call_libdevice("__nv_" + name + (type->isFloatTy() ? "f" : ""), type, arguments);
    }
  }
}

Value* float_op(Emitter& emitter, const ir::Op& op, Registers arguments) {
  llvm::IRBuilder<>& build = emitter.build;
  Value* a = arguments.front();
  Value* b = arguments.back();
  const bool nan_wins = op.has(Attr::PropagateNan);
  switch (op.opcode) {
    case Opcode::Add: return build.CreateFAdd(a, b);
    case Opcode::Sub: return build.CreateFSub(a, b);
    case Opcode::Mul: return build.CreateFMul(a, b);
    case Opcode::Min: return build.CreateBinaryIntrinsic(nan_wins ? intrinsic::minimum : intrinsic::minnum, a, b);
    case Opcode::Max: return build.CreateBinaryIntrinsic(nan_wins ? intrinsic::maximum : intrinsic::maxnum, a, b);
    case Opcode::Abs: return build.CreateUnaryIntrinsic(intrinsic::fabs, a);
    case Opcode::Fma: return emitter.call_intrinsic("fma", arguments, {a->getType()});
    default: break;
  }
  if (!a->getType()->is16bitFPTy()) return math_function(emitter, op, arguments);
  for (Value*& argument : arguments) argument = build.CreateFPExt(argument, build.getFloatTy());
  return build.CreateFPTrunc(math_function(emitter, op, arguments), a->getType());
}

Value* emit_element(Emitter& emitter, const ir::Op& op, const Registers& arguments) {
  llvm::IRBuilder<>& build = emitter.build;
  const DType dtype = emitter.type_of(op.operands[0]).dtype;
  llvm::Type* result = emitter.llvm_type(emitter.type_of(op.result()));
  switch (op.opcode) {
    case Opcode::Select: return build.CreateSelect(arguments[0], arguments[1], arguments[2]);
    case Opcode::Bitcast: return build.CreateBitOrPointerCast(arguments[0], result);
    case Opcode::Libdevice: return emitter.call_libdevice(std::string(op.text(Attr::Function)), result, arguments);
    case Opcode::AddPtr: {
      Value* offset = build.CreateIntCast(arguments[1], build.getInt64Ty(),
                                          is_signed_integer(emitter.type_of(op.operands[1]).dtype));
      return build.CreateGEP(build.getIntNTy(8 * byte_size(dtype)), arguments[0], offset);
    }
    default: break;
  }
  if (is_comparison(op.opcode)) return build.CreateCmp(predicate_of(op.opcode, dtype), arguments[0], arguments[1]);
  if (is_fp8(dtype)) emitter.unsupported(op, "the GPU has no fp8 arithmetic; cast to a wider dtype first");
  if (is_float(dtype)) return float_op(emitter, op, arguments);
  return integer_op(build, op.opcode, is_signed_integer(dtype), arguments.front(), arguments.back());
}

bool has_packed_form(const Emitter& emitter, const ir::Op& op) {
  using enum Opcode;
  const ir::Type& type = emitter.type_of(op.result());
  return !type.pointer && is_float(type.dtype) && bit_width(type.dtype) == 16 &&
         std::ranges::count(std::array{Add, Sub, Mul, Fma, Min, Max, Abs, Select}, op.opcode) > 0;
}

/// Does registers `first` and `first + 1` in one instruction. Null unless some operand has them in one word already, as
/// packing them all would cost more than it saves.
Value* emit_pair(Emitter& emitter, const ir::Op& op, size_t first, std::map<Registers, Value*>& known) {
  Registers halves;
  bool pays = false;
  for (ir::Value operand : op.operands) {
    const Registers& held = emitter.registers[operand];
    if (held[first]->getType()->isIntegerTy(1) && held[first] != held[first + 1]) return nullptr;
    halves.insert(halves.end(), {held[first], held[first + 1]});
    pays = pays || are_packed(held[first], held[first + 1]);
  }
  if (!pays) return nullptr;
  Value*& pair = known[halves];
  if (pair != nullptr) return pair;
  Registers arguments;
  for (size_t i = 0; i < halves.size(); i += 2) {
    const bool is_condition = halves[i]->getType()->isIntegerTy(1);
    arguments.push_back(is_condition ? halves[i] : to_pair(emitter, halves[i], halves[i + 1]));
  }
  return pair = emit_element(emitter, op, arguments);
}

/// The bits of the register index on which the result is known not to depend.
size_t idle_register_bits(const Emitter& emitter, const ir::Op& op) {
  const std::vector<int64_t>& runs = op.list(Attr::Constant);
  const layout::Layout& held = emitter.layout_of(op.result());
  size_t idle = 0;
  for (size_t axis = 0; axis < runs.size(); ++axis) {
    const layout::Columns along = layout::unit_columns(layout::axis_mask(emitter.type_of(op.result()).shape, axis));
    for (layout::Bits column : layout::slice(along, 0, layout::log2_exact(runs[axis]))) {
      if (layout::contains(held.registers, column)) idle |= register_of(held, column);
    }
  }
  return idle;
}

}  // namespace

void emit_elementwise(Emitter& emitter, const ir::Op& op) {
  // After a broadcast many registers hold the same values.
  std::map<Registers, Value*> known;
  Registers result(emitter.layout_of(op.result()).register_count());
  Registers arguments(op.operands.size());
  const bool may_pair = result.size() > 1 && has_packed_form(emitter, op);
  const size_t idle = idle_register_bits(emitter, op);
  for (size_t i = 0; i < result.size(); ++i) {
    if ((i & idle) != 0) {
      result[i] = result[i & ~idle];
      continue;
    }
    if (Value* pair = may_pair && i % 2 == 0 ? emit_pair(emitter, op, i, known) : nullptr) {
      std::ranges::copy(from_pair(emitter, pair), &result[i++]);
      continue;
    }
    for (size_t k = 0; k < arguments.size(); ++k) arguments[k] = emitter.registers[op.operands[k]][i];
    Value*& element = known[arguments];
    if (element == nullptr) element = emit_element(emitter, op, arguments);
    result[i] = element;
  }
  emitter.registers[op.result()] = std::move(result);
}

}  // namespace tilescope::codegen
