#pragma once

#include "core/diagnostic.h"

namespace tilescope {

inline bool same_line(const SourcePosition& a, const SourcePosition& b) { return a.line == b.line && a.file == b.file; }

}  // namespace tilescope
