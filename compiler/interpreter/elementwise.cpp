#include "compiler/interpreter/elementwise.h"

#include <functional>
#include <numbers>

#include "compiler/interpreter/cast.h"
#include "compiler/interpreter/float_functions.h"
#include "compiler/interpreter/lanes.h"

namespace tilescope::interpreter {
namespace {

using ir::Attr;
using ir::Opcode;

/// Returns false if the op is no comparison.
template <typename Number>
bool compare(const Step& step) {
  switch (step.op->opcode) {
    case Opcode::Eq: map_binary<Number>(step, std::equal_to()); break;
    case Opcode::Ne: map_binary<Number>(step, std::not_equal_to()); break;
    case Opcode::Lt: map_binary<Number>(step, std::less()); break;
    case Opcode::Le: map_binary<Number>(step, std::less_equal()); break;
    case Opcode::Gt: map_binary<Number>(step, std::greater()); break;
    case Opcode::Ge: map_binary<Number>(step, std::greater_equal()); break;
    default: return false;
  }
  return true;
}

/// The integer ops whose results depend on signedness.
template <typename Integer>
void run_ordered_integer(const Step& step) {
  constexpr bool kSigned = std::is_signed_v<Integer>;
  const auto map = [&](const auto& function) { map_binary<Integer>(step, function); };
  switch (step.op->opcode) {
    case Opcode::Div:
      return map([](Integer a, Integer b) -> Word {
        if (b == 0) return UINT64_MAX;
        return kSigned && b == -1 ? -static_cast<Word>(a) : a / b;
      });
    case Opcode::Rem:
      return map([](Integer a, Integer b) -> Word {
        if (b == 0) return UINT64_MAX;
        return kSigned && b == -1 ? 0 : a % b;
      });
    case Opcode::Min: return map([](Integer a, Integer b) { return std::min(a, b); });
    case Opcode::Max: return map([](Integer a, Integer b) { return std::max(a, b); });
    case Opcode::Shr: return map([](Integer a, Word count) { return count < 64 ? a >> count : a >> 63 >> 1; });
    case Opcode::Abs: return map_unary<Integer>(step, [](Integer a) { return a > 0 ? a : -static_cast<Word>(a); });
    default: check(compare<Integer>(step), "an op does not take integers");
  }
}

void run_integer(const Step& step, DType dtype) {
  const auto map = [&](const auto& function) { map_binary<Word>(step, function); };
  switch (step.op->opcode) {
    case Opcode::Add: return map(std::plus());
    case Opcode::Sub: return map(std::minus());
    case Opcode::Mul: return map(std::multiplies());
    case Opcode::And: return map(std::bit_and());
    case Opcode::Or: return map(std::bit_or());
    case Opcode::Xor: return map(std::bit_xor());
    case Opcode::Shl: return map([](Word a, Word count) { return count < 64 ? a << count : 0; });
    case Opcode::MulHigh:
      if (bit_width(dtype) == 32) return map([](Word a, Word b) { return (a & UINT32_MAX) * (b & UINT32_MAX) >> 32; });
      return map([](Word a, Word b) { return static_cast<Word>(static_cast<unsigned __int128>(a) * b >> 64); });
    default: return dtype == DType::U64 ? run_ordered_integer<Word>(step) : run_ordered_integer<int64_t>(step);
  }
}

template <double (*Choose)(double, double)>
void run_extremum(const Step& step) {
  if (step.op->integer(Attr::PropagateNan) == 0) {
    return map_binary<double>(step, [](double a, double b) { return Choose(a, b); });
  }
  map_binary<double>(step, [](double a, double b) { return std::isunordered(a, b) ? a + b : Choose(a, b); });
}

/// The float ops that never round. Returns false for any other.
bool run_exact_float(const Step& step) {
  switch (step.op->opcode) {
    case Opcode::Min: run_extremum<min_number>(step); break;
    case Opcode::Max: run_extremum<max_number>(step); break;
    case Opcode::Rem: map_binary<double>(step, [](double a, double b) { return std::fmod(a, b); }); break;
    case Opcode::Abs: map_unary<double>(step, [](double a) { return std::abs(a); }); break;
    case Opcode::Floor: map_unary<double>(step, [](double a) { return std::floor(a); }); break;
    case Opcode::Ceil: map_unary<double>(step, [](double a) { return std::ceil(a); }); break;
    default: return compare<double>(step);
  }
  return true;
}

void run_fma(const Step& step, bool single) {
  vectorised([a = step.in[0]->words.data(), b = step.in[1]->words.data(), c = step.in[2]->words.data(),
              out = step.out[0]->words, single] {
    for (size_t i = 0; i < out.size(); ++i) {
      const double x = as_real(a[i]);
      const double y = as_real(b[i]);
      const double z = as_real(c[i]);
      // Going through a double would round an f32 sum twice.
      out[i] = as_word(single ? std::fmaf(x, y, z) : std::fma(x, y, z));
    }
  });
}

using RealFunction = double (*)(double);

RealFunction transcendental(Opcode opcode) {
  switch (opcode) {
    case Opcode::Exp: return std::exp;
    case Opcode::Exp2: return std::exp2;
    case Opcode::Log: return std::log;
    case Opcode::Log2: return std::log2;
    case Opcode::Sin: return std::sin;
    case Opcode::Cos: return std::cos;
    case Opcode::Erf: return std::erf;
    case Opcode::Rsqrt: return [](double a) { return 1 / std::sqrt(a); };
    default: throw InternalError("an op does not take floats");
  }
}

void run_transcendental(const Step& step, DType dtype) {
  const Opcode opcode = step.op->opcode;
  if (dtype != DType::F64 && (opcode == Opcode::Exp || opcode == Opcode::Exp2)) {
    const double to_base_two = opcode == Opcode::Exp ? std::numbers::log2e : 1;
    map_unary<double>(step, [to_base_two](double a) { return quick_exp2(a * to_base_two); });
  } else {
    map_unary<double>(step, transcendental(opcode));
  }
  step.out[0]->numerics.approximate = true;
}

/// A double has more than twice the bits of any narrower format, so rounding its result again is still correct.
void run_rounding_float(const Step& step, DType dtype, Precision precision) {
  Register& result = *step.out[0];
  const Opcode opcode = step.op->opcode;
  switch (opcode) {
    case Opcode::Add: map_binary<double>(step, std::plus()); break;
    case Opcode::Sub: map_binary<double>(step, std::minus()); break;
    case Opcode::Mul: map_binary<double>(step, std::multiplies()); break;
    case Opcode::Div: map_binary<double>(step, std::divides()); break;
    case Opcode::Fma: run_fma(step, dtype == DType::F32 && precision == Precision::Declared); break;
    case Opcode::Sqrt: map_unary<double>(step, [](double a) { return std::sqrt(a); }); break;
    default: run_transcendental(step, dtype);
  }
  if (precision == Precision::Declared) codec_of(dtype).fit(result.words);
  result.numerics.round_to(dtype);
  result.numerics.approximate |= step.op->integer(Attr::Approximate) != 0;
  if (opcode == Opcode::Add || opcode == Opcode::Sub || opcode == Opcode::Fma) result.numerics.accumulate(dtype, 1);
}

void run_select(const Step& step) {
  const Word* condition = step.in[0]->words.data();
  const Word* a = step.in[1]->words.data();
  const Word* b = step.in[2]->words.data();
  const std::span<Word> out = step.out[0]->words;
  vectorised([=] {
    for (size_t i = 0; i < out.size(); ++i) out[i] = (a[i] & -condition[i]) | (b[i] & (condition[i] - 1));
  });
}

void run_libdevice(const Step& step, Precision precision) {
  Register& result = *step.out[0];
  const DType dtype = result.type->dtype;
  const LibdeviceFunction& function = *step.function;
  // A function that gives an integer jumps, as a cast to one does, so it sees its operands rounded too.
  const bool sees_rounded = !is_float(dtype) || function.kind == LibdeviceFunction::Kind::Bits;
  std::array<Word, kMostLibdeviceOperands> operands{};
  for (size_t i = 0; i < result.words.size(); ++i) {
    for (size_t k = 0; k < step.in.size(); ++k) {
      const Word word = step.in[k]->words[i];
      operands[k] = sees_rounded ? codec_of(step.in[k]->type->dtype).nearest(word) : word;
    }
    result.words[i] = function.call(operands.data());
  }
  if (precision == Precision::Declared || !is_float(dtype)) codec_of(dtype).fit(result.words);
  if (!is_float(dtype)) return;
  result.numerics.round_to(dtype);
  result.numerics.approximate |= function.kind == LibdeviceFunction::Kind::Approximate;
}

}  // namespace

bool run_elementwise(const Step& step) {
  const DType dtype = step.in[0]->type->dtype;
  const Opcode opcode = step.op->opcode;
  switch (opcode) {
    case Opcode::Select: run_select(step); break;
    case Opcode::Libdevice: run_libdevice(step, step.precision); break;
    case Opcode::Cast: return run_cast(step);
    case Opcode::Bitcast: run_bitcast(step); break;
    case Opcode::Hint: map_unary<Word>(step, std::identity()); break;
    case Opcode::AddPtr: {
      const int shift = std::countr_zero(static_cast<unsigned>(byte_size(dtype)));
      map_binary<Word>(step, [shift](Word address, Word offset) { return address + (offset << shift); });
      break;
    }
    default:
      if (is_float(dtype)) {
        if (!run_exact_float(step)) run_rounding_float(step, dtype, step.precision);
        break;
      }
      run_integer(step, dtype);
      const bool fits = ir::is_comparison(opcode) || (opcode >= Opcode::Min && opcode <= Opcode::Xor);
      return !fits && codec_of(dtype).fit(step.out[0]->words);
  }
  return false;
}

AtomicUpdate atomic_update(std::string_view kind, DType dtype) {
  if (kind == "exch") return [](Word, Word operand) { return operand; };
  if (is_float(dtype)) {
    if (kind == "add") return [](Word a, Word b) { return as_word(as_real(a) + as_real(b)); };
    if (kind == "min") return [](Word a, Word b) { return as_word(min_number(as_real(a), as_real(b))); };
    check(kind == "max", "a bitwise atomic does not take floats");
    return [](Word a, Word b) { return as_word(max_number(as_real(a), as_real(b))); };
  }
  if (kind == "add") return [](Word a, Word b) { return a + b; };
  if (kind == "and") return [](Word a, Word b) { return a & b; };
  if (kind == "or") return [](Word a, Word b) { return a | b; };
  if (kind == "xor") return [](Word a, Word b) { return a ^ b; };
  if (dtype == DType::U64) {
    if (kind == "min") return [](Word a, Word b) { return std::min(a, b); };
    return [](Word a, Word b) { return std::max(a, b); };
  }
  if (kind == "min") return [](Word a, Word b) { return as_signed(a) < as_signed(b) ? a : b; };
  return [](Word a, Word b) { return as_signed(a) > as_signed(b) ? a : b; };
}

}  // namespace tilescope::interpreter
