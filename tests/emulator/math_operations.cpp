// Arithmetic and conversions of one thread. An approximate instruction gives the correctly rounded result.
// This file is compiled with -frounding-math, because directed rounding is left to the host.

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <map>

#include "tests/emulator/operation.h"

namespace tilescope::emulator {
namespace {

struct Modifiers {
  int rounding = FE_TONEAREST;
  bool approximate = false;
  bool flush = false;  ///< Subnormal inputs and results count as zero.
};

Modifiers take_modifiers(Mnemonic& name) {
  const std::string mode = name.take({"rn", "rz", "rm", "rp", "approx", "full"});
  const int rounding = mode == "rz"   ? FE_TOWARDZERO
                       : mode == "rm" ? FE_DOWNWARD
                       : mode == "rp" ? FE_UPWARD
                                      : FE_TONEAREST;
  return {rounding, mode == "approx", name.take_all("ftz")};
}

class RoundingScope {
 public:
  explicit RoundingScope(int rounding) { std::fesetround(rounding); }
  ~RoundingScope() { std::fesetround(FE_TONEAREST); }
};

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

template <class T>
T flushed(T value, bool flush) {
  return flush && std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(T{0}, value) : value;
}

template <class T>
T read_float(uint64_t bits, bool flush = false) {
  return flushed(std::bit_cast<T>(static_cast<BitsOf<T>>(bits)), flush);
}

template <class T>
uint64_t float_bits(T value, bool flush = false) {
  return std::bit_cast<BitsOf<T>>(flushed(value, flush));
}

template <class T>
using Function = T (*)(T, T, T);

template <class T>
const std::map<std::string_view, Function<T>>& float_functions() {
  static const std::map<std::string_view, Function<T>> functions{
      {"add", [](T a, T b, T) { return a + b; }},
      {"sub", [](T a, T b, T) { return a - b; }},
      {"mul", [](T a, T b, T) { return a * b; }},
      {"div", [](T a, T b, T) { return a / b; }},
      {"fma", [](T a, T b, T c) { return std::fma(a, b, c); }},
      {"rcp", [](T a, T, T) { return 1 / a; }},
      {"sqrt", [](T a, T, T) { return std::sqrt(a); }},
      {"rsqrt", [](T a, T, T) { return static_cast<T>(1 / std::sqrt(double{a})); }},
      {"ex2", [](T a, T, T) { return std::exp2(a); }},
      {"lg2", [](T a, T, T) { return std::log2(a); }},
      {"sin", [](T a, T, T) { return std::sin(a); }},
      {"cos", [](T a, T, T) { return std::cos(a); }},
      {"tanh", [](T a, T, T) { return std::tanh(a); }},
      {"fabs", [](T a, T, T) { return std::fabs(a); }},
      {"floor", [](T a, T, T) { return std::floor(a); }},
      {"ceil", [](T a, T, T) { return std::ceil(a); }},
      {"trunc", [](T a, T, T) { return std::trunc(a); }},
      {"round", [](T a, T, T) { return std::nearbyint(a); }},  // cvt.rni: halves go to the even neighbour.
      {"saturate", [](T a, T, T) { return a > 0 ? std::min(a, T{1}) : T{0}; }},
      {"fmin", [](T a, T b, T) { return a == b ? (std::signbit(a) ? a : b) : std::fmin(a, b); }},
      {"fmax", [](T a, T b, T) { return a == b ? (std::signbit(a) ? b : a) : std::fmax(a, b); }},
  };
  return functions;
}

template <class T>
std::optional<Operation> float_operation(const Site& site, std::string_view verb, Modifiers modifiers) {
  const auto found = float_functions<T>().find(verb);
  if (found == float_functions<T>().end() || site.inputs.size() > 3) return std::nullopt;
  Function<T> function = found->second;
  // div.approx multiplies by a reciprocal, which is zero for a divisor beyond 2^126.
  if (verb == "div" && modifiers.approximate) {
    function = [](T a, T b, T) { return std::fabs(b) > T{0x1p126} ? a * std::copysign(T{0}, b) : a / b; };
  }
  return Operation{site, [=, count = site.inputs.size()](Block&, Operands operands) {
                     const RoundingScope scope(modifiers.rounding);
                     std::array<T, 3> in{};
                     for (size_t i = 0; i < count; ++i) in[i] = read_float<T>(operands.in[i], modifiers.flush);
                     operands.out[0] = float_bits(function(in[0], in[1], in[2]), modifiers.flush);
                   }};
}

uint64_t permute_bytes(const uint64_t* in) {
  const uint64_t bytes = in[0] | in[1] << 32;
  uint64_t result = 0;
  for (int i = 0; i < 4; ++i) {
    const uint64_t selector = in[2] >> (4 * i);
    const uint64_t byte = (bytes >> (selector % 8 * 8)) & 0xff;
    result |= ((selector & 8) != 0 ? (byte >> 7) * 0xff : byte) << (8 * i);
  }
  return result;
}

using BitFunction = uint64_t (*)(const uint64_t*);

const std::map<std::string_view, BitFunction>& bit_functions() {
  using In = const uint64_t*;
  static const std::map<std::string_view, BitFunction> functions{
      {"prmt", permute_bytes},
      {"mulhi.ui", [](In in) { return in[0] * in[1] >> 32; }},
      {"mulhi.i",
       [](In in) -> uint64_t { return int64_t{static_cast<int32_t>(in[0])} * static_cast<int32_t>(in[1]) >> 32; }},
      {"mulhi.ull", [](In in) -> uint64_t { return __uint128_t{in[0]} * in[1] >> 64; }},
      {"mulhi.ll",
       [](In in) -> uint64_t { return __int128_t{static_cast<int64_t>(in[0])} * static_cast<int64_t>(in[1]) >> 64; }},
      {"mul24.ui", [](In in) { return (in[0] & 0xffffff) * (in[1] & 0xffffff); }},
      {"mul24.i",
       [](In in) -> uint64_t {
         return int64_t{static_cast<int32_t>(in[0] << 8) >> 8} * (static_cast<int32_t>(in[1] << 8) >> 8);
       }},
      {"bfind.shiftamt.u32",
       [](In in) -> uint64_t { return in[0] != 0 ? std::countl_zero(static_cast<uint32_t>(in[0])) : -1; }},
      {"lohi.i2d", [](In in) { return in[0] | in[1] << 32; }},
      {"d2i.lo", [](In in) { return in[0]; }},
      {"d2i.hi", [](In in) { return in[0] >> 32; }},
  };
  return functions;
}

/// The types in the names of conversions such as "f2ull".
const std::map<std::string_view, DType>& conversion_types() {
  static const std::map<std::string_view, DType> types{{"f", DType::F32},   {"d", DType::F64},    {"i", DType::I32},
                                                       {"ui", DType::U32},  {"ll", DType::I64},   {"ull", DType::U64},
                                                       {"f16", DType::F16}, {"bf16", DType::BF16}};
  return types;
}

/// A long double holds every 64-bit integer, so only the last step rounds.
uint64_t convert(DType from, DType to, uint64_t bits, Modifiers modifiers) {
  const long double value = from == DType::F32   ? read_float<float>(bits, modifiers.flush)
                            : from == DType::F64 ? read_float<double>(bits)
                            : from == DType::U64 ? static_cast<long double>(bits)
                                                 : static_cast<long double>(wrap_integer(from, bits));
  if (to == DType::F16 || to == DType::BF16) {
    const bool truncates = modifiers.rounding == FE_TOWARDZERO;
    return encode_float(to, static_cast<double>(value), truncates ? Rounding::TowardZero : Rounding::NearestEven);
  }
  const RoundingScope scope(modifiers.rounding);
  if (to == DType::F32) return float_bits(static_cast<float>(value), modifiers.flush);
  if (to == DType::F64) return float_bits(static_cast<double>(value));
  const int width = bit_width(to);
  if (std::isnan(value)) return from == DType::F32 && width < 64 ? 0 : uint64_t{1} << (width - 1);
  const long double end = std::ldexp(1.0L, is_signed_integer(to) ? width - 1 : width);
  const long double whole = std::clamp(std::nearbyint(value), is_signed_integer(to) ? -end : 0, end - 1);
  return whole < 0 ? static_cast<int64_t>(whole) : static_cast<uint64_t>(whole);
}

std::optional<Operation> scalar_conversion(const Site& site) {
  const std::string_view verb = std::string_view(site.name).substr(0, site.name.find('.'));
  const size_t two = verb.find('2');
  if (two == std::string_view::npos) return std::nullopt;
  const auto from = conversion_types().find(verb.substr(0, two));
  const auto to = conversion_types().find(verb.substr(two + 1));
  Mnemonic name(site.name);
  name.take_all(verb);
  const Modifiers modifiers = take_modifiers(name);
  if (from == conversion_types().end() || to == conversion_types().end() || !name.done()) return std::nullopt;
  return Operation{site, [=](Block&, Operands operands) {
                     operands.out[0] = convert(from->second, to->second, operands.in[0], modifiers);
                   }};
}

/// Converts two values at once. Of two separate operands, the first goes to the upper half.
Operation pair_conversion(const Site& site, DType from, DType to, Rounding rounding) {
  return {site, [=](Block&, Operands operands) {
            const auto half = [&](int upper) {
              const uint64_t bits = from == DType::F32
                                        ? operands.in[1 - upper]
                                        : (operands.in[0] >> (upper * bit_width(from))) % (1 << bit_width(from));
              return encode_float(to, decode_float(from, bits), rounding) << (upper * bit_width(to));
            };
            operands.out[0] = half(0) | half(1);
          }};
}

}  // namespace

std::optional<Operation> math_operation(const Site& site, std::string_view name) {
  if (site.outputs.size() != 1 || site.outputs[0].count != 1) return std::nullopt;
  if (const auto found = bit_functions().find(name); found != bit_functions().end()) {
    return Operation{site, [found](Block&, Operands operands) { operands.out[0] = found->second(operands.in); }};
  }
  const std::string_view verb = name.substr(0, name.find('.'));
  Mnemonic rest(name);
  rest.take_all(verb);
  const Modifiers modifiers = take_modifiers(rest);
  rest.take({"f", "d", "f32", "f64"});
  if (!rest.done()) return std::nullopt;
  if (site.outputs[0].element == DType::F32) return float_operation<float>(site, verb, modifiers);
  if (site.outputs[0].element == DType::F64) return float_operation<double>(site, verb, modifiers);
  return std::nullopt;
}

std::optional<Operation> conversion_operation(const Site& site) {
  struct Pair {
    std::string_view name;
    DType from;
    DType to;
    Rounding rounding = Rounding::NearestEven;
  };
  static constexpr std::array<Pair, 10> kPairs{{
      {"ff.to.e4m3x2.rn", DType::F32, DType::F8E4M3},
      {"ff.to.e5m2x2.rn", DType::F32, DType::F8E5M2},
      {"f16x2.to.e4m3x2.rn", DType::F16, DType::F8E4M3},
      {"f16x2.to.e5m2x2.rn", DType::F16, DType::F8E5M2},
      {"e4m3x2.to.f16x2.rn", DType::F8E4M3, DType::F16},
      {"e5m2x2.to.f16x2.rn", DType::F8E5M2, DType::F16},
      {"ff2f16x2.rn", DType::F32, DType::F16},
      {"ff2f16x2.rz", DType::F32, DType::F16, Rounding::TowardZero},
      {"ff2bf16x2.rn", DType::F32, DType::BF16},
      {"ff2bf16x2.rz", DType::F32, DType::BF16, Rounding::TowardZero},
  }};
  for (const Pair& pair : kPairs) {
    if (site.name == pair.name) return pair_conversion(site, pair.from, pair.to, pair.rounding);
  }
  if (site.name == "f2tf32.rna") {
    return Operation{site, [](Block&, Operands operands) {
                       const uint64_t bits = operands.in[0];
                       operands.out[0] =
                           std::isnan(read_float<float>(bits)) ? 0x7fffe000 : (bits + 0x1000) & 0xffffe000;
                     }};
  }
  return scalar_conversion(site);
}

}  // namespace tilescope::emulator
