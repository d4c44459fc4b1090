#include "compiler/interpreter/ptx_instruction.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

#include "compiler/interpreter/rounding.h"

namespace tilescope::interpreter {
namespace {

using Bits = uint64_t;
using In = const Bits*;
using Wide = __int128;
using Found = std::optional<PtxInstruction>;
/// Holds every 64-bit integer, so that a conversion rounds once.
using Real = long double;

constexpr PtxType kTypes[] = {
    {"pred", 'b', 1},
    {"b8", 'b', 8},
    {"b16", 'b', 16},
    {"b32", 'b', 32},
    {"b64", 'b', 64},
    {"u8", 'u', 8},
    {"u16", 'u', 16},
    {"u32", 'u', 32},
    {"u64", 'u', 64},
    {"s8", 's', 8},
    {"s16", 's', 16},
    {"s32", 's', 32},
    {"s64", 's', 64},
    {"f64", 'f', 64, 1, 52, 1023, DBL_MAX},
    {"f32", 'f', 32, 1, 23, 127, FLT_MAX},
    {"tf32", 'f', 19, 1, 10, 127, 0x1.ffcp127},
    {"f16", 'f', 16, 1, 10, 15, 65504},
    {"f16x2", 'f', 16, 2, 10, 15, 65504},
    {"bf16", 'f', 16, 1, 7, 127, 0x1.fep127},
    {"bf16x2", 'f', 16, 2, 7, 127, 0x1.fep127},
    {"e5m2x2", 'f', 8, 2, 2, 15, 57344},
    {"e4m3x2", 'f', 8, 2, 3, 7, 448, false},
    {"e2m1x2", 'f', 4, 2, 1, 1, 6, false},
    {"ue8m0x2", 'f', 8, 2, 0, 127, 0x1p127, false},
};

/// To nearest, with halves away from zero. <cfenv> has the other modes.
constexpr int kTiesAway = -1;

constexpr Bits mask_of(int bits) { return bits >= 64 ? ~Bits{0} : (Bits{1} << bits) - 1; }

Wide integer_of(const PtxType& type, Bits bits) {
  bits &= mask_of(type.bits);
  const bool negative = type.kind == 's' && bits >> (type.bits - 1) != 0;
  return negative ? Wide{bits} - (Wide{1} << type.bits) : Wide{bits};
}

Real real_of(const PtxType& type, Bits bits, int lane = 0) {
  bits = bits >> (lane * type.bits) & mask_of(type.bits);
  if (type.mantissa == 0) return bits == 0xFF ? NAN : std::ldexp(1.0L, static_cast<int>(bits) - type.bias);
  const int exponent = static_cast<int>((bits & mask_of(type.bits - 1)) >> type.mantissa);
  const Bits fraction = bits & mask_of(type.mantissa);
  Real value = std::ldexp(static_cast<Real>(exponent > 0 ? fraction | Bits{1} << type.mantissa : fraction),
                          std::max(exponent, 1) - type.bias - type.mantissa);
  if (value > type.largest) value = fraction == 0 ? INFINITY : NAN;
  return bits >> (type.bits - 1) != 0 ? -value : value;
}

Real to_whole(Real value, int mode) {
  switch (mode) {
    case FE_TOWARDZERO: return std::trunc(value);
    case FE_DOWNWARD: return std::floor(value);
    case FE_UPWARD: return std::ceil(value);
    case kTiesAway: return std::round(value);
    default: return std::nearbyint(value);
  }
}

Bits bits_of(const PtxType& type, Real value, int mode = FE_TONEAREST, bool finite = false) {
  const bool is_scale = type.mantissa == 0;
  if (std::isnan(value)) return mask_of(is_scale ? type.bits : type.bits - 1);
  const int lowest = (is_scale ? 0 : 1) - type.bias;
  const auto exponent_of = [&](Real x) { return x == 0 ? lowest : std::max(std::ilogb(x), lowest); };
  const Bits sign = std::signbit(value) && !is_scale ? Bits{1} << (type.bits - 1) : 0;
  Real size = std::abs(value);
  if (std::isfinite(value)) {
    const int place = exponent_of(size) - type.mantissa;
    size = std::abs(std::ldexp(to_whole(std::ldexp(is_scale ? size : value, -place), mode), place));
    finite |= mode == FE_TOWARDZERO || mode == (sign != 0 ? FE_UPWARD : FE_DOWNWARD);
  }
  if (size > type.largest && !finite) {
    return is_scale ? mask_of(type.bits) : sign | (mask_of(type.bits - 1) & ~mask_of(type.mantissa));
  }
  size = std::min<Real>(size, type.largest);
  const int exponent = exponent_of(size);
  if (is_scale) return exponent - lowest;
  // A normal number's leading one carries into the exponent's field.
  return sign | ((static_cast<Bits>(exponent - lowest) << type.mantissa) +
                 static_cast<Bits>(std::ldexp(size, type.mantissa - exponent)));
}

Real flushed(const PtxType& type, Real value, bool flush) {
  return flush && std::abs(value) < std::ldexp(1.0L, 1 - type.bias) ? std::copysign(0.0L, value) : value;
}

/// An instruction's name, cut at its dots.
struct Mnemonic {
  explicit Mnemonic(std::string_view text) : verb(text.substr(0, text.find('.'))) {
    for (text.remove_prefix(verb.size()); !text.empty();) {
      const std::string_view part = text.substr(1, text.find('.', 1) - 1);
      text.remove_prefix(part.size() + 1);
      if (const PtxType* type = find_ptx_type(part)) {
        types.push_back(type);
      } else {
        modifiers.push_back(part);
      }
    }
  }

  bool take(std::string_view modifier) { return std::erase(modifiers, modifier) > 0; }

  /// The position among `choices` of the one that was there, or -1.
  int take_any(std::initializer_list<std::string_view> choices) {
    const auto* found = std::ranges::find_if(choices, [this](std::string_view choice) { return take(choice); });
    return found == choices.end() ? -1 : static_cast<int>(found - choices.begin());
  }

  /// Of a result that is a float, or with `whole`, an integer.
  std::optional<int> take_rounding(bool whole = false) {
    constexpr int kModes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD, kTiesAway};
    const int found = whole ? take_any({"rni", "rzi", "rmi", "rpi"}) : take_any({"rn", "rz", "rm", "rp", "rna"});
    return found < 0 ? std::nullopt : std::optional(kModes[found]);
  }

  std::string_view verb;
  std::vector<const PtxType*> types;
  std::vector<std::string_view> modifiers;  ///< Those that nothing has taken yet.
};

template <typename Function>
struct Row {
  std::string_view verb;
  size_t arity;
  Function* compute;
};

/// `compute` is given the values of the sources, and their width.
constexpr Row<Wide(const Wide*, int)> kIntegerRows[] = {
    {"add", 2, [](const Wide* x, int) { return x[0] + x[1]; }},
    {"sub", 2, [](const Wide* x, int) { return x[0] - x[1]; }},
    {"div", 2, [](const Wide* x, int) { return x[1] == 0 ? -1 : x[0] / x[1]; }},
    {"rem", 2, [](const Wide* x, int) { return x[1] == 0 ? -1 : x[0] % x[1]; }},
    {"min", 2, [](const Wide* x, int) { return std::min(x[0], x[1]); }},
    {"max", 2, [](const Wide* x, int) { return std::max(x[0], x[1]); }},
    {"abs", 1, [](const Wide* x, int) { return x[0] < 0 ? -x[0] : x[0]; }},
    {"neg", 1, [](const Wide* x, int) { return -x[0]; }},
    {"and", 2, [](const Wide* x, int) { return x[0] & x[1]; }},
    {"or", 2, [](const Wide* x, int) { return x[0] | x[1]; }},
    {"xor", 2, [](const Wide* x, int) { return x[0] ^ x[1]; }},
    {"not", 1, [](const Wide* x, int) { return ~x[0]; }},
    {"popc", 1, [](const Wide* x, int) -> Wide { return std::popcount(static_cast<Bits>(x[0])); }},
    {"clz", 1, [](const Wide* x, int bits) -> Wide { return bits - std::bit_width(static_cast<Bits>(x[0])); }},
    {"brev", 1,
     [](const Wide* x, int bits) {
       Wide reversed = 0;
       for (int i = 0; i < bits; ++i) reversed = reversed << 1 | (x[0] >> i & 1);
       return reversed;
     }},
    {"lop3", 4,
     [](const Wide* x, int) {
       Wide result = 0;
       for (int row = 0; row < 8; ++row) {
         const auto term = [&](int k) { return (row >> (2 - k) & 1) != 0 ? x[k] : ~x[k]; };
         if ((x[3] >> row & 1) != 0) result |= term(0) & term(1) & term(2);
       }
       return result;
     }},
    {"prmt", 3,
     [](const Wide* x, int) {
       Wide result = 0;
       for (int i = 0; i < 4; ++i) {
         const Wide selector = x[2] >> 4 * i;
         const Wide byte = (x[1] << 32 | x[0]) >> 8 * (selector & 7) & 0xFF;
         result |= ((selector & 8) != 0 ? (byte >> 7) * 0xFF : byte) << 8 * i;
       }
       return result;
     }},
};

Found multiplication(Mnemonic& name, const PtxType& type) {
  const int part = name.take_any({"lo", "hi", "wide"});
  if (part < 0) return std::nullopt;
  const bool adds = name.verb == "mad";
  const Bits mask = mask_of(part == 2 ? 2 * type.bits : type.bits);
  return PtxInstruction{
      std::vector(adds ? 3 : 2, &type), [=, &type](In in) {
        const auto product = static_cast<__uint128_t>(integer_of(type, in[0])) * integer_of(type, in[1]);
        return (static_cast<Bits>(product >> (part == 1 ? type.bits : 0)) + (adds ? in[2] : 0)) & mask;
      }};
}

/// The instructions that take a count or a position, which has 32 bits whatever the type.
Found bit_field(Mnemonic& name, const PtxType& type) {
  const auto with = [&](size_t arity, auto compute) {
    return PtxInstruction{std::vector(arity, &type),
                          [compute, &type](In in) { return static_cast<Bits>(compute(in)) & mask_of(type.bits); }};
  };
  const auto count = [](Bits bits, Bits most) { return static_cast<int>(std::min(bits & mask_of(32), most)); };
  if (name.verb == "shl") return with(2, [=](In in) { return Wide{in[0]} << count(in[1], 64); });
  if (name.verb == "shr") return with(2, [=, &type](In in) { return integer_of(type, in[0]) >> count(in[1], 64); });
  if (name.verb == "bfe") {
    return with(3, [=, &type](In in) -> Wide {
      const int length = count(in[2] & 0xFF, 64);
      const auto field = static_cast<Bits>(integer_of(type, in[0]) >> count(in[1] & 0xFF, 64));
      return length == 0 ? 0 : integer_of({.kind = type.kind, .bits = length}, field);
    });
  }
  if (name.verb == "bfi") {
    return with(4, [=](In in) {
      const int position = count(in[2] & 0xFF, 64);
      const Wide field = Wide{mask_of(count(in[3] & 0xFF, 64))} << position;
      return (in[1] & ~field) | (Wide{in[0]} << position & field);
    });
  }
  const int leftward = name.take_any({"r", "l"});
  const int clamps = name.take_any({"wrap", "clamp"});
  if (name.verb != "shf" || leftward < 0 || clamps < 0) return std::nullopt;
  return with(3, [=](In in) {
    const int by = count(clamps != 0 ? in[2] : in[2] & 31, 32);
    return (in[1] << 32 | (in[0] & mask_of(32))) >> (leftward != 0 ? 32 - by : by);
  });
}

Found integer_instruction(Mnemonic& name, const PtxType& type) {
  if (name.verb == "mul" || name.verb == "mad") return multiplication(name, type);
  const auto* row = std::ranges::find(kIntegerRows, name.verb, [](const auto& entry) { return entry.verb; });
  if (row == std::end(kIntegerRows)) return bit_field(name, type);
  return PtxInstruction{std::vector(row->arity, &type), [row, &type](In in) {
                          Wide values[kMostPtxSources] = {};
                          for (size_t i = 0; i < row->arity; ++i) values[i] = integer_of(type, in[i]);
                          return static_cast<Bits>(row->compute(values, type.bits)) & mask_of(type.bits);
                        }};
}

Found byte_products(const PtxType& a, const PtxType& b) {
  return PtxInstruction{{&a, &b, &a}, [&a, &b](In in) {
                          Wide sum = in[2];
                          for (int shift = 0; shift < 32; shift += 8) {
                            sum += integer_of({.kind = a.kind, .bits = 8}, in[0] >> shift) *
                                   integer_of({.kind = b.kind, .bits = 8}, in[1] >> shift);
                          }
                          return static_cast<Bits>(sum) & mask_of(32);
                        }};
}

template <typename T>
constexpr Row<T(T, T, T)> kFloatRows[] = {
    {"add", 2, [](T a, T b, T) { return a + b; }},
    {"sub", 2, [](T a, T b, T) { return a - b; }},
    {"mul", 2, [](T a, T b, T) { return a * b; }},
    {"div", 2, [](T a, T b, T) { return a / b; }},
    {"fma", 3, [](T a, T b, T c) { return std::fma(a, b, c); }},
    {"mad", 3, [](T a, T b, T c) { return std::fma(a, b, c); }},
    {"rcp", 1, [](T a, T, T) { return 1 / a; }},
    {"sqrt", 1, [](T a, T, T) { return std::sqrt(a); }},
    {"rsqrt", 1, [](T a, T, T) { return 1 / std::sqrt(a); }},
    {"ex2", 1, [](T a, T, T) { return std::exp2(a); }},
    {"lg2", 1, [](T a, T, T) { return std::log2(a); }},
    {"sin", 1, [](T a, T, T) { return std::sin(a); }},
    {"cos", 1, [](T a, T, T) { return std::cos(a); }},
    {"tanh", 1, [](T a, T, T) { return std::tanh(a); }},
    {"abs", 1, [](T a, T, T) { return std::abs(a); }},
    {"neg", 1, [](T a, T, T) { return -a; }},
    {"copysign", 2, [](T a, T b, T) { return std::copysign(b, a); }},
    {"min", 2, [](T a, T b, T) { return a == b ? (std::signbit(a) ? a : b) : std::fmin(a, b); }},
    {"max", 2, [](T a, T b, T) { return a == b ? (std::signbit(a) ? b : a) : std::fmax(a, b); }},
};

/// What `.sat`, `.relu` and `.ftz` do to a float result.
struct Finish {
  explicit Finish(Mnemonic& name) : flush(name.take("ftz")), unit(name.take("sat")), relu(name.take("relu")) {}

  Real clamped(Real value) const {
    if (unit) return value > 0 ? std::min(value, 1.0L) : 0;
    return relu && value <= 0 ? 0 : value;
  }

  bool flush;
  bool unit;
  bool relu;
};

/// f32 is computed in `float`; the others in `double`, from which halves are rounded again without harm.
template <typename T>
Found float_instruction(Mnemonic& name, const PtxType& type) {
  const auto* row = std::ranges::find(kFloatRows<T>, name.verb, [](const auto& entry) { return entry.verb; });
  const int mode = name.take_rounding().value_or(FE_TONEAREST);
  const bool rough = name.take("approx");
  const bool approximates = rough || name.take("full");
  const bool nan_wins = name.take("NaN");
  const Finish finish(name);
  // The approximations in f64 keep only their upper word.
  if (row == std::end(kFloatRows<T>) || mode == kTiesAway || type.bits < 16 || (rough && type.bits == 64)) {
    return std::nullopt;
  }
  const auto compute = [=, &type](In in) {
    Bits result = 0;
    for (int lane = 0; lane < type.lanes; ++lane) {
      T x[3] = {};
      for (size_t i = 0; i < row->arity; ++i) x[i] = flushed(type, real_of(type, in[i], lane), finish.flush);
      // div.approx multiplies by a reciprocal, which is zero for a divisor beyond 2^126.
      if (rough && row->verb == "div" && std::abs(x[1]) > 0x1p126) x[1] *= INFINITY;
      const Real value =
          nan_wins && std::isunordered(x[0], x[1]) ? NAN : with_rounding(mode, row->compute, x[0], x[1], x[2]);
      result |= bits_of(type, flushed(type, finish.clamped(value), finish.flush)) << lane * type.bits;
    }
    return result;
  };
  return PtxInstruction{std::vector(row->arity, &type), compute, true, approximates};
}

Found comparison(Mnemonic& name, const PtxType& type) {
  // For each test, a bit for each outcome that passes: less, equal, greater, unordered.
  constexpr int kPasses[] = {2, 5, 1, 3, 4, 6, 1, 3, 4, 6, 10, 13, 9, 11, 12, 14, 7, 8};
  const int test = name.take_any({"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs", "equ", "neu", "ltu",
                                  "leu", "gtu", "geu", "num", "nan"});
  const bool flush = name.take("ftz");
  if (test < 0 || type.lanes != 1) return std::nullopt;
  return PtxInstruction{{&type, &type}, [passes = kPasses[test], flush, &type](In in) -> Bits {
                          const auto value = [&](Bits bits) {
                            return type.kind == 'f' ? flushed(type, real_of(type, bits), flush)
                                                    : static_cast<Real>(integer_of(type, bits));
                          };
                          const Real a = value(in[0]);
                          const Real b = value(in[1]);
                          return passes >> (a < b ? 0 : a == b ? 1 : a > b ? 2 : 3) & 1;
                        }};
}

/// The result is extended, since its register may be wider than its type.
Found conversion_to_integer(Mnemonic& name, const PtxType& to, const PtxType& from) {
  const std::optional<int> mode = name.take_rounding(true);
  const bool saturates = name.take("sat") || from.kind == 'f';
  const bool flush = name.take("ftz");
  if (mode.has_value() != (from.kind == 'f') || from.lanes != 1) return std::nullopt;
  return PtxInstruction{{&from}, [=, &to, &from](In in) {
                          Real value = mode ? to_whole(flushed(from, real_of(from, in[0]), flush), *mode)
                                            : static_cast<Real>(integer_of(from, in[0]));
                          if (std::isnan(value))
                            return std::max(to.bits, from.bits) == 64 ? Bits{1} << (to.bits - 1) : 0;
                          const Real end = std::ldexp(1.0L, to.kind == 's' ? to.bits - 1 : to.bits);
                          if (saturates) value = std::clamp(value, to.kind == 's' ? -end : 0, end - 1);
                          return static_cast<Bits>(integer_of(to, static_cast<Bits>(static_cast<Wide>(value))));
                        }};
}

/// Of two sources, the first goes to the upper half.
Found conversion_to_float(Mnemonic& name, const PtxType& to, const PtxType& from) {
  const std::optional<int> whole = name.take_rounding(true);
  const int mode = name.take_rounding().value_or(FE_TONEAREST);
  const bool finite = name.take("satfinite");
  const Finish finish(name);
  const bool pairs = to.lanes > from.lanes;
  if (to.lanes < from.lanes || (!to.has_infinity && !finite && to.mantissa > 0)) return std::nullopt;
  const auto compute = [=, &to, &from](In in) {
    Bits result = 0;
    for (int lane = 0; lane < to.lanes; ++lane) {
      Real value = from.kind != 'f' ? static_cast<Real>(integer_of(from, in[0]))
                   : pairs          ? real_of(from, in[1 - lane])
                                    : real_of(from, in[0], lane);
      value = flushed(from, value, finish.flush && from.name == "f32");
      if (whole) value = to_whole(value, *whole);
      value = flushed(to, finish.clamped(value), finish.flush && to.name == "f32");
      result |= bits_of(to, value, mode, finite) << lane * to.bits;
    }
    return to.name == "tf32" ? result << 13 : result;
  };
  return PtxInstruction{std::vector(pairs ? 2 : 1, &from), compute, true};
}

Found find_by_verb(Mnemonic& name) {
  if (name.types.size() == 2) {
    const PtxType& to = *name.types[0];
    const PtxType& from = *name.types[1];
    if (name.verb == "dp4a") return byte_products(to, from);
    if (name.verb != "cvt" || from.name == "tf32") return std::nullopt;
    return to.kind == 'f' ? conversion_to_float(name, to, from) : conversion_to_integer(name, to, from);
  }
  if (name.types.size() != 1) return std::nullopt;
  const PtxType& type = *name.types[0];
  const Bits mask = mask_of(type.bits * type.lanes);
  if (name.verb == "mov") return PtxInstruction{{&type}, [mask](In in) { return in[0] & mask; }};
  if (name.verb == "selp") {
    return PtxInstruction{{&type, &type, &kTypes[0]}, [mask](In in) { return in[(in[2] & 1) != 0 ? 0 : 1] & mask; }};
  }
  if (name.verb == "setp") return comparison(name, type);
  if (type.kind != 'f') return integer_instruction(name, type);
  return type.bits == 32 ? float_instruction<float>(name, type) : float_instruction<double>(name, type);
}

}  // namespace

const PtxType* find_ptx_type(std::string_view name) {
  const PtxType* found = std::ranges::find(kTypes, name, &PtxType::name);
  return found == std::end(kTypes) ? nullptr : found;
}

uint64_t encode_ptx_float(const PtxType& type, double value) { return bits_of(type, value); }

std::optional<PtxInstruction> find_ptx_instruction(std::string_view mnemonic) {
  Mnemonic name(mnemonic);
  Found found = find_by_verb(name);
  return name.modifiers.empty() ? found : std::nullopt;
}

}  // namespace tilescope::interpreter
