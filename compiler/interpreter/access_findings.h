#pragma once

#include <optional>
#include <string>

#include "compiler/interpreter/access.h"

namespace tilescope::interpreter {

/// "loads element 1000 of 'x', which is f32[1000], at [232] of its tile; ...".
std::string describe_fault(const Step& step, const Fault& fault, const Memory& memory);

/// Likewise for a block access with {overlaps} whose block lies wholly outside its extents; else nullopt.
std::optional<std::string> describe_stray_block(const Step& step, const Memory& memory);

/// An element that an access misses because an integer wrapped.
struct Overflow {
  Site origin;
  Word address;
  std::optional<Word> meant;
};

/// An address that is inside its tensor, where the exact one would not be, wrapped on purpose and does not count.
std::optional<Overflow> find_overflow(const Step& step, const Addresses& addresses, const Memory& memory);

/// " at [1, 5]", or "" in a scalar.
std::string describe_element(const ir::Shape& shape, int64_t element);

}  // namespace tilescope::interpreter
