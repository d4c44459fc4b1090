#include "compiler/toolchain/nvrtc/standard_headers.h"

#include <fmt/core.h>

#include <array>
#include <ranges>

#include "core/file.h"

namespace tilescope::toolchain {
namespace {

struct CHeader {
  std::string_view stem;     ///< It serves both <stem.h> and <cstem>.
  std::string_view library;  ///< The header of cuda/std that has its names, or "" if they are built in.
  std::string_view names;    ///< Declared both globally and in std.
  std::string_view macros;   ///< As NAME=VALUE.
};

constexpr std::array kHeaders{
    CHeader{"stdint", "cstdint",
            "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t intptr_t uintptr_t intmax_t uintmax_t"},
    CHeader{"stddef", "cstddef", "size_t ptrdiff_t"},
    CHeader{"limits", "climits"},
    CHeader{.stem = "float",
            .macros = "FLT_MAX=3.40282347e+38F FLT_MIN=1.17549435e-38F FLT_EPSILON=1.19209290e-7F "
                      "DBL_MAX=1.7976931348623157e+308 DBL_MIN=2.2250738585072014e-308 "
                      "DBL_EPSILON=2.2204460492503131e-16"},
    CHeader{.stem = "math",
            .names = "abs fabs fmin fmax fma fmod floor ceil round trunc rint sqrt cbrt pow exp exp2 expm1 log log2 "
                     "log10 log1p sin cos tan atan2 tanh erf copysign isnan isinf isfinite",
            .macros = "INFINITY=__builtin_bit_cast(float,0x7f800000) NAN=__builtin_bit_cast(float,0x7fc00000) "
                      "M_PI=3.14159265358979323846 M_LN2=0.69314718055994530942 M_LOG2E=1.4426950408889634074 "
                      "M_SQRT2=1.41421356237309504880 M_SQRT1_2=0.70710678118654752440"},
    CHeader{"assert"},
    CHeader{"stdio"},
    CHeader{"stdlib"},
    CHeader{"string"},
};

std::string text_of(const CHeader& header) {
  std::string text = header.library.empty() ? "" : fmt::format("#include <cuda/std/{}>\n", header.library);
  for (const auto word : std::views::split(header.names, ' ')) {
    const std::string_view name(word.begin(), word.end());
    if (!header.library.empty()) text += fmt::format("using cuda::std::{};\n", name);
    text += fmt::format("namespace std {{ using ::{}; }}\n", name);
  }
  for (const auto word : std::views::split(header.macros, ' ')) {
    const std::string_view macro(word.begin(), word.end());
    const size_t equals = macro.find('=');
    text += fmt::format("#ifndef {0}\n#define {0} {1}\n#endif\n", macro.substr(0, equals), macro.substr(equals + 1));
  }
  return text;
}

}  // namespace

void write_standard_headers(const std::string& folder) {
  for (const CHeader& header : kHeaders) {
    const std::string text = text_of(header);
    write_file(fmt::format("{}/{}.h", folder, header.stem), text);
    write_file(fmt::format("{}/c{}", folder, header.stem), text);
  }
}

}  // namespace tilescope::toolchain
