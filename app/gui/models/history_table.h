#pragma once

#include "app/gui/models/profile_history.h"
#include "core/profile/tables.h"

namespace tilescope::gui {

/// A row for each record, the newest first.
Table history_table(const ProfileHistory& history);

}  // namespace tilescope::gui
