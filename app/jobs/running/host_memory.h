#pragma once

#include "app/jobs/running/check.h"

// What checking a launch takes of this machine's memory. Both need only the evidence's inputs and roles.

namespace tilescope::jobs {

/// Throws InputError with code `limit`.
void require_room_on_host(const Evidence& evidence, bool has_reference);

/// Looking for near ties takes two more interpretations, which makes about eight copies of the tensors in all.
bool has_room_for_ties(const Evidence& evidence);

}  // namespace tilescope::jobs
