#pragma once

#include <optional>
#include <string>

#include "compiler/interpreter/mark_flow.h"
#include "compiler/interpreter/port.h"

namespace tilescope::interpreter {

struct AccessOutcome {
  Addresses addresses;
  std::optional<Fault> fault;
  bool changed_memory = false;  ///< May be true needlessly, but not for an atomic that left its elements as they were.
};

/// Of an access by pointers; null if it has none.
const Register* mask_of(const Step& step);

/// Performs an op of OpClass::Read or OpClass::Write. Elements take their turns in row-major order.
AccessOutcome run_access(const Step& step, Port& port, MarkFlow& flow);

}  // namespace tilescope::interpreter
