#include "compiler/interpreter/simd.h"

#include <cstdlib>
#include <string_view>

namespace tilescope::interpreter {

#ifdef __x86_64__

const VectorUnit kVectorUnit = [] {
  __builtin_cpu_init();
  const char* chosen = std::getenv("TILESCOPE_VECTORS");
  const std::string_view most = chosen != nullptr ? chosen : "";
  if (most == "baseline" || !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
    return VectorUnit::Baseline;
  }
  const bool wide =
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  return wide && most != "avx2" ? VectorUnit::Avx512 : VectorUnit::Avx2;
}();

#endif

}  // namespace tilescope::interpreter
