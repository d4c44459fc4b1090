#include "compiler/interpreter/libdevice.h"

#include <functional>
#include <numbers>
#include <string>

#include "compiler/interpreter/cast.h"
#include "compiler/interpreter/lanes.h"
#include "compiler/interpreter/rounding.h"
#include "compiler/interpreter/special_functions.h"

namespace tilescope::interpreter {
namespace {

using Kind = LibdeviceFunction::Kind;

template <typename Number>
Number from_word(Word word) {
  if constexpr (std::is_floating_point_v<Number>) {
    return static_cast<Number>(as_real(word));
  } else {
    return static_cast<Number>(word);
  }
}

/// Adapts a lambda to words, by the types of its parameters.
template <typename Lambda, typename Result, typename... Operands>
constexpr LibdeviceFunction adapt(Kind kind, Result (Lambda::*)(Operands...) const) {
  return {sizeof...(Operands), kind, [](const Word* words) {
            return [words]<size_t... Index>(std::index_sequence<Index...>) {
              return to_word(Lambda()(from_word<Operands>(words[Index])...));
            }(std::index_sequence_for<Operands...>());
          }};
}

struct Entry {
  template <typename Lambda>
  constexpr Entry(std::string_view spellings, Lambda /*unused*/, Kind kind = Kind::Approximate)
      : names(spellings), function(adapt(kind, &Lambda::operator())) {}

  std::string_view names;  ///< Without __nv_, separated by spaces.
  LibdeviceFunction function;
};

Word reverse_bits(Word word, int width) {
  Word reversed = 0;
  for (int bit = 0; bit < width; ++bit) reversed = reversed << 1 | (word >> bit & 1);
  return reversed;
}

uint32_t permute_bytes(uint32_t low, uint32_t high, uint32_t selector) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  uint32_t result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xFF) << 8 * i;
  return result;
}

constexpr Entry kFunctions[] = {
    {"expf exp fast_expf", [](double x) { return std::exp(x); }},
    {"exp2f exp2", [](double x) { return std::exp2(x); }},
    {"exp10f exp10 fast_exp10f", [](double x) { return std::pow(10.0, x); }},
    {"expm1f expm1", [](double x) { return std::expm1(x); }},
    {"logf log fast_logf", [](double x) { return std::log(x); }},
    {"log2f log2 fast_log2f", [](double x) { return std::log2(x); }},
    {"log10f log10 fast_log10f", [](double x) { return std::log10(x); }},
    {"log1pf log1p", [](double x) { return std::log1p(x); }},
    {"powf pow", [](double x, double y) { return std::pow(x, y); }},
    {"fast_powf", [](double x, double y) { return std::exp2(y * std::log2(x)); }},
    {"powif powi", [](double x, int32_t n) { return std::pow(x, n); }},
    {"rsqrtf rsqrt frsqrt_rn", [](double x) { return 1 / std::sqrt(x); }},
    {"cbrtf cbrt", [](double x) { return std::cbrt(x); }},
    {"rcbrtf rcbrt", [](double x) { return 1 / std::cbrt(x); }},
    {"hypotf hypot", [](double x, double y) { return std::hypot(x, y); }},
    {"rhypotf rhypot", [](double x, double y) { return 1 / std::hypot(x, y); }},
    {"norm3df norm3d", [](double x, double y, double z) { return std::hypot(std::hypot(x, y), z); }},
    {"rnorm3df rnorm3d", [](double x, double y, double z) { return 1 / std::hypot(std::hypot(x, y), z); }},
    {"norm4df norm4d",
     [](double x, double y, double z, double w) { return std::hypot(std::hypot(x, y), std::hypot(z, w)); }},
    {"rnorm4df rnorm4d",
     [](double x, double y, double z, double w) { return 1 / std::hypot(std::hypot(x, y), std::hypot(z, w)); }},

    {"sinf sin fast_sinf", [](double x) { return std::sin(x); }},
    {"cosf cos fast_cosf", [](double x) { return std::cos(x); }},
    {"tanf tan fast_tanf", [](double x) { return std::tan(x); }},
    {"sinpif sinpi", [](double x) { return sin_pi(x); }},
    {"cospif cospi", [](double x) { return cos_pi(x); }},
    {"asinf asin", [](double x) { return std::asin(x); }},
    {"acosf acos", [](double x) { return std::acos(x); }},
    {"atanf atan", [](double x) { return std::atan(x); }},
    {"atan2f atan2", [](double y, double x) { return std::atan2(y, x); }},
    {"sinhf sinh", [](double x) { return std::sinh(x); }},
    {"coshf cosh", [](double x) { return std::cosh(x); }},
    {"tanhf tanh fast_tanhf", [](double x) { return std::tanh(x); }},
    {"asinhf asinh", [](double x) { return std::asinh(x); }},
    {"acoshf acosh", [](double x) { return std::acosh(x); }},
    {"atanhf atanh", [](double x) { return std::atanh(x); }},

    {"erff erf", [](double x) { return std::erf(x); }},
    {"erfcf erfc", [](double x) { return std::erfc(x); }},
    {"erfcxf erfcx", [](double x) { return scaled_erfc(x); }},
    {"erfinvf erfinv", [](double y) { return erf_inverse(y); }},
    {"erfcinvf erfcinv", [](double y) { return erfc_inverse(y); }},
    {"normcdff normcdf", [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }},
    {"normcdfinvf normcdfinv", [](double y) { return -std::numbers::sqrt2 * erfc_inverse(2 * y); }},
    {"lgammaf lgamma", [](double x) { return std::lgamma(x); }},
    {"tgammaf tgamma", [](double x) { return std::tgamma(x); }},
    {"j0f j0", [](double x) { return j0(x); }},
    {"j1f j1", [](double x) { return j1(x); }},
    {"y0f y0", [](double x) { return y0(x); }},
    {"y1f y1", [](double x) { return y1(x); }},
    {"jnf jn", [](int32_t n, double x) { return n < 0 ? NAN : jn(n, x); }},
    {"ynf yn", [](int32_t n, double x) { return n < 0 ? NAN : yn(n, x); }},
    {"cyl_bessel_i0f cyl_bessel_i0", [](double x) { return bessel_i(0, x); }},
    {"cyl_bessel_i1f cyl_bessel_i1", [](double x) { return bessel_i(1, x); }},
    {"fast_fdividef", [](double x, double y) { return x / y; }},

    {"fadd_rn dadd_rn", [](double x, double y) { return x + y; }, Kind::Exact},
    {"fsub_rn dsub_rn", [](double x, double y) { return x - y; }, Kind::Exact},
    {"fmul_rn dmul_rn", [](double x, double y) { return x * y; }, Kind::Exact},
    {"fdiv_rn ddiv_rn", [](double x, double y) { return x / y; }, Kind::Exact},
    {"frcp_rn drcp_rn", [](double x) { return 1 / x; }, Kind::Exact},
    {"sqrtf sqrt fsqrt_rn dsqrt_rn", [](double x) { return std::sqrt(x); }, Kind::Exact},
    {"fmaf fma fmaf_rn fma_rn", [](double x, double y, double z) { return std::fma(x, y, z); }, Kind::Exact},
    {"fabsf fabs", [](double x) { return std::abs(x); }, Kind::Exact},
    {"floorf floor", [](double x) { return std::floor(x); }, Kind::Exact},
    {"ceilf ceil", [](double x) { return std::ceil(x); }, Kind::Exact},
    {"truncf trunc", [](double x) { return std::trunc(x); }, Kind::Exact},
    {"roundf round", [](double x) { return std::round(x); }, Kind::Exact},
    {"rintf rint nearbyintf nearbyint", [](double x) { return std::rint(x); }, Kind::Exact},
    {"saturatef", [](double x) { return x > 0 ? std::min(x, 1.0) : 0.0; }, Kind::Exact},
    {"copysignf copysign", [](double x, double y) { return std::copysign(x, y); }, Kind::Exact},
    {"fmodf fmod", [](double x, double y) { return std::fmod(x, y); }, Kind::Exact},
    {"remainderf remainder", [](double x, double y) { return std::remainder(x, y); }, Kind::Exact},
    {"fdimf fdim", [](double x, double y) { return std::fdim(x, y); }, Kind::Exact},
    {"fminf fmin", [](double x, double y) { return std::fmin(x, y); }, Kind::Exact},
    {"fmaxf fmax", [](double x, double y) { return std::fmax(x, y); }, Kind::Exact},
    {"ldexpf ldexp scalbnf scalbn", [](double x, int32_t n) { return std::ldexp(x, n); }, Kind::Exact},
    {"double2float_rn", [](double x) { return x; }, Kind::Exact},
    {"int2float_rn int2double_rn", [](int32_t n) { return static_cast<double>(n); }, Kind::Exact},
    {"uint2float_rn uint2double_rn", [](uint32_t n) { return static_cast<double>(n); }, Kind::Exact},

    {"logbf logb", [](double x) { return std::logb(x); }, Kind::Bits},
    {"ilogbf ilogb", [](double x) { return std::isnan(x) || x == 0 ? INT32_MIN : std::ilogb(x); }, Kind::Bits},
    {"nextafterf", [](float x, float y) { return std::nextafter(x, y); }, Kind::Bits},
    {"nextafter", [](double x, double y) { return std::nextafter(x, y); }, Kind::Bits},
    {"isnanf isnand", [](double x) { return std::isnan(x); }, Kind::Bits},
    {"isinff isinfd", [](double x) { return std::isinf(x); }, Kind::Bits},
    {"finitef isfinited", [](double x) { return std::isfinite(x); }, Kind::Bits},
    {"signbitf signbitd", [](double x) { return std::signbit(x); }, Kind::Bits},
    {"llrintf llrint", [](double x) { return float_to_integer(std::rint(x), DType::I64); }, Kind::Bits},
    {"llroundf llround", [](double x) { return float_to_integer(std::round(x), DType::I64); }, Kind::Bits},
    {"int_as_float uint_as_float", [](uint32_t bits) { return codec_of(DType::F32).decode(bits); }, Kind::Bits},
    {"float_as_int float_as_uint", [](Word x) { return codec_of(DType::F32).encode(x); }, Kind::Bits},
    {"longlong_as_double double_as_longlong", [](Word x) { return x; }, Kind::Bits},
    {"hiloint2double", [](uint32_t high, uint32_t low) { return Word{high} << 32 | low; }, Kind::Bits},
    {"double2hiint", [](Word x) { return x >> 32; }, Kind::Bits},
    {"double2loint", [](Word x) { return x; }, Kind::Bits},

    {"abs llabs", [](int64_t n) { return n < 0 ? -static_cast<Word>(n) : n; }, Kind::Bits},
    {"clz", [](uint32_t n) { return std::countl_zero(n); }, Kind::Bits},
    {"clzll", [](Word n) { return std::countl_zero(n); }, Kind::Bits},
    {"popc", [](uint32_t n) { return std::popcount(n); }, Kind::Bits},
    {"popcll", [](Word n) { return std::popcount(n); }, Kind::Bits},
    {"ffs ffsll", [](Word n) { return n == 0 ? 0 : std::countr_zero(n) + 1; }, Kind::Bits},
    {"brev", [](Word n) { return reverse_bits(n, 32); }, Kind::Bits},
    {"brevll", [](Word n) { return reverse_bits(n, 64); }, Kind::Bits},
    {"byte_perm", [](uint32_t x, uint32_t y, uint32_t selector) { return permute_bytes(x, y, selector); }, Kind::Bits},
    {"mulhi", [](int32_t x, int32_t y) { return int64_t{x} * y >> 32; }, Kind::Bits},
    {"umulhi", [](uint32_t x, uint32_t y) { return Word{x} * y >> 32; }, Kind::Bits},
    {"mul64hi", [](int64_t x, int64_t y) { return static_cast<__int128>(x) * y >> 64; }, Kind::Bits},
    {"umul64hi", [](Word x, Word y) { return static_cast<unsigned __int128>(x) * y >> 64; }, Kind::Bits},
    {"mul24", [](int32_t x, int32_t y) { return int64_t{x << 8 >> 8} * (y << 8 >> 8); }, Kind::Bits},
    {"umul24", [](Word x, Word y) { return (x & 0xFFFFFF) * (y & 0xFFFFFF); }, Kind::Bits},
    {"hadd uhadd", [](int64_t x, int64_t y) { return (x + y) >> 1; }, Kind::Bits},
    {"rhadd urhadd", [](int64_t x, int64_t y) { return (x + y + 1) >> 1; }, Kind::Bits},
    {"sad usad", [](int64_t x, int64_t y, int64_t z) { return std::abs(x - y) + z; }, Kind::Bits},
};

template <int kMode, typename Operation, typename... Operands>
constexpr Entry directed(std::string_view names) {
  return {names, [](Operands... operands) { return with_rounding(kMode, Operation(), operands...); }, Kind::Bits};
}

template <int kMode, DType kResult>
constexpr Entry directed_to_integer(std::string_view names) {
  return {names,
          [](double x) {
            const double whole = kMode == FE_TONEAREST  ? std::rint(x)
                                 : kMode == FE_UPWARD   ? std::ceil(x)
                                 : kMode == FE_DOWNWARD ? std::floor(x)
                                                        : x;
            return float_to_integer(whole, kResult);
          },
          Kind::Bits};
}

using Reciprocal = decltype([](auto x) { return 1 / x; });
using Root = decltype([](auto x) { return std::sqrt(x); });
using Fused = decltype([](auto x, auto y, auto z) { return std::fma(x, y, z); });
using ToSingle = decltype([](auto x) { return static_cast<float>(x); });
using ToDouble = decltype([](auto x) { return static_cast<double>(x); });

/// The functions whose names end in a rounding mode, without it.
template <int kMode>
constexpr Entry kDirected[] = {
    directed<kMode, std::plus<>, float, float>("fadd"),
    directed<kMode, std::plus<>, double, double>("dadd"),
    directed<kMode, std::minus<>, float, float>("fsub"),
    directed<kMode, std::minus<>, double, double>("dsub"),
    directed<kMode, std::multiplies<>, float, float>("fmul"),
    directed<kMode, std::multiplies<>, double, double>("dmul"),
    directed<kMode, std::divides<>, float, float>("fdiv"),
    directed<kMode, std::divides<>, double, double>("ddiv"),
    directed<kMode, Reciprocal, float>("frcp"),
    directed<kMode, Reciprocal, double>("drcp"),
    directed<kMode, Root, float>("fsqrt"),
    directed<kMode, Root, double>("dsqrt"),
    directed<kMode, Fused, float, float, float>("fmaf"),
    directed<kMode, Fused, double, double, double>("fma"),
    directed<kMode, ToSingle, double>("double2float"),
    directed<kMode, ToSingle, int64_t>("int2float uint2float ll2float"),
    directed<kMode, ToDouble, int64_t>("ll2double"),
    // A long double holds the integer exactly, where the host's own conversion of a Word takes two steps.
    {"ull2float", [](Word n) { return with_rounding(kMode, ToSingle(), static_cast<long double>(n)); }, Kind::Bits},
    {"ull2double", [](Word n) { return with_rounding(kMode, ToDouble(), static_cast<long double>(n)); }, Kind::Bits},
    directed_to_integer<kMode, DType::I32>("float2int double2int"),
    directed_to_integer<kMode, DType::U32>("float2uint double2uint"),
    directed_to_integer<kMode, DType::I64>("float2ll double2ll"),
    directed_to_integer<kMode, DType::U64>("float2ull double2ull"),
};

const LibdeviceFunction* find_in(std::span<const Entry> entries, std::string_view name) {
  const std::string wanted = " " + std::string(name) + " ";
  for (const Entry& entry : entries) {
    if ((" " + std::string(entry.names) + " ").find(wanted) != std::string::npos) return &entry.function;
  }
  return nullptr;
}

}  // namespace

const LibdeviceFunction* find_libdevice_function(std::string_view symbol) {
  constexpr std::string_view kPrefix = "__nv_";
  if (!symbol.starts_with(kPrefix)) return nullptr;
  symbol.remove_prefix(kPrefix.size());
  if (const LibdeviceFunction* function = find_in(kFunctions, symbol)) return function;
  const std::string_view stem = symbol.substr(0, symbol.rfind('_'));
  if (symbol.ends_with("_rn")) return find_in(kDirected<FE_TONEAREST>, stem);
  if (symbol.ends_with("_rz")) return find_in(kDirected<FE_TOWARDZERO>, stem);
  if (symbol.ends_with("_rd")) return find_in(kDirected<FE_DOWNWARD>, stem);
  return symbol.ends_with("_ru") ? find_in(kDirected<FE_UPWARD>, stem) : nullptr;
}

}  // namespace tilescope::interpreter
