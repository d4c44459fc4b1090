#pragma once

#include <cstdint>

namespace tilescope::interpreter {

enum class VectorUnit : uint8_t { Baseline, Avx2, Avx512 };

#ifdef __x86_64__

/// The widest that this processor has, or a narrower one that TILESCOPE_VECTORS names: "baseline" or "avx2".
extern const VectorUnit kVectorUnit;

template <typename Loop>
[[gnu::target("avx2,fma,f16c"), gnu::flatten]] auto with_avx2(Loop loop) {
  return loop();
}

template <typename Loop>
[[gnu::target("avx512f,avx512dq,avx512bw,avx512vl,fma,f16c"), gnu::flatten]] auto with_avx512(Loop loop) {
  return loop();
}

/// Calls `loop`, compiled for this processor. It should capture by value: a reference may alias the words it writes.
template <typename Loop>
auto vectorised(Loop loop) {
  if (kVectorUnit == VectorUnit::Avx512) return with_avx512(loop);
  return kVectorUnit == VectorUnit::Avx2 ? with_avx2(loop) : loop();
}

#else

template <typename Loop>
auto vectorised(Loop loop) {
  return loop();
}

#endif

}  // namespace tilescope::interpreter
