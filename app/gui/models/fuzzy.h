#pragma once

#include <QString>
#include <optional>

namespace tilescope::gui {

/// How well each word of `typed` is found in `text`, letter by letter and in any case; lower is better.
std::optional<int> match_cost(const QString& typed, const QString& text);

}  // namespace tilescope::gui
