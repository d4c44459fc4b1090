#pragma once

#include <string_view>

#include "compiler/interpreter/word.h"

namespace tilescope::interpreter {

constexpr int kMostLibdeviceOperands = 4;

struct LibdeviceFunction {
  enum class Kind : uint8_t {
    Approximate,  ///< A GPU's result may be a few units in the last place off.
    Exact,        ///< Exact, or rounded correctly.
    Bits,         ///< Means something only for operands that are exact in their dtypes.
  };

  int arity;
  Kind kind;
  /// The result is not yet fitted to its dtype.
  Word (*call)(const Word* operands);
};

/// The host's version of a symbol such as __nv_tanhf, or null.
const LibdeviceFunction* find_libdevice_function(std::string_view symbol);

}  // namespace tilescope::interpreter
