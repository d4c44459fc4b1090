#pragma once

#include <tuple>

#include "core/report.h"

namespace tilescope::profiler {

/// The innermost place of a listing's line that the author can change: not one in a library's own source.
inline SourcePosition place_of(const Report& build, const ListingLine& line) {
  if (build.source(line.source.file) != nullptr) return line.source;
  for (const SourcePosition& caller : line.callers) {
    if (build.source(caller.file) != nullptr) return caller;
  }
  return line.source;
}

/// For sorting and grouping.
inline std::tuple<std::string, int, int> key_of(const SourcePosition& place) {
  return {place.file, place.line, place.column};
}

}  // namespace tilescope::profiler
