#pragma once

#include <string>
#include <vector>

#include "app/gui/models/session.h"

namespace tilescope::gui {

/// A value that the kernel was compiled with, and that the user may override.
struct ValueRow {
  enum class Origin { Guessed, Overridden, Given };

  std::string name;
  std::string value;
  Origin origin = Origin::Given;

  bool operator==(const ValueRow&) const = default;
};

/// The arguments in the kernel's order, then `[let]`, the main options, and any other guess or override.
std::vector<ValueRow> value_rows(const Session& session);

/// The guesses behind the newest compile that made any or needed none.
const std::vector<Guess>& current_guesses(const Session& session);

}  // namespace tilescope::gui
