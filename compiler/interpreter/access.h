#pragma once

#include <optional>
#include <string>

#include "compiler/interpreter/plan.h"

namespace tilescope::interpreter {

struct AccessOutcome {
  std::optional<Fault> fault;
  bool changed_memory = false;  ///< May be true needlessly, but not for an atomic that left its elements as they were.
};

/// Performs an op of OpClass::Read or OpClass::Write. Elements take their turns in row-major order.
AccessOutcome run_access(const Step& step, Memory& memory, Precision precision);

/// "loads element 1000 of 'x', which is f32[1000], at [232] of its tile; ...".
std::string describe_fault(const Step& step, const Fault& fault, const Memory& memory);

/// Likewise for a block access with {overlaps} whose block lies wholly outside its extents; else nullopt.
std::optional<std::string> describe_stray_block(const Step& step, const Memory& memory);

}  // namespace tilescope::interpreter
