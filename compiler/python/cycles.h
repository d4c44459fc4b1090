#pragma once

// Values are counted, so a container that holds itself would never be freed. Only a change in place can close such a
// circle. Each container that had one is emptied when the last Program of its thread ends.

#include "compiler/python/value.h"

namespace tilescope::python {

void note_program_began();
void note_program_ended();

/// Call on a container that is given new items.
void note_change(const Value& container);

}  // namespace tilescope::python
