#pragma once

#include <cfenv>

namespace tilescope::interpreter {

/// `compute(operands...)` under a rounding mode of <cfenv>. The volatiles keep the arithmetic between the two switches.
template <typename Compute, typename... Numbers>
auto with_rounding(int mode, const Compute& compute, Numbers... operands) {
  const auto reloaded = [](auto number) {
    const volatile auto held = number;
    return held;
  };
  std::fesetround(mode);
  const auto result = reloaded(compute(reloaded(operands)...));
  std::fesetround(FE_TONEAREST);
  return result;
}

}  // namespace tilescope::interpreter
