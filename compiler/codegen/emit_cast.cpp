#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/KnownBits.h>

#include <algorithm>
#include <cmath>

#include "compiler/codegen/packed.h"

namespace tilescope::codegen {
namespace {

using llvm::Value;

/// Casts two elements at a time, since the conversions to and from the narrow floats come in pairs.
class Caster {
 public:
  Caster(Emitter& emitter, bool toward_zero)
      : emitter_(emitter),
        build_(emitter.build),
        toward_zero_(toward_zero),
        has_fp8_(emitter.lowered.instructions.fp8_conversions) {}

  Registers cast(const Registers& pair, DType from, DType to) {
    if (from == to) return pair;
    if (is_fp8(from)) return cast(decode_fp8(pair, from), DType::F16, to);
    if (is_fp8(to) && from != DType::F32 && from != DType::F64)
      return cast(cast(pair, from, DType::F32), DType::F32, to);
    const bool to_half = to == DType::F16 || to == DType::BF16;
    if (to_half && pair[0] != pair[1]) {
      if (is_signed_integer(from) && fit_in_bytes(pair, true)) return widen_bytes(pair, true, to);
      if (!is_float(from) && from != DType::Bool && fit_in_bytes(pair, false)) return widen_bytes(pair, false, to);
      if (is_float(from) && bit_width(from) == 16) return cast(cast(pair, from, DType::F32), DType::F32, to);
    }
    if (from == DType::F32 && !toward_zero_) {
      if (is_fp8(to) && has_fp8_) {
        return emitter_.unpack({emitter_.call_intrinsic("nvvm.ff.to." + fp8_name(to) + ".rn", {pair[1], pair[0]})},
                               build_.getInt8Ty());
      }
      if (to_half && pair[0] != pair[1]) return narrow_pair(pair, emitter_.llvm_type(to));
    }
    Value* first = cast_one(pair[0], from, to);
    return {first, pair[0] == pair[1] ? first : cast_one(pair[1], from, to)};
  }

 private:
  static std::string fp8_name(DType dtype) { return dtype == DType::F8E4M3 ? "e4m3x2" : "e5m2x2"; }

  Registers narrow_pair(const Registers& pair, llvm::Type* narrow) {
    Value* wide = llvm::PoisonValue::get(llvm::FixedVectorType::get(build_.getFloatTy(), 2));
    for (uint64_t i : {0, 1}) wide = build_.CreateInsertElement(wide, pair[i], i);
    return from_pair(emitter_, build_.CreateFPTrunc(wide, llvm::FixedVectorType::get(narrow, 2)));
  }

  unsigned significant_bits(const Value* integer, bool is_signed) const {
    const llvm::DataLayout& data = emitter_.module.getDataLayout();
    return is_signed ? llvm::ComputeMaxSignificantBits(integer, data)
                     : llvm::computeKnownBits(integer, data).countMaxActiveBits();
  }

  /// As do the fields that a kernel masks out of quantised weights.
  bool fit_in_bytes(const Registers& integers, bool are_signed) const {
    return std::ranges::all_of(integers, [&](const Value* value) { return significant_bits(value, are_signed) <= 8; });
  }

  /// Before sm_90 an integer reaches bf16 through f32, and would be rounded twice. So the low bits of one that f32
  /// cannot hold are folded into a single bit, which is still far below the last place of the bf16.
  Value* make_exact_in_f32(Value* integer, bool is_signed) {
    constexpr unsigned kF32Bits = 24;
    constexpr unsigned kFoldedAtOnce = 14;
    const unsigned bits = significant_bits(integer, is_signed);
    if (bits <= kF32Bits) return integer;
    const auto constant = [&](uint64_t value) { return llvm::ConstantInt::get(integer->getType(), value); };
    Value* magnitude =
        is_signed ? build_.CreateBinaryIntrinsic(llvm::Intrinsic::abs, integer, build_.getFalse()) : integer;
    for (unsigned folded = 0; folded + kF32Bits < bits; folded += kFoldedAtOnce) {
      Value* low = constant((uint64_t{1} << (folded + kFoldedAtOnce)) - 1);
      Value* sticky = build_.CreateAdd(build_.CreateAnd(integer, low), low);
      Value* cut = build_.CreateAnd(build_.CreateOr(integer, sticky), build_.CreateNot(low));
      Value* fits = build_.CreateICmpULT(magnitude, constant(uint64_t{1} << (folded + kF32Bits)));
      integer = build_.CreateSelect(fits, integer, cut);
    }
    return integer;
  }

  /// A word with the two bytes at the bottom of its halves, and anything above them.
  Value* spread_bytes(const Registers& pair) {
    Registers arguments;
    unsigned selector = 0;
    for (const unsigned i : {0, 1}) {
      const std::optional<PlaceInWord> place = place_in_word(pair[i]);
      arguments.push_back(place ? place->word : build_.CreateZExtOrTrunc(pair[i], build_.getInt32Ty()));
      selector |= (4 * i + (place ? place->byte : 0)) << (8 * i);
    }
    arguments.push_back(build_.getInt32(selector));
    return emitter_.call_intrinsic("nvvm.prmt", arguments);
  }

  /// The conversion instruction is slow. Instead, each byte becomes the low bits of a float whose last place is worth
  /// 1, and the rest of that float is subtracted, which is exact.
  Registers widen_bytes(const Registers& pair, bool is_signed, DType to) {
    constexpr uint32_t kBothHalves = 0x10001;
    constexpr uint32_t kF16Of1024 = 0x6400;
    constexpr uint32_t kBf16Of128 = 0x4300;
    llvm::Type* type = llvm::FixedVectorType::get(emitter_.llvm_type(to), 2);
    Value* bytes = spread_bytes(pair);
    const auto planted = [&](uint32_t kept, uint32_t pattern) {
      return build_.CreateBitCast(build_.CreateXor(build_.CreateAnd(bytes, kept * kBothHalves), pattern * kBothHalves),
                                  type);
    };
    const auto less = [&](Value* value, double constant) {
      return build_.CreateFSub(value, llvm::ConstantFP::get(type, constant));
    };
    if (to == DType::F16) {
      const uint32_t bias = is_signed ? 128 : 0;
      return from_pair(emitter_, less(planted(0xFF, kF16Of1024 + bias), 1024.0 + bias));
    }
    // A bf16 has room for seven bits. The eighth lands in the exponent, and turns 128 into 256.
    Value* low = planted(0x7F, kBf16Of128);
    Value* top = planted(0x80, kBf16Of128);
    return from_pair(emitter_, is_signed ? build_.CreateFSub(low, top) : build_.CreateFAdd(low, less(top, 256)));
  }

  /// A bf16 is the upper half of an f32, so one that lies in a word needs no unpacking.
  Value* widen_half(Value* value) {
    const std::optional<PlaceInWord> place = value->getType()->isBFloatTy() ? place_in_word(value) : std::nullopt;
    if (!place) return build_.CreateFPExt(value, build_.getFloatTy());
    return build_.CreateBitCast(
        place->byte == 0 ? build_.CreateShl(place->word, 16) : build_.CreateAnd(place->word, 0xFFFF0000),
        build_.getFloatTy());
  }

  Value* cast_one(Value* value, DType from, DType to) {
    llvm::Type* type = emitter_.llvm_type(to);
    if (to == DType::Bool) {
      return is_float(from) ? build_.CreateFCmpUNE(value, llvm::ConstantFP::getZero(value->getType()))
                            : build_.CreateIsNotNull(value);
    }
    if (!is_float(from)) {
      if (!is_float(to)) return build_.CreateIntCast(value, type, is_signed_integer(from));
      if (to == DType::BF16 && !emitter_.lowered.instructions.integer_to_bf16)
        value = make_exact_in_f32(value, is_signed_integer(from));
      return is_signed_integer(from) ? build_.CreateSIToFP(value, type) : build_.CreateUIToFP(value, type);
    }
    if (is_fp8(to)) return encode_fp8(value, from, to);
    if (bit_width(from) == 16)
      return to == DType::F32 ? widen_half(value) : cast_one(widen_half(value), DType::F32, to);
    if (!is_float(to)) {
      llvm::Type* whole = build_.getIntNTy(std::max(bit_width(to), 32));
      return build_.CreateTrunc(emitter_.call_intrinsic(is_signed_integer(to) ? "fptosi.sat" : "fptoui.sat", {value},
                                                        {whole, value->getType()}),
                                type);
    }
    if (!toward_zero_ || to == DType::F64) return build_.CreateFPCast(value, type);
    if (from == DType::F64) value = emitter_.call_intrinsic("nvvm.d2f.rz", {value});
    if (to == DType::F32) return value;
    return build_.CreateBitCast(emitter_.call_intrinsic(to == DType::F16 ? "nvvm.f2f16.rz" : "nvvm.f2bf16.rz", {value}),
                                type);
  }

  Registers decode_fp8(const Registers& pair, DType from) {
    llvm::Type* half = build_.getHalfTy();
    if (has_fp8_) {
      Value* halves = emitter_.call_intrinsic("nvvm." + fp8_name(from) + ".to.f16x2.rn", emitter_.pack(pair));
      return from_pair(emitter_, halves);
    }
    Registers decoded;
    for (Value* byte : pair) {
      Value* high = build_.CreateShl(build_.CreateZExt(byte, build_.getInt16Ty()), 8);
      if (from == DType::F8E5M2) {  // The high byte of an f16.
        decoded.push_back(build_.CreateBitCast(high, half));
        continue;
      }
      // With its fields moved into place, an e4m3 is an f16 whose exponent is 8 too small.
      Value* magnitude = build_.CreateAnd(high, 0x7F00);
      Value* moved = build_.CreateOr(build_.CreateAnd(high, 0x8000), build_.CreateLShr(magnitude, 1));
      Value* scaled = build_.CreateFMul(build_.CreateBitCast(moved, half), llvm::ConstantFP::get(half, 256.0));
      decoded.push_back(build_.CreateSelect(build_.CreateICmpEQ(magnitude, build_.getInt16(0x7F00)),
                                            llvm::ConstantFP::getNaN(half), scaled));
    }
    return decoded;
  }

  /// For what has no instruction: older chips, f64, and rounding toward zero.
  Value* encode_fp8(Value* value, DType from, DType to) {
    const FloatFormat& wide = float_format(from);
    const FloatFormat& narrow = float_format(to);
    const auto real = [&](double constant) { return llvm::ConstantFP::get(value->getType(), constant); };
    Value* magnitude = build_.CreateMinNum(build_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, value), real(narrow.max));
    Value* bits = emitter_.to_bits(magnitude);
    const auto integer = [&](uint64_t constant) { return llvm::ConstantInt::get(bits->getType(), constant); };

    const int dropped = wide.mantissa_bits - narrow.mantissa_bits;
    if (!toward_zero_) {
      Value* odd = build_.CreateAnd(build_.CreateLShr(bits, dropped), 1);
      bits = build_.CreateAdd(bits, build_.CreateAdd(odd, integer((uint64_t{1} << (dropped - 1)) - 1)));
    }
    Value* normal = build_.CreateSub(build_.CreateLShr(bits, dropped),
                                     integer((wide.exponent_bias - narrow.exponent_bias) << narrow.mantissa_bits));
    Value* steps = build_.CreateFMul(magnitude, real(std::ldexp(1.0, narrow.exponent_bias - 1 + narrow.mantissa_bits)));
    if (!toward_zero_) steps = build_.CreateUnaryIntrinsic(llvm::Intrinsic::rint, steps);
    Value* is_subnormal = build_.CreateFCmpOLT(magnitude, real(std::ldexp(1.0, 1 - narrow.exponent_bias)));
    Value* encoded = build_.CreateSelect(is_subnormal, build_.CreateFPToUI(steps, bits->getType()), normal);
    Value* sign = build_.CreateAnd(build_.CreateLShr(emitter_.to_bits(value), bit_width(from) - 8), 0x80);
    encoded = build_.CreateSelect(build_.CreateFCmpUNO(value, value), integer(0x7F), build_.CreateOr(encoded, sign));
    return build_.CreateTrunc(encoded, build_.getInt8Ty());
  }

  Emitter& emitter_;
  llvm::IRBuilder<>& build_;
  bool toward_zero_;
  bool has_fp8_;
};

}  // namespace

void emit_cast(Emitter& emitter, const ir::Op& op) {
  Caster caster(emitter, op.has(ir::Attr::TowardZero));
  const Registers& source = emitter.registers[op.operands[0]];
  std::map<Registers, Registers> known;
  Registers result;
  for (size_t i = 0; i < source.size(); i += 2) {
    const Registers pair{source[i], source[std::min(i + 1, source.size() - 1)]};
    Registers& converted = known[pair];
    if (converted.empty())
      converted = caster.cast(pair, emitter.type_of(op.operands[0]).dtype, emitter.type_of(op.result()).dtype);
    result.insert(result.end(), converted.begin(), converted.end());
  }
  result.resize(source.size());
  emitter.registers[op.result()] = std::move(result);
}

}  // namespace tilescope::codegen
