#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/diagnostic.h"

namespace tilescope {

struct ListingLine {
  std::string text;
  SourcePosition source;                ///< Line 0 for a line that no source line produced, such as a directive.
  std::vector<SourcePosition> callers;  ///< The calls through which `source` was inlined, innermost first.
  std::optional<uint32_t> address;      ///< SASS instructions only.
  std::optional<int> ptx_line;          ///< SASS instructions only: a line of the PTX listing, from 1.

  bool operator==(const ListingLine&) const = default;
};

/// One stage of a compile as text, linked to the source.
struct Listing {
  std::string name;  ///< "tile", "layout", "ttir", "ttgir", "tileir", "llvm", "ptx" or "sass".
  std::vector<ListingLine> lines;

  bool operator==(const Listing&) const = default;
};

/// The IR after one pass of a compiler. A series of them starts with the compiler's input, whose name is "input".
struct PassOutput {
  std::string name;
  Listing listing;  ///< Named for the stage whose syntax it has.

  bool operator==(const PassOutput&) const = default;
};

}  // namespace tilescope
