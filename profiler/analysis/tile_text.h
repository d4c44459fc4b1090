#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Reading the few things that the analysis needs from a line of the `layout`, `ttgir` or `tileir` stage.

namespace tilescope::profiler {

struct TileType {
  std::string element;  ///< As the stage spells it: "f16", "f8E4M3FN".
  std::vector<int64_t> shape;

  /// "f16[128, 64]".
  std::string text() const;
  int64_t bytes() const;
};

/// What follows the first `mark`, or "".
std::string_view text_after(std::string_view text, std::string_view mark);

/// The op of "%x = dot %a, %b", or of a line with no result.
std::string_view op_name(std::string_view line);

/// The value of `name` in "{slots=3, shared_bytes=512}".
std::optional<int64_t> integer_attribute(std::string_view line, std::string_view name);

/// The type that `text` starts with: our own "f16[128,64]", or MLIR's "128x64xf16".
TileType leading_type(std::string_view text);

}  // namespace tilescope::profiler
